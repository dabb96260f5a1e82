PREFIX ?= $(HOME)/.local
# ONLY narrows `make bench` to the benchmarks whose name it matches.
ONLY ?= .
FUZZTIME ?= 1m
# Property tests draw the same cases on every run; RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
LINTER := $(CURDIR)/.tools/lint/bin/golangci-lint
# The linter's cache holds paths. Shared with another checkout, it reports that checkout's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint/cache

.PHONY: build install test test-race test-browser test-release servers lint fuzz bench dist

build:
	CGO_ENABLED=0 go build -trimpath -o redisops ./cmd/redisops

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install redisops "$(DESTDIR)$(PREFIX)/bin/redisops"

test:
	scripts/install-tools server promtool recipes
	go test ./...

test-race:
	scripts/install-tools server promtool recipes
	go test -race -timeout 30m ./...

test-browser:
	scripts/install-tools server browser
	cd browsertest && go test ./...

test-release:
	go test -tags release ./internal/release/

# With these installed, `make test` runs against every supported version.
servers:
	scripts/install-tools servers proxy

lint:
	scripts/install-tools linter
	$(LINTER) run --build-tags release
	cd browsertest && $(LINTER) run
	go vet -tags release ./...
	cd browsertest && go vet ./...

fuzz:
	scripts/install-tools server
	scripts/fuzz $(FUZZTIME)

bench: servers
	go test ./bench -run '^$$' -bench '$(ONLY)' -benchtime 1x -timeout 2h

dist:
	scripts/dist
