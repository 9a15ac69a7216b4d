# SPDX-License-Identifier: MIT
#
# The tools that `ksymres run` serves. Their tests are part of test-cli and test-vm.

TRACER_PACKAGES := bpftrace libbpf-tools libbpf1 linux-perf python3-bpfcc trace-cmd procps
TEST_PACKAGES += $(TRACER_PACKAGES)
BENCH_SUITES := bench-start-up $(BENCH_SUITES) bench-tracers

STATIC_READER := $(BUILD)/tests/static_reader
test-vm-6.1 test-vm-6.12: $(STATIC_READER)

$(STATIC_READER): tests/support/static_reader.c
	$(call step,CC) $(CC) -O2 $(WARNINGS) -static $< -o $@

.PHONY: test-tracers bench-tracers bench-start-up
test-tracers: ## run the tracing tools' tests, slow ones included, in three kernels
	$(call summarized,python3-pytest $(TRACER_PACKAGES),test-tracers-6.1 test-tracers-6.12 \
		test-tracers-backports new-tracers-suite)

# Debian 12's tools are too old for the newest kernel, so that runs only the tests of the files.
test-tracers-%: all $(STATIC_READER)
	tests/vm/run --kernel $* --writable $(RESULTS) --timeout 1800 --one-thread -- \
		$(PYTEST) -o 'python_functions=test_ slow_test_' \
		--junitxml=$(RESULTS)/tracers-$*.xml tests/guest/test_served_files.py \
		$(if $(filter backports,$*),,tests/guest/test_tracers.py)

.PHONY: new-tracers-suite
new-tracers-suite: all
	root=$$(tests/vm/kernel backports tracers) && tests/vm/run --kernel backports --no-module \
		--writable $(RESULTS) --timeout 1800 --one-thread -- \
		env KSYMRES_NEW_TRACERS=$$root PYTHONPATH=tests/guest $(PYTEST) \
		--junitxml=$(RESULTS)/new-tracers.xml tests/guest/slow/test_new_tracers.py

bench-tracers: ## measure perf, BCC, bpftrace and trace-cmd with and without ksymres
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) $(TRACER_PACKAGES)
	@$(MAKE) -s all
	@$(PYTHON) -B tests/bench/tracers.py
	@tests/vm/run -- $(PYTHON) -B tests/bench/tracers.py --guest

bench-start-up: all $(STATIC_READER) ## measure how soon tracers start in a guest with a hundred modules
	@tests/vm/run --kernel 6.12 --one-thread --timeout 3600 -- $(PYTHON) -B tests/bench/start_up.py $(ROWS)
