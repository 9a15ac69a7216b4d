# SPDX-License-Identifier: MIT

BENCH_SUITES += bench-history

$(BUILD)/tests/history_stopwatch: $(call objects,tests/bench/history_stopwatch.cpp) $(SHARED_LIB)
	$(call step,LINK) $(CXX) $^ -Wl,-rpath,$(abspath $(BUILD)/lib) -o $@

.PHONY: bench-history
bench-history: all $(BUILD)/tests/history_stopwatch ## measure what a history costs
	@$(PYTHON) -B tests/bench/history.py
