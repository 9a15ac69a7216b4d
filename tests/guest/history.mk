# SPDX-License-Identifier: MIT

.PHONY: test-followed followed-suite
test-followed: ## name a guest's real profile of modules that have gone, from a followed snapshot
	$(call summarized,python3-pytest linux-perf,followed-suite)

followed-suite: all
	@tests/vm/run --writable $(RESULTS) -- $(PYTEST) tests/guest/slow/test_followed.py \
		--junitxml=$(RESULTS)/followed.xml
