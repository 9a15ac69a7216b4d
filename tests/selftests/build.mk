# SPDX-License-Identifier: MIT

SELFTEST_NAMES := $(patsubst tests/selftests/%.c,%,$(sort $(wildcard tests/selftests/*_test.c)))
SELFTESTS := $(addprefix $(BUILD)/selftests/,$(SELFTEST_NAMES) compat_caller)
SELFTEST_HEADERS := $(wildcard tests/selftests/*.h) tests/selftests/fixture/fixture.h uapi/ksymres_uapi.h
# Without __SANE_USERSPACE_TYPES__, ppc64's __u64 is not the long long that %llx prints.
SELFTEST_CFLAGS = -std=gnu11 -O1 -D_GNU_SOURCE= -D_FILE_OFFSET_BITS=64 -D__SANE_USERSPACE_TYPES__ -Wall \
	$(if $(WERROR),-Werror) -Iuapi
# -m32 alone would look for asm/ headers that only gcc-multilib provides.
COMPAT_CC ?= $(CC) -m32 -idirafter /usr/include/$(shell $(CC) -print-multiarch)

# A Linux tree for the kselftest harness and checkpatch. By default, Debian's 6.12 is fetched.
LINUX_SOURCE ?=
KERNEL_SCRIPTS := $(BUILD)/linux-scripts
KSELFTEST := $(KERNEL_SCRIPTS)/tools/testing/selftests

$(KERNEL_SCRIPTS):
	@mkdir -p $(@D)
	@tree=$(or $(abspath $(LINUX_SOURCE)),$$(tests/vm/kernel 6.12 scripts)) && ln -sfn "$$tree" $@

$(BUILD)/selftests/%.o: tests/selftests/%.c $(SELFTEST_HEADERS) | $(KERNEL_SCRIPTS)
	$(call step,CC) $(CC) $(SELFTEST_CFLAGS) -isystem $(KSELFTEST) -c $< -o $@

$(BUILD)/selftests/%_test: $(addprefix $(BUILD)/selftests/,%_test.o support.o genl.o)
	$(call step,LINK) $(CC) $(SELFTEST_LDFLAGS) $^ -o $@

$(BUILD)/selftests/compat_caller: tests/selftests/compat_caller.c $(SELFTEST_HEADERS)
	$(call step,CC) $(COMPAT_CC) $(SELFTEST_CFLAGS) -ffreestanding -fno-stack-protector -fno-pie \
		-nostdlib -static $< -o $@

.PHONY: selftests fixtures install-selftests
selftests: $(SELFTESTS)

fixtures: $(KMOD_BUILD)/fixture/ksymres_fixture.ko

# This builds the other fixtures too.
$(KMOD_BUILD)/fixture/ksymres_fixture.ko: $(call kbuild_sources,tests/selftests/fixture) \
		$(KERNEL_CONFIG)
	$(call kbuild,tests/selftests/fixture)

SELFTEST_DIR = $(DESTDIR)$(or $(PREFIX),/usr/local)/libexec/ksymres/kselftest

# The fixtures go along if there are kernel headers to build them with.
install-selftests: selftests $(if $(KERNEL_RELEASE),fixtures) ## install the kselftests [DESTDIR= PREFIX= KDIR=]
	install -D -t $(SELFTEST_DIR) $(KSELFTEST)/run_kselftest.sh
	install -D -t $(SELFTEST_DIR)/kselftest $(KSELFTEST)/kselftest/runner.sh $(KSELFTEST)/kselftest/prefix.pl
	install -D -t $(SELFTEST_DIR)/ksymres $(SELFTESTS)
	$(if $(KERNEL_RELEASE),install -m 644 -t $(SELFTEST_DIR)/ksymres $(KMOD_BUILD)/fixture/*.ko)
	echo timeout=300 >$(SELFTEST_DIR)/ksymres/settings
	printf 'ksymres:%s\n' $(SELFTEST_NAMES) >$(SELFTEST_DIR)/kselftest-list.txt
