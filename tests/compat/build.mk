# SPDX-License-Identifier: MIT

RELEASED_COMMIT := 791b250272e5128bb7795f068909c0e2325c6c11
RELEASED ?= $(BUILD)/released

$(RELEASED)/build/bin/ksymres:
	$(call step,MAKE) git archive $(RELEASED_COMMIT) | tar -x -C $(RELEASED)
	@$(MAKE) -s -C $(RELEASED) BUILD=build all

.PHONY: test-compat compat-suites
test-compat: ## check the last release's client, library, module and tests against today's
	$(call summarized,$(TEST_PACKAGES) git,compat-suites)

compat-suites: all $(RELEASED)/build/bin/ksymres
	KSYMRES_RELEASED=$(abspath $(RELEASED)) $(PYTEST) tests/compat --junitxml=$(RESULTS)/compat.xml
