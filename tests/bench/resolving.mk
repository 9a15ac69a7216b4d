# SPDX-License-Identifier: MIT

BENCH_PACKAGES += libbpfcc-dev linux-perf python3-matplotlib
LINT_PACKAGES += libbpfcc-dev
BENCH_SUITES := bench-host bench-guest bench-real-host $(BENCH_SUITES)

# The shared library, as a tracer would use it.
$(BUILD)/tests/stopwatch: $(call objects,tests/bench/stopwatch.cpp tests/bench/namers.cpp) $(SHARED_LIB)
	$(call step,LINK) $(CXX) $^ -lbcc -Wl,-rpath,$(abspath $(BUILD)/lib) -o $@

$(BUILD)/tests/bcc_client: $(call objects,tests/bench/bcc_client.cpp)
	$(call step,LINK) $(CXX) $^ -lbcc -o $@

.PHONY: bench-host bench-guest bench-real-host
bench-host: all $(BUILD)/tests/stopwatch $(BUILD)/tests/bcc_client ## measure naming addresses on this host
	@$(PYTHON) -B tests/bench/host.py

bench-guest: all $(BUILD)/tests/stopwatch ## measure naming addresses through the module
	@tests/vm/run -- $(PYTHON) -B tests/bench/guest.py

bench-real-host: all $(BUILD)/tests/stopwatch ## measure stacks in a guest with many modules and BPF programs
	@tests/vm/run --kernel 6.12 --timeout 1200 -- $(PYTHON) -B tests/bench/real_host.py
