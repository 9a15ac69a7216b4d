# SPDX-License-Identifier: MIT

BINDING_PACKAGES := cargo rustc librust-cc-dev librust-jobserver-dev pkgconf golang-go \
	golang-github-cilium-ebpf-dev golang-golang-x-sys-dev
TEST_PACKAGES += $(BINDING_PACKAGES)
TEST_SUITES += test-bindings
LINT_PACKAGES += rustfmt rust-clippy
LINTERS += lint-bindings
BENCH_SUITES += bench-bindings bench-go-agent

BINDINGS := $(abspath $(BUILD))/bindings
# Debian's compilers are the oldest that the bindings support, so they go before any others.
WITH_TOOLCHAINS := env -u MAKEFLAGS PATH="/usr/bin:$$PATH"
# $(call cargo,FOLDER,RUSTFLAGS)
cargo = cd bindings/rust && $(WITH_TOOLCHAINS) CARGO_TARGET_DIR=$(BINDINGS)/$(1) \
	CARGO_HOME=$(BINDINGS)/cargo CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0 \
	PKG_CONFIG_PATH=$(BINDINGS) RUSTFLAGS='$(2)' cargo --offline
RUST_RPATH := -Clink-arg=-Wl,-rpath,$(abspath $(BUILD))/lib
CARGO := $(call cargo,rust,$(RUST_RPATH))
# Where Debian's packages put Go's libraries.
GO_LIBRARIES ?= /usr/share/gocode/src
GO := cd bindings/go && $(WITH_TOOLCHAINS) CGO_ENABLED=0 GOCACHE=$(BINDINGS)/go-cache GOPROXY=off \
	GOFLAGS='-buildvcs=false -modfile=$(BINDINGS)/go.mod' go
RUST_SETUP := $(BINDINGS)/libksymres.pc $(BINDINGS)/cargo/config.toml

# These two make both languages take their dependencies from Debian's packages.
$(BINDINGS)/cargo/config.toml:
	@mkdir -p $(@D); printf '%s\n' '[source]' 'crates-io.replace-with = "debian"' \
		'debian.directory = "/usr/share/cargo/registry"' >$@

$(BINDINGS)/go.mod: bindings/go/go.mod
	@mkdir -p $(@D); { cat $<; sed -n 's|^\t\(\S*\) v.*|replace \1 => $(GO_LIBRARIES)/\1|p' $<; } >$@

$(BINDINGS)/libksymres.pc: dkms.conf
	@mkdir -p $(@D); printf '%s\n' 'libdir=$(abspath $(BUILD))/lib' 'Name: libksymres' \
		'Description: in the build folder' 'Version: $(VERSION)' >$@

.PHONY: rust-programs go-programs test-bindings lint-bindings bench-bindings
rust-programs: $(SHARED_LIB) $(RUST_SETUP)
	$(CARGO) build --quiet --features system --example client --example top

go-programs: $(BINDINGS)/go.mod
	$(GO) build -o $(BINDINGS)/go/ ./internal/client ./examples/top
	$(GO) test -c -vet=off -o $(BINDINGS)/go/tests

test-bindings: export KSYMRES_CARGO = $(CARGO)
test-bindings: all rust-programs go-programs ## run the tests of the Python, Rust and Go bindings
	$(PYTEST) tests/bindings --ignore tests/bindings/installed --junitxml=$(RESULTS)/bindings.xml

# For tests/guest/test_bindings.py.
test-vm-6.1: rust-programs go-programs

# lint-python has flake8 and mypy.
lint-bindings: $(RUST_SETUP) $(BINDINGS)/go.mod
	clang-format --dry-run --Werror bindings/python/native/*
	$(CARGO) fmt --check
	$(CARGO) clippy --quiet --features system --all-targets -- -D warnings
	! $(WITH_TOOLCHAINS) gofmt -d bindings/go 2>&1 | grep ''
	$(GO) vet ./...

bench-bindings: all $(RUST_SETUP) go-bench ## measure each binding beside a kallsyms parser
	@$(CARGO) build --quiet --features system --release --example bench
	@$(PYTHON) -B tests/bench/bindings.py

.PHONY: go-bench bench-go-agent
go-bench: $(BINDINGS)/go.mod
	@$(GO) build -o $(BINDINGS)/go/ ./internal/bench

bench-go-agent: go-bench ## measure the Go package in a guest with a hundred modules and no ksymres.ko
	@tests/vm/run --kernel $(or $(KERNEL),6.12) --no-module -- $(PYTHON) -B tests/bench/go_agent.py

.PHONY: static-rust-client test-embedded embedded-suite
# The crate builds the whole library here. With a target, the flag does not reach build.rs.
static-rust-client: $(RUST_SETUP)
	$(call cargo,rust-static,-Ctarget-feature=+crt-static) build --quiet --example client \
		--target $$(rustc -vV | sed -n 's/^host: //p')

test-embedded: ## run static Go, Rust and ksymres alone in an empty root, in a guest [KERNEL=6.12]
	$(call summarized,$(BINDING_PACKAGES) python3-pytest libcap2-bin,embedded-suite)

embedded-suite: static go-programs static-rust-client
	@tests/vm/run $(KERNEL:%=--kernel %) --one-thread --timeout 1800 --writable $(RESULTS) -- \
		$(PYTEST) tests/guest/slow/test_embedded.py --junitxml=$(RESULTS)/embedded.xml

.PHONY: test-installed-bindings installed-bindings-suite
test-installed-bindings: ## as root: install each binding as its users do, and try the drgn plug-in
	$(call summarized,$(BINDING_PACKAGES) python3-pytest python3-venv python3-pip python3-wheel git,installed-bindings-suite)

installed-bindings-suite: all deb $(RUST_SETUP)
	$(PYTEST) tests/bindings/installed --junitxml=$(RESULTS)/installed-bindings.xml
