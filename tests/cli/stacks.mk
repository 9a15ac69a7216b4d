# SPDX-License-Identifier: MIT
#
# `ksymres stacks` beside the programs that read what it writes. Its quick tests are in tests/cli.

STACKS_PACKAGES := python3-pytest linux-perf bpftrace libbpf1 golang-go chromium \
	chromium-driver python3-selenium
BENCH_SUITES += bench-stacks
STACKS_PYTEST = env PYTHONPATH=tests/cli $(PYTEST) --junitxml=$(RESULTS)/$@.xml

.PHONY: test-stacks stacks-viewers stacks-guest stacks-nokaslr bench-stacks
test-stacks: ## open profiles in pprof and Chromium, and replace modules under perf in a guest
	$(call summarized,$(STACKS_PACKAGES),stacks-viewers stacks-guest stacks-nokaslr)

stacks-viewers: all
	$(STACKS_PYTEST) tests/cli/slow/test_viewers.py

stacks-guest: all
	tests/vm/run --writable $(RESULTS) --one-thread -- $(STACKS_PYTEST) tests/guest/slow/test_stacks_live.py

stacks-nokaslr: all
	tests/vm/run --writable $(RESULTS) --one-thread --append nokaslr -- $(STACKS_PYTEST) \
		tests/guest/slow/test_stacks_live.py -k kaslr

bench-stacks: ## measure ksymres stacks beside perf script [SAMPLES=2000000]
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) linux-perf time
	@$(MAKE) -s all
	@$(PYTHON) -B tests/bench/stacks.py $(SAMPLES)
