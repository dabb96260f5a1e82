name: redisops
arch: ${ARCH}
version: ${VERSION}
section: database
maintainer: The redisops authors
description: Find bigkeys, explain memory, delete safely, lint and audit Redis and Valkey
contents:
  - {src: "${STAGE}/redisops", dst: /usr/bin/redisops, expand: true}
  - {src: "${STAGE}/man/*.1", dst: /usr/share/man/man1/, expand: true}
  - {src: "${STAGE}/completions/redisops.bash", dst: /usr/share/bash-completion/completions/redisops, expand: true}
  - {src: "${STAGE}/completions/_redisops", dst: /usr/share/zsh/vendor-completions/_redisops, expand: true}
  - {src: "${STAGE}/completions/redisops.fish", dst: /usr/share/fish/vendor_completions.d/redisops.fish, expand: true}
  - {src: "${STAGE}/README.md", dst: /usr/share/doc/redisops/README.md, expand: true}
  - {src: "${STAGE}/CHANGELOG.md", dst: /usr/share/doc/redisops/CHANGELOG.md, expand: true}
  - {src: "${STAGE}/THIRD-PARTY-NOTICES.txt", dst: /usr/share/doc/redisops/THIRD-PARTY-NOTICES.txt, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/redisops/docs, type: tree, expand: true}
  - {src: "${STAGE}/examples", dst: /usr/share/doc/redisops/examples, type: tree, expand: true}
