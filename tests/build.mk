# SPDX-License-Identifier: MIT
#
# A suite is a target listed in TEST_SUITES or SANITIZED_SUITES. It leaves TAP (*.tap) or JUnit
# (*.xml) files in $(RESULTS), and fails if it could not run to its end.

RESULTS := $(BUILD)/results
PYTHON := /usr/bin/python3
PYTEST := $(PYTHON) -B -m pytest -q -p no:cacheprovider
export KSYMRES_BUILD := $(abspath $(BUILD))

TEST_PACKAGES += libgtest-dev python3-pytest strace binutils xz-utils zstd bzip2 lz4 lzop
TEST_SUITES += test-unit test-cli

UNIT_TESTS := $(BUILD)/tests/unit_tests
GUEST_TESTS := $(BUILD)/tests/guest_tests
SUPPORT_OBJECTS := $(call units,tests/support)
GTEST_LIBS ?= -lgtest -lgtest_main

$(BUILD)/obj/tests/%.o: INCLUDES += $(PRIVATE_INCLUDES) -Itools -Itests
# Optimising GoogleTest's macros costs more than it saves.
$(BUILD)/obj/tests/unit/%.o: CXXFLAGS := -O0
$(BUILD)/obj/tests/guest/%.o: CXXFLAGS := -O1

$(UNIT_TESTS): $(call objects,$(sort $(wildcard tests/unit/*.cpp))) \
	$(call units,tools/ksymres/input) $(ENGINES)
$(GUEST_TESTS): $(call objects,$(sort $(wildcard tests/guest/*.cpp)))
$(UNIT_TESTS): GTEST_LIBS += $(ENGINE_LIBS)
$(UNIT_TESTS) $(GUEST_TESTS): $(SUPPORT_OBJECTS) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $(filter %.o $(ENGINES),$^) $(STATIC_LIB) $(GTEST_LIBS) $(ALL_LDFLAGS) -o $@

.PHONY: test check test-unit test-cli
test: ## install what is missing, then run the unit, command-line and VM tests
	+$(call run_all,,)

# One make for all keeps every processor busy to the end.
check: ## run test, the sanitized suites and lint, as CI does
	+$(call run_all,$(LINT_PACKAGES),$(SANITIZED_SUITES) $(LINTERS))

# $(call run_all,MORE PACKAGES,MORE TARGETS)
run_all = @tools/scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(1) && rm -rf $(RESULTS) && \
	{ $(MAKE) -k -Otarget $(TEST_SUITES) $(2); $(PYTHON) tests/summarize.py --make-status $$? $(RESULTS); }

test-unit: $(UNIT_TESTS) ## run the library's tests
	$< --gtest_brief=1 --gtest_output=xml:$(RESULTS)/unit.xml

test-cli: all ## run the command-line tests
	$(PYTEST) tests/cli --junitxml=$(RESULTS)/cli.xml

# clang-tidy and the sanitizers take a folder at a time; tests/units.py says why.
HEADERS := $(shell find lib tools tests uapi -name '*.hpp' -o -name '*.h')
CLANG_FLAGS = -std=c++20 -I. $(INCLUDES) $(PRIVATE_INCLUDES) -Itools -Itests \
	-DKSYMRES_VERSION='"$(VERSION)"'
folders_of = $(sort $(foreach file,$(1),$(subst $() ,/,$(wordlist 1,2,$(subst /, ,$(dir $(file)))))))
in_units = $(PYTHON) -B tests/units.py $@ $(filter %.cpp,$^) --command '$(subst ','\'',$(1))'
percent := %
.SECONDEXPANSION:
