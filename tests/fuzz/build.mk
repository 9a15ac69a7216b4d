# SPDX-License-Identifier: MIT

FUZZERS := $(patsubst tests/fuzz/%_fuzzer.cpp,%,$(wildcard tests/fuzz/*_fuzzer.cpp))
FUZZ_SECONDS ?= 300
FUZZ_BUILD := $(BUILD)/fuzz
SANITIZED_SUITES += test-fuzz
FUZZ_OPTIONS := -max_len=16384 -verbosity=0 -print_funcs=0 -close_fd_mask=3

.PHONY: fuzz fuzz-seeds test-fuzz
fuzz: $(addprefix fuzz-,$(FUZZERS)) ## run each libFuzzer target under ASan and UBSan [FUZZ_SECONDS=300]

fuzz-seeds:
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s all
	@tests/fuzz/make-seeds $(TOOL) $(FUZZ_BUILD)/corpus

fuzz-%: fuzz-seeds
	@$(MAKE) $(FUZZ_BUILD)/tests/$*_fuzzer
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/$*_fuzzer $(FUZZ_OPTIONS) -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*

test-fuzz: $(addprefix test-fuzz-,$(FUZZERS)) ## run each fuzzer briefly, with a fixed seed

.PHONY: test-fuzz-seeds
test-fuzz-seeds: all
	@rm -rf $(BUILD)/asan/corpus && tests/fuzz/make-seeds $(TOOL) $(BUILD)/asan/corpus

test-fuzz-%: $(BUILD)/asan/tests/%_fuzzer test-fuzz-seeds
	@mkdir -p $(BUILD)/asan/corpus/$* $(RESULTS)
	@$< $(FUZZ_OPTIONS) -seed=1 -runs=3000 -max_total_time=3 -artifact_prefix=$(BUILD)/asan/$*- \
		$(BUILD)/asan/corpus/$* 2>$<.log || { cat $<.log; not='not '; }; \
		printf '1..1\n%sok 1 %s\n' "$$not" $(<F) >$(RESULTS)/fuzz-$*.tap; [ -z "$$not" ]
