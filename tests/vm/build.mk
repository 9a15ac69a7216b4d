# SPDX-License-Identifier: MIT

KMOD_PACKAGES := gcc make libelf1 libssl3 xz-utils kmod debian-archive-keyring
VM_PACKAGES := $(KMOD_PACKAGES) qemu-system-x86 qemu-system-common cpio python3 libc6-dev
MATRIX_PACKAGES := qemu-system-arm g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf \
	libc6-dev-armhf-cross gcc-i686-linux-gnu libc6-dev-i386-cross googletest \
	qemu-system-ppc g++-powerpc64le-linux-gnu qemu-system-misc g++-s390x-linux-gnu \
	g++-riscv64-linux-gnu
FAULT_PACKAGES := python3-pytest qemu-system-arm qemu-system-misc gcc-aarch64-linux-gnu \
	gcc-arm-linux-gnueabihf gcc-i686-linux-gnu gcc-s390x-linux-gnu
KERNEL_BUILD_PACKAGES := flex bison bc libelf-dev perl pahole clang-16 lld-16 llvm-16
TEST_PACKAGES += $(VM_PACKAGES)
TEST_SUITES += test-vm

.PHONY: vm
vm: export VM_COMMAND = $(value CMD)
vm: ## run a command or a shell in a guest that has the module [CMD=... KERNEL=6.12]
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES)
	@$(MAKE) -s all
	@tests/vm/run $(KERNEL:%=--kernel %) $${VM_COMMAND:+-- sh -c "$$VM_COMMAND"}

# $(call run_suites,KERNEL,SUITES[,OPTIONS OF tests/vm/run[,SUFFIX OF THE RESULTS' FOLDER]])
run_suites = results=$(RESULTS)/vm-$(1)$(4) && rm -rf $$results && tests/vm/run --kernel $(1) \
	--writable $$results --timeout 1800 $(3) -- tests/vm/suites $$results $(2) && \
	touch $$results/completed

# $(call summarized,PACKAGES,TARGETS[,SCRIPT THAT REPORTS ON THE RESULTS]) runs suites that `make test` leaves out.
define summarized
@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) libgtest-dev $(1)
@rm -rf $(BUILD)/$@
+@$(MAKE) -k -Otarget $(2) RESULTS=$(BUILD)/$@; status=$$?; \
	$(if $(3),$(PYTHON) -B $(3) $(BUILD)/$@;) $(PYTHON) tests/summarize.py --make-status $$status $(BUILD)/$@
endef

.PHONY: guest-programs test-vm test-matrix test-debug-kernel
guest-programs: selftests $(GUEST_TESTS)

test-vm: test-vm-6.1 test-vm-6.12 ## run the selftests and tests/guest in Linux 6.1 and 6.12

.PHONY: test-vm-6.1 test-vm-6.12
test-vm-6.1 test-vm-6.12: test-vm-%: guest-programs all
	@$(call run_suites,$*,selftests library,--allow-fixture-warning)
	@$(call run_suites,$*,tools,--allow-fixture-warning --one-thread,-tools)

.PHONY: false-release
false-release: $(KMOD_BUILD)/release/false_release.ko

$(KMOD_BUILD)/release/false_release.ko: $(call kbuild_sources,tests/vm/release) $(KERNEL_CONFIG)
	$(call kbuild,tests/vm/release)

MATRIX_TESTS := $(BUILD)/tests/matrix_tests
$(MATRIX_TESTS): $(call objects,tests/guest/slow/matrix_test.cpp tests/guest/guest.cpp) \
		$(SUPPORT_OBJECTS) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(GTEST_LIBS) $(ALL_LDFLAGS) -o $@

NATIVE_GUESTS := 5.10 6.1 6.1-generic 6.1-rt 6.12 6.12-generic 6.12-rt backports \
	6.1-clang 6.12-clang 6.1-small
SPECIAL_GUESTS := debug 6.1-as-ubuntu 6.12-as-rhel 6.1-lockdown 6.12-late-lockdown
CROSS_GUESTS := arm64 ppc64el riscv64 s390x
SMALL_GUESTS := armhf i386
GUESTS ?= $(NATIVE_GUESTS) $(SPECIAL_GUESTS) $(CROSS_GUESTS) $(SMALL_GUESTS) new-tracers
in_matrix = $(addprefix test-matrix-,$(1))

test-matrix: ## test every backend on each test kernel, and print a table [GUESTS=...]
	$(call summarized,$(MATRIX_PACKAGES) $(KERNEL_BUILD_PACKAGES) python3-pytest,$(call in_matrix,$(GUESTS)),tests/vm/matrix_table.py)

.PHONY: test-matrix-new-tracers
test-matrix-new-tracers: new-tracers-suite

.PHONY: $(call in_matrix,$(NATIVE_GUESTS) $(SPECIAL_GUESTS) $(CROSS_GUESTS) $(SMALL_GUESTS))
$(call in_matrix,$(NATIVE_GUESTS)): test-matrix-%: guest-programs $(MATRIX_TESTS)
	@$(call run_suites,$*,selftests symbols library)

