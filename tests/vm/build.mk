# SPDX-License-Identifier: MIT

KMOD_PACKAGES := gcc make libelf1 libssl3 xz-utils kmod debian-archive-keyring
VM_PACKAGES := $(KMOD_PACKAGES) qemu-system-x86 qemu-system-common cpio python3 libc6-dev
MATRIX_PACKAGES := qemu-system-arm g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf \
	libc6-dev-armhf-cross gcc-i686-linux-gnu libc6-dev-i386-cross googletest
FAULT_PACKAGES := python3-pytest qemu-system-arm qemu-system-misc gcc-aarch64-linux-gnu \
	gcc-arm-linux-gnueabihf gcc-i686-linux-gnu gcc-s390x-linux-gnu
DEBUG_KERNEL_PACKAGES := flex bison bc libelf-dev perl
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
	--writable $$results --timeout 1800 $(3) -- tests/vm/suites $$results $(2)

# $(call summarized,PACKAGES,TARGETS) runs suites that `make test` leaves out.
define summarized
@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) libgtest-dev $(1)
@rm -rf $(BUILD)/$@
+@$(MAKE) -k -Otarget $(2) RESULTS=$(BUILD)/$@; \
	$(PYTHON) tests/summarize.py --make-status $$? $(BUILD)/$@
endef

.PHONY: guest-programs test-vm test-matrix test-debug-kernel
guest-programs: selftests $(GUEST_TESTS)

test-vm: test-vm-6.1 test-vm-6.12 ## run the selftests and tests/guest in Linux 6.1 and 6.12

.PHONY: test-vm-6.1 test-vm-6.12
test-vm-6.1 test-vm-6.12: test-vm-%: guest-programs all
	@$(call run_suites,$*,selftests library,--allow-fixture-warning)
	@$(call run_suites,$*,tools,--allow-fixture-warning --one-thread,-tools)

NATIVE_MATRIX := $(addprefix test-matrix-,5.10 6.1 6.12 backports)
MATRIX_32 := test-matrix-armhf test-matrix-i386

test-matrix: ## run the selftests and the library's guest tests on seven kernels
	$(call summarized,$(MATRIX_PACKAGES),$(NATIVE_MATRIX) test-matrix-arm64 $(MATRIX_32))

.PHONY: $(NATIVE_MATRIX) test-matrix-arm64 cross-built-suites
$(NATIVE_MATRIX): test-matrix-%: guest-programs
	@$(call run_suites,$*,selftests library)

# The library loads its dependencies at run time, so only GoogleTest must be cross-built for it.
CROSS_GTEST := $(addprefix $(BUILD)/arm64/gtest/,gtest-all.o gtest_main.o)

$(BUILD)/arm64/gtest/%.o: /usr/src/googletest/googletest/src/%.cc
	$(call step,CXX) aarch64-linux-gnu-g++ -std=c++20 -I$(<D)/.. -c $< -o $@

test-matrix-arm64: $(CROSS_GTEST)
	@$(MAKE) cross-built-suites BUILD=$(BUILD)/arm64 RESULTS=$(RESULTS) GTEST_LIBS='$(CROSS_GTEST)' \
		CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ AR=aarch64-linux-gnu-ar \
		COMPAT_CC='arm-linux-gnueabihf-gcc -marm'

cross-built-suites: guest-programs
	@$(call run_suites,arm64,selftests library)

# These guests have only busybox, so they run the selftests alone, linked statically.
.PHONY: $(MATRIX_32)
test-matrix-armhf: CROSS_CC := arm-linux-gnueabihf-gcc -marm
test-matrix-i386: CROSS_CC := i686-linux-gnu-gcc
$(MATRIX_32): test-matrix-%:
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
	$(call summarized,$(DEBUG_KERNEL_PACKAGES),debug-kernel-suites)

.PHONY: debug-kernel-suites
# Emulated, this kernel is some thirty times slower than the others.
debug-kernel-suites: export KSYMRES_STRESS_CYCLES ?= 40
debug-kernel-suites: export GTEST_FILTER ?= Stress*
debug-kernel-suites: guest-programs
	@$(call run_suites,debug,selftests library leaks,--timeout 14400)
