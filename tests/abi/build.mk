# SPDX-License-Identifier: MIT

ABI_PACKAGES := python3-pyelftools binutils
TEST_PACKAGES += $(ABI_PACKAGES)
TEST_SUITES += test-abi

.PHONY: test-abi abi-baseline
test-abi: $(SHARED_LIB) ## compare the library's ABI and the uapi with their baselines
	$(PYTEST) tests/abi --junitxml=$(RESULTS)/abi.xml

abi-baseline: $(SHARED_LIB) ## record the ABI as it is now; a line that goes is a break
	@tools/scripts/need-packages $(ABI_PACKAGES)
	$(PYTHON) -B tests/abi/describe.py --library lib/include $< >tests/abi/library.baseline
	$(PYTHON) -B tests/abi/describe.py --uapi uapi/ksymres_uapi.h >tests/abi/uapi.baseline