# Emulated, these are too slow for all of the library's tests. The symbols suite covers the core.
MAIN_TESTS := */Exactness.*:*/Freshness.*:*/Tables.*:StressOfInit.*:RealHost.*-*.AroundEveryCoreSymbol/*
$(call in_matrix,debug $(filter-out riscv64,$(CROSS_GUESTS))): export GTEST_FILTER ?= $(MAIN_TESTS)
# Here xfs keeps 350,000 local labels, which %pS scans for each address.
test-matrix-riscv64: export GTEST_FILTER ?= $(MAIN_TESTS):*.InXfs/*:RealHost.NeedsNeither*

test-matrix-debug: guest-programs $(MATRIX_TESTS)
	@$(call run_suites,debug,selftests symbols library,--timeout 14400)

# Distributions backport features and keep the number, so no answer may depend on it.
test-matrix-6.1-as-ubuntu: $(GUEST_TESTS) $(MATRIX_TESTS)
	@$(call run_suites,6.1,symbols library,--false-release 6.8.0-40-generic,-as-ubuntu)

test-matrix-6.12-as-rhel: $(GUEST_TESTS) $(MATRIX_TESTS)
	@$(call run_suites,6.12,symbols library,--false-release 5.14.0-570.el9.x86_64,-as-rhel)

test-matrix-6.1-lockdown: $(MATRIX_TESTS)
	@$(call run_suites,6.1,lockdown,--no-module --append lockdown=confidentiality,-lockdown)

test-matrix-6.12-late-lockdown: $(MATRIX_TESTS)
	@$(call run_suites,6.12,lockdown symbols,,-late-lockdown)

test-matrix-arm64: CROSS := aarch64-linux-gnu
test-matrix-arm64: CROSS_COMPAT := COMPAT_CC='arm-linux-gnueabihf-gcc -marm'
# The selftests' 32-bit caller is written for x86 and arm alone.
$(call in_matrix,ppc64el riscv64 s390x): CROSS_COMPAT = \
	SELFTESTS='$(addprefix $(BUILD)/$*/selftests/,$(filter-out compat_test,$(SELFTEST_NAMES)))'
test-matrix-ppc64el: CROSS := powerpc64le-linux-gnu
test-matrix-riscv64: CROSS := riscv64-linux-gnu
test-matrix-s390x: CROSS := s390x-linux-gnu
# The library loads its dependencies at run time, so only GoogleTest must be cross-built for it.
$(call in_matrix,$(CROSS_GUESTS)): test-matrix-%:
	@$(MAKE) cross-suites-$* BUILD=$(BUILD)/$* RESULTS=$(RESULTS) CC=$(CROSS)-gcc CXX=$(CROSS)-g++ \
		AR=$(CROSS)-ar $(CROSS_COMPAT) GTEST_LIBS=$(BUILD)/$*/gtest.a

$(BUILD)/gtest/%.o: /usr/src/googletest/googletest/src/%.cc
	$(call step,CXX) $(CXX) -std=c++20 -I$(<D)/.. -c $< -o $@

$(BUILD)/gtest.a: $(addprefix $(BUILD)/gtest/,gtest-all.o gtest_main.o)
	$(call step,AR) $(AR) rcs $@ $^

$(GUEST_TESTS) $(MATRIX_TESTS): | $(filter %.a,$(GTEST_LIBS))

cross-suites-%: guest-programs $(MATRIX_TESTS)
	@$(call run_suites,$*,selftests symbols library)

# These guests have only busybox, so they run the selftests alone, linked statically.
test-matrix-armhf: CROSS_CC := arm-linux-gnueabihf-gcc -marm
test-matrix-i386: CROSS_CC := i686-linux-gnu-gcc
$(call in_matrix,$(SMALL_GUESTS)): test-matrix-%:
	@$(MAKE) selftests BUILD=$(BUILD)/$* CC='$(CROSS_CC)' COMPAT_CC='$(CROSS_CC)' \
		SELFTEST_LDFLAGS=-static
	@export KSYMRES_BUILD=$(abspath $(BUILD)/$*) && $(call run_suites,$*,selftests)

.PHONY: test-faults faults-suite
test-faults: ## decode real warnings and oopses from guests of five architectures
	$(call summarized,$(FAULT_PACKAGES),faults-suite)

faults-suite: all
	$(PYTEST) tests/boots/test_faults.py --junitxml=$(RESULTS)/faults.xml

.PHONY: test-stress stress-suite
test-stress: ## load and unload 1,000 times while 8 threads resolve [KERNEL=6.12]
	$(call summarized,,stress-suite)

stress-suite: export KSYMRES_STRESS_CYCLES ?= 1000
stress-suite: export GTEST_FILTER := Stress*
stress-suite: $(GUEST_TESTS)
	@$(call run_suites,$(or $(KERNEL),6.1),library)

test-debug-kernel: ## run the module's tests under KASAN, UBSAN, lockdep and kmemleak
	$(call summarized,$(KERNEL_BUILD_PACKAGES),debug-kernel-suites)

.PHONY: debug-kernel-suites
# Emulated, this kernel is some thirty times slower than the others.
debug-kernel-suites: export KSYMRES_STRESS_CYCLES ?= 40
debug-kernel-suites: export GTEST_FILTER ?= Stress*
debug-kernel-suites: guest-programs
	@$(call run_suites,debug,selftests library leaks,--timeout 14400)
