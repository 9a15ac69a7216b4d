# SPDX-License-Identifier: MIT

BENCH_SUITES += bench-growth

$(BUILD)/tests/history_replay: $(call objects,tests/bench/history_replay.cpp) $(SHARED_LIB)
	$(call step,LINK) $(CXX) $^ -Wl,-rpath,$(abspath $(BUILD)/lib) -o $@

.PHONY: bench-growth
bench-growth: all $(BUILD)/tests/history_replay ## measure what ten times the input costs
	@$(PYTHON) -B tests/bench/growth.py
