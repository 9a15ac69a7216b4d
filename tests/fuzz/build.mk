# SPDX-License-Identifier: MIT

FUZZERS := $(patsubst tests/fuzz/%_fuzzer.cpp,%,$(wildcard tests/fuzz/*_fuzzer.cpp))
FUZZ_SECONDS ?= 300
FUZZ_BUILD := $(BUILD)/fuzz

$(BUILD)/tests/%_fuzzer: $(BUILD)/obj/tests/fuzz/%_fuzzer.o $(TEXT_OBJECTS) $(STATIC_LIB)
	$(call step,LINK) $(CXX) -fsanitize=fuzzer $^ $(ALL_LDFLAGS) -o $@

.PHONY: fuzz fuzz-build
fuzz: $(addprefix fuzz-,$(FUZZERS)) ## run each libFuzzer target under ASan and UBSan [FUZZ_SECONDS=300]

fuzz-build: all
	@tools/scripts/need-packages clang libclang-rt-dev python3-pytest xz-utils zstd bzip2
	@$(MAKE) BUILD=$(FUZZ_BUILD) CXX=clang++ SANITIZE=address,undefined \
		CXXFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link' $(FUZZERS:%=$(FUZZ_BUILD)/tests/%_fuzzer)
	@tests/fuzz/make-seeds $(TOOL) $(FUZZ_BUILD)/corpus

fuzz-%: fuzz-build
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/$*_fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -verbosity=0 \
		-print_final_stats=1 -print_funcs=0 -close_fd_mask=3 -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*
