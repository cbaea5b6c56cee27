export UPIKIT_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/upikit-dev
PREFIX ?= /usr/local
LAB ?= acceptance

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Some unit tests make namespaces. They are built as the caller and run as root.
AS_ROOT := $(if $(SUDO),-exec '$(CURDIR)/hack/as-root')
# sudo would drop the proxies that downloads need.
PROXIES := http_proxy,https_proxy,no_proxy,HTTP_PROXY,HTTPS_PROXY,NO_PROXY
SUDO_ONLINE := $(if $(SUDO),sudo --preserve-env=$(PROXIES))
UNIT = $(shell go list ./... | grep -v '/e2e')
# The rig's own programs make many RSA keys, which the race detector slows tenfold.
RIG_UNIT = $(shell go list ./e2e/... | grep -v '/e2e$$')
# The rig builds with these settings, so whatever else uses them shares what it compiles.
STATIC := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
RIG_TEST := $(STATIC) go test -vet=off
SCRIPTS = $(shell grep -rlE '^(.!/usr/bin/env bash|. shellcheck shell=)' .ci hack e2e examples)

.PHONY: build install dist up demo test test-full test-okd lint unit e2e deps bench
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/upikit

install: build
	hack/install.sh bin/upikit '$(PREFIX)'

# Binaries, packages and checksums for amd64 and arm64.
dist:
	hack/dist.sh dist

# Real OKD on this host.
up: build
	hack/deps.sh host
	test -e install-config.yaml || test -e install-config.yml || bin/upikit init
	$(SUDO_ONLINE) bin/upikit up

# A 3+2 install of the miniature release in a throwaway host, then a shell in it.
demo:
	e2e/rig e2e/demo

test: lint unit e2e

# Adds the long matrices, whose names begin with TestFull.
test-full: test
	$(RIG_TEST) -count=1 -v -timeout 4h -run '^TestFull' ./e2e

# Takes real OKD through its life on this host, and writes okd-report.md. LAB=DIR uses the files there.
test-okd: build
	hack/deps.sh host
	CGO_ENABLED=0 go build -trimpath -o bin/ ./acceptance
	$(SUDO_ONLINE) bin/acceptance -upikit bin/upikit -lab '$(LAB)' -report okd-report.md

# Prints the table of docs/performance.md. BENCH='-run dns -rounds 5' passes flags.
bench:
	hack/bench-deps.sh
	CGO_ENABLED=0 go build -trimpath -o bin/ ./bench
	e2e/rig bin/bench $(BENCH)

deps:
	hack/deps.sh test

lint: deps
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(STATIC) go vet ./...
	$(STATIC) $(UPIKIT_TOOLS)/lint/bin/golangci-lint run --allow-serial-runners ./...
	shellcheck -x $(SCRIPTS)

unit: deps
	go test $(AS_ROOT) -race -timeout 20m $(UNIT)
	$(RIG_TEST) $(RIG_UNIT)

e2e: deps
	$(RIG_TEST) -count=1 -v -timeout 40m -skip '^TestFull' ./e2e
