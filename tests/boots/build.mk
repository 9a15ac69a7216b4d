# SPDX-License-Identifier: MIT

TEST_SUITES += test-boots

.PHONY: test-boots test-vmlinux
test-boots: all ## check that the index and snapshots outlive a guest's boot
	$(PYTEST) tests/boots/test_boots.py --junitxml=$(RESULTS)/boots.xml

test-vmlinux: ## compare --vmlinux with booted kernels; downloads their -dbg packages
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s all
	$(PYTEST) tests/boots/test_debian_vmlinux.py
