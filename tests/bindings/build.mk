# SPDX-License-Identifier: MIT

BINDING_PACKAGES := cargo rustc golang-go pkgconf
TEST_PACKAGES += $(BINDING_PACKAGES)
TEST_SUITES += test-bindings
LINT_PACKAGES += rustfmt rust-clippy
LINTERS += lint-bindings
BENCH_SUITES += bench-bindings

BINDINGS := $(abspath $(BUILD))/bindings
# Debian's compilers are the oldest that the bindings support, so they go before any others.
WITH_TOOLCHAINS := env -u MAKEFLAGS PATH="/usr/bin:$$PATH"
CARGO := cd bindings/rust && $(WITH_TOOLCHAINS) CARGO_TARGET_DIR=$(BINDINGS)/rust \
	CARGO_HOME=$(BINDINGS)/cargo CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0 \
	PKG_CONFIG_PATH=$(BINDINGS) RUSTFLAGS='-Clink-arg=-Wl,-rpath,$(abspath $(BUILD))/lib' cargo --offline
GO := cd bindings/go && $(WITH_TOOLCHAINS) CGO_ENABLED=0 GOCACHE=$(BINDINGS)/go-cache GOPROXY=off \
	GOFLAGS=-buildvcs=false go

$(BINDINGS)/libksymres.pc: dkms.conf
	@mkdir -p $(@D); printf '%s\n' 'libdir=$(abspath $(BUILD))/lib' 'Name: libksymres' \
		'Description: in the build folder' 'Version: $(VERSION)' >$@

.PHONY: rust-programs go-programs test-bindings lint-bindings bench-bindings
rust-programs: $(SHARED_LIB) $(BINDINGS)/libksymres.pc
	$(CARGO) build --quiet --example client --example top

go-programs:
	$(GO) build -o $(BINDINGS)/go/ ./internal/client ./examples/top
	$(GO) test -c -vet=off -o $(BINDINGS)/go/tests

test-bindings: export KSYMRES_CARGO = $(CARGO)
test-bindings: all rust-programs go-programs ## run the tests of the Python, Rust and Go bindings
	$(PYTEST) tests/bindings --ignore tests/bindings/installed --junitxml=$(RESULTS)/bindings.xml

# For tests/guest/test_bindings.py.
test-vm-6.1: rust-programs go-programs

# lint-python has flake8 and mypy.
lint-bindings: $(BINDINGS)/libksymres.pc
	clang-format --dry-run --Werror bindings/python/native/*
	$(CARGO) fmt --check
	$(CARGO) clippy --quiet --all-targets -- -D warnings
	! $(WITH_TOOLCHAINS) gofmt -d bindings/go 2>&1 | grep ''
	$(GO) vet ./...

bench-bindings: all $(BINDINGS)/libksymres.pc ## measure each binding beside a kallsyms parser
	@$(CARGO) build --quiet --release --example bench
	@$(GO) build -o $(BINDINGS)/go/ ./internal/bench
	@$(PYTHON) -B tests/bench/bindings.py

.PHONY: test-installed-bindings installed-bindings-suite
test-installed-bindings: ## as root: install each binding as its users do, and try the drgn plug-in
	$(call summarized,$(BINDING_PACKAGES) python3-pytest python3-venv python3-pip python3-wheel git,installed-bindings-suite)

installed-bindings-suite: all deb
	$(PYTEST) tests/bindings/installed --junitxml=$(RESULTS)/installed-bindings.xml
