# SPDX-License-Identifier: MIT
#
# The tools that `ksymres run` serves. Their tests are part of test-cli and test-vm.

TRACER_PACKAGES := bpftrace libbpf-tools libbpf1 linux-perf python3-bpfcc trace-cmd
TEST_PACKAGES += $(TRACER_PACKAGES)
BENCH_SUITES += bench-tracers

.PHONY: test-tracers bench-tracers
test-tracers: ## run the tracing tools' tests, slow ones included, in Linux 6.1 and 6.12
	$(call summarized,python3-pytest $(TRACER_PACKAGES),test-tracers-6.1 test-tracers-6.12)

test-tracers-%: all
	tests/vm/run --kernel $* --writable $(RESULTS) --timeout 1800 --one-thread -- \
		$(PYTEST) -o 'python_functions=test_ slow_test_' \
		--junitxml=$(RESULTS)/tracers-$*.xml tests/guest/test_tracers.py

bench-tracers: ## measure perf, BCC, bpftrace and trace-cmd with and without ksymres
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) $(TRACER_PACKAGES)
	@$(MAKE) -s all
	@$(PYTHON) -B tests/bench/tracers.py
	@tests/vm/run -- $(PYTHON) -B tests/bench/tracers.py --guest
