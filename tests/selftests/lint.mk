# SPDX-License-Identifier: MIT
#
# Linting of what is written in the kernel's style: the module, the fixtures and the selftests.

LINT_PACKAGES += sparse perl
LINTERS += lint-checkpatch lint-kmod lint-selftests

.PHONY: lint-checkpatch lint-kmod lint-selftests
lint-checkpatch: | $(KERNEL_SCRIPTS)
	@$(KERNEL_SCRIPTS)/scripts/checkpatch.pl --no-tree --strict --quiet --terse --show-types \
		--ignore SPDX_LICENSE_TAG --file $(call tracked,'kmod/*.[ch]' 'uapi/*.h' 'tests/selftests/*.[ch]')

# W=1 includes the check of kernel-doc comments.
lint-kmod:
	@KSYMRES_BUILD=$(BUILD)/lint tests/vm/build-modules 6.12 W=1 WERROR=1 C=2 CF=-Wsparse-error

lint-selftests: | $(KERNEL_SCRIPTS)
	@$(CC) $(SELFTEST_CFLAGS) -Werror -fsyntax-only -isystem $(KSELFTEST) \
		$(filter-out %/compat_caller.c,$(wildcard tests/selftests/*.c))
