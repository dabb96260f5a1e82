version: "2"

linters:
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - unconvert
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down: cmd, run, render and policy, then sources and analyses, then the vocabulary.
    depguard:
      rules:
        flags:
          files: ["$all", "!$test", "!${base-path}/cmd/*.go", "!**/cmd/redisops/**", "!**/internal/release/**"]
          deny:
            - {pkg: github.com/spf13, desc: only cmd declares flags}
            - {pkg: redisops/cmd$, desc: nothing but a program imports the command line}
        below-run:
          files: ["**/cmd/internal/render/**", "**/cmd/internal/policy/**", "!$test"]
          deny:
            - {pkg: redisops/cmd/internal/run, desc: run imports render and policy}
            - {pkg: redisops/rdbparse, desc: only run opens a source}
            - {pkg: redisops/internal/live, desc: only run opens a source}
            - {pkg: redisops/internal/conn, desc: only run opens a source}
        render:
          files: ["**/cmd/internal/render/**", "!$test"]
          deny:
            - {pkg: redisops/cmd/internal/policy, desc: render knows no rule}
            - {pkg: redisops/keydesign, desc: render knows no rule}
        drawing:
          files: ["$all", "!$test", "!**/cmd/internal/render/**"]
          deny:
            - {pkg: github.com/jedib0t/go-pretty, desc: a fact becomes text only in render}
            - {pkg: encoding/xml, desc: a fact becomes text only in render}
            - {pkg: html, desc: a fact becomes text only in render}
        analyses:
          files: ["**/bigkey/**", "**/keydesign/**", "${base-path}/audit/**", "${base-path}/traffic/**", "!$test"]
          deny:
            - {pkg: redisops/rdbparse, desc: an analysis never imports a source}
            - {pkg: redisops/internal/live, desc: an analysis never imports a source}
            - {pkg: redisops/internal/conn, desc: an analysis never imports a source}
            - {pkg: redisops/lazydelete, desc: an analysis never writes to a server}
            - {pkg: redisops/bigkey, desc: an analysis never imports another}
            - {pkg: redisops/keydesign, desc: an analysis never imports another}
            - {pkg: redisops/audit$, desc: an analysis never imports another}
            - {pkg: redisops/traffic, desc: an analysis never imports another}
        sources:
          files: ["**/rdbparse/**", "**/lazydelete/**", "!$test"]
          deny: &analyses
            - {pkg: redisops/bigkey, desc: only cmd imports an analysis}
            - {pkg: redisops/keydesign, desc: only cmd imports an analysis}
            - {pkg: redisops/audit, desc: only cmd imports an analysis}
            - {pkg: redisops/traffic, desc: only cmd imports an analysis}
        internal-and-analyses:
          files: ["${base-path}/internal/**", "!$test"]
          deny: *analyses
        internal-and-sources:
          files: ["${base-path}/internal/**", "!$test", "!**/internal/live/**"]
          deny:
            - {pkg: redisops/internal/conn, desc: the vocabulary never imports a source}
            - {pkg: redisops/rdbparse, desc: the vocabulary never imports a source}
            - {pkg: redisops/internal/live, desc: the vocabulary never imports a source}
            - {pkg: redisops/lazydelete, desc: only cmd starts a deletion}
        client:
          files: ["$all", "!$test", "!**/internal/conn/**", "!**/internal/live/**", "!**/lazydelete/**", "!**/internal/redistest/**", "!**/bench/**", "!**/examples/**"]
          deny:
            - {pkg: github.com/redis/go-redis, desc: go-redis stays in conn, live and lazydelete}
        peer:
          deny:
            - {pkg: github.com/hdt3213/rdb/helper, desc: it pulls in a JIT; use core and model}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [redisops]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
