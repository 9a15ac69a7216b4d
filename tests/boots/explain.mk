# SPDX-License-Identifier: MIT

TEST_PACKAGES += libcapstone4

.PHONY: pointers-fixture test-explain test-explain-random
pointers-fixture: $(KMOD_BUILD)/pointers/ksymres_pointers.ko

$(KMOD_BUILD)/pointers/ksymres_pointers.ko: $(call kbuild_sources,tests/selftests/pointers) \
		$(KERNEL_CONFIG)
	$(call kbuild,tests/selftests/pointers)

test-explain: ## explain a fixture's pointers, a warning and an oops on four kernels
	$(call summarized,$(TEST_PACKAGES) $(MATRIX_PACKAGES),explain-suite)

.PHONY: explain-suite
explain-suite: all
	@$(MAKE) $(BUILD)/arm64/bin/ksymres BUILD=$(BUILD)/arm64 CXX=aarch64-linux-gnu-g++ \
		AR=aarch64-linux-gnu-ar LDFLAGS=-L$$(tests/vm/kernel arm64 archives)/usr/lib/aarch64-linux-gnu
	$(PYTEST) tests/boots/explain --junitxml=$(RESULTS)/explain.xml

test-explain-random: all ## explain a million random values in a guest [KERNEL=debug]
	@tools/scripts/need-packages $(VM_PACKAGES) $(if $(KERNEL),,$(KERNEL_BUILD_PACKAGES))
	@tests/vm/build-modules $(or $(KERNEL),debug) pointers-fixture
	@tests/vm/run --kernel $(or $(KERNEL),debug) --one-thread --timeout 7200 -- \
		python3 tests/boots/explain/random_values.py
