# SPDX-License-Identifier: MIT

.PHONY: fixtures
fixtures: $(KMOD_BUILD)/fixture/ksymres_fixture.ko

# This builds ksymres_fixture_other.ko too.
$(KMOD_BUILD)/fixture/ksymres_fixture.ko: $(call kbuild_sources,tests/selftests/fixture)
	$(call kbuild,tests/selftests/fixture)
