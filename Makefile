export UPIKIT_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/upikit-dev
PREFIX ?= /usr/local
LAB ?= acceptance

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Some unit tests create namespaces. They are built as the calling user and run as root.
AS_ROOT := $(if $(SUDO),-exec '$(CURDIR)/hack/as-root')
# By default sudo drops the proxy variables, which downloads need.
PROXIES := http_proxy,https_proxy,no_proxy,HTTP_PROXY,HTTPS_PROXY,NO_PROXY
SUDO_ONLINE := $(if $(SUDO),sudo --preserve-env=$(PROXIES))
UNIT = $(shell go list ./... | grep -v '/e2e')
# The rig's programs generate many RSA keys, which is ten times slower with the race detector.
RIG_UNIT = $(shell go list ./e2e/... | grep -v '/e2e$$')
# The rig builds with these settings. Other commands use them too, to share the build cache with it.
STATIC := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
RIG_TEST := $(STATIC) go test -vet=off
SCRIPTS = $(shell grep -rlE '^(.!/usr/bin/env bash|. shellcheck shell=)' .ci hack e2e examples)

.PHONY: build install dist up demo test test-full test-okd lint unit e2e deps bench
.NOTPARALLEL:

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/upikit

install: build
	hack/install.sh bin/upikit '$(PREFIX)'

# Builds binaries, packages and checksums for amd64 and arm64.
dist:
	hack/dist.sh dist

# Installs real OKD on this host.
up: build
	hack/deps.sh host
	test -e install-config.yaml || test -e install-config.yml || bin/upikit init --size auto
	$(SUDO_ONLINE) bin/upikit up

# Installs the miniature release (3 control plane nodes, 2 workers) in a temporary rig, then opens a shell there.
demo:
	e2e/rig e2e/demo

test: lint unit e2e

# Also runs the long tests, whose names begin with TestFull.
test-full: test
	$(RIG_TEST) -count=1 -v -timeout 4h -run '^TestFull' ./e2e

# Tests the whole lifecycle of a real OKD cluster on this host, and writes okd-report.md.
# LAB=DIR uses the config files in DIR. UPGRADE_TO=RELEASE adds an upgrade, which may acknowledge the gates in ACKNOWLEDGE.
test-okd: build
	hack/deps.sh host
	CGO_ENABLED=0 go build -trimpath -o bin/ ./acceptance
	$(SUDO_ONLINE) bin/acceptance -upikit bin/upikit -lab '$(LAB)' -report okd-report.md -upgrade-to '$(UPGRADE_TO)' -acknowledge '$(ACKNOWLEDGE)'

# Measures the figures in docs/performance.md. To pass flags, use BENCH='-run dns -rounds 5'.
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
