# SPDX-License-Identifier: MIT
#
# clang builds the sources once with ASan, UBSan and libFuzzer's counters, for the unit tests, the
# tools and the fuzzers alike, and once with TSan.

SANITIZER_PACKAGES := clang libclang-rt-dev binutils python3
TEST_PACKAGES += $(SANITIZER_PACKAGES)
SANITIZED_SUITES += test-asan test-tsan test-cli-asan

# The parts are these, each folder of lib/, and each fuzzer.
LIB_SOURCES := $(sort $(wildcard lib/*/*.cpp lib/*/*/*.cpp))
sources_of_input = $(wildcard tools/ksymres/input/*.cpp)
sources_of_tool = $(filter-out $(sources_of_input),$(wildcard $(TOOL_OBJECTS:$(BUILD)/obj/%.unit.o=%/*.cpp)))
sources_of_addr2line = $(wildcard tools/addr2line/*.cpp)
sources_of_unit = $(wildcard tests/unit/*.cpp) $(filter-out $(sources_of_options),$(wildcard tests/support/*.cpp))
sources_of_options = tests/support/sanitizer_options.cpp
sources_of = $(or $(sources_of_$(1)),$(filter $(1)/%,$(LIB_SOURCES)),$(1).cpp)
SHARED_PARTS := $(call folders_of,$(LIB_SOURCES)) input options

# $(call sanitized_build,FOLDER,FLAGS)
define sanitized_build
$(1)/%: CLANG = clang++ $(2) -fno-sanitize-recover=all -gline-tables-only -w -fno-pie
$(1)/obj/%.units: $$$$(call sources_of,$$$$*) $(HEADERS) dkms.conf
	$$(call step,CXX) $$(call in_units,$$(CLANG) $$(CLANG_FLAGS) -c {}.cpp -o {}.o)
$(1)/tests/unit_tests: $(patsubst %,$(1)/obj/%.units,unit $(SHARED_PARTS))
	$$(link_units) $(GTEST_LIBS)
$(1)/bin/ksymres: $(patsubst %,$(1)/obj/%.units,tool $(SHARED_PARTS))
	$$(link_units)
$(1)/bin/ksymres-addr2line: $(patsubst %,$(1)/obj/%.units,addr2line $(SHARED_PARTS))
	$$(link_units)
$(1)/tests/%_fuzzer: $(patsubst %,$(1)/obj/%.units,tests/fuzz/%_fuzzer $(SHARED_PARTS))
	$$(link_units) -fsanitize=fuzzer
endef
# A program that is position-independent would relocate UBSan's tables at each start.
link_units = $(call step,LINK) $(CLANG) -no-pie -fuse-ld=gold $(LDFLAGS) $(addprefix @,$^) \
	$(ENGINE_LIBS) -o $@

ASAN := -fsanitize=address,undefined,fuzzer-no-link
$(eval $(call sanitized_build,$(BUILD)/asan,-O0 $(ASAN)))
$(eval $(call sanitized_build,$(BUILD)/fuzz,-O1 $(ASAN)))
$(eval $(call sanitized_build,$(BUILD)/tsan,-O0 -fsanitize=thread))

.PHONY: test-asan test-tsan test-cli-asan
test-asan: ## run the library's tests under ASan and UBSan
test-tsan: ## run the library's tests under TSan
test-asan test-tsan: test-%: $(BUILD)/%/tests/unit_tests
	$< --gtest_brief=1 --gtest_output=xml:$(RESULTS)/unit-$*.xml

# What other programs load stays as it is, since ASan must come first in a process.
test-cli-asan: all $(addprefix $(BUILD)/asan/bin/,ksymres ksymres-addr2line) ## run the command-line tests under ASan and UBSan
	@ln -sfn ../lib $(BUILD)/asan/lib
	KSYMRES_SANITIZED=$(abspath $(BUILD))/asan $(PYTEST) tests/cli -m 'not unsanitized' \
		--junitxml=$(RESULTS)/cli-asan.xml
