# SPDX-License-Identifier: MIT

PERF_OBJECTS := $(call objects,$(sort $(wildcard tools/perf/*.cpp)))

$(TOOL) $(BUILD)/tests/perf_data_fuzzer: $(PERF_OBJECTS)
