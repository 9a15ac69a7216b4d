# SPDX-License-Identifier: MIT

LINT_PACKAGES += clang-format clang-tidy shellcheck flake8 mypy git
LINTERS += lint-format lint-layers lint-tidy lint-shell lint-python

tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
FORMATTED = $(call tracked,'*.cpp' '*.hpp' 'lib/*.h')
SHELL_SCRIPTS = $(shell grep -d skip -lE '^.!(/usr)?/bin/(env )?(ba)?sh' $(call tracked,':!*.md'))
PYTHON_FILES = $(call tracked,'*.py')

.PHONY: lint format lint-format lint-layers lint-tidy lint-shell lint-python
lint: ## install what is missing, then run every linter
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) -k -Otarget $(LINTERS)

format: ## reformat the C++ sources
	@clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-layers:
	@$(PYTHON) -B tests/layers.py $(call tracked,'*.cpp' '*.hpp' '*.[ch]')

# The analyzer's default budget takes five times as long, mostly inside the standard library.
TIDY = clang-tidy --quiet --config-file=.clang-tidy $(TIDY_OPTIONS) $(1) -- $(CLANG_FLAGS) \
	-Xclang -analyzer-config -Xclang max-nodes=10000,c++-stdlib-inlining=false
TIDIED := $(sort $(shell find lib tools tests docs -name '*.cpp'))
TIDY_INPUTS := .clang-tidy $(HEADERS)

# Tests set variables and run commands before they start any thread.
$(BUILD)/tidy/tests/%: TIDY_OPTIONS := --checks=-concurrency-mt-unsafe

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.units,$(call folders_of,$(TIDIED)))

$(BUILD)/tidy/%.units: $$(filter $$*/$$(percent),$(TIDIED)) $(TIDY_INPUTS)
	$(call step,TIDY) $(call in_units,$(call TIDY,{}.cpp)) --rename main --rename LLVMFuzzerTestOneInput

# For one file: make build/tidy/lib/base/file.cpp.ok
$(BUILD)/tidy/%.ok: % $(TIDY_INPUTS)
	$(call step,TIDY) $(call TIDY,$<) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

.PHONY: compile_commands.json
compile_commands.json: ## describe the build to clangd and editors
	@$(PYTHON) -c 'import json, os, sys; cut = sys.argv.index("--"); print(json.dumps([dict( \
		directory=os.getcwd(), file=file, arguments=[*sys.argv[cut + 1:], "-c", file]) \
		for file in sys.argv[1:cut]], indent=1))' $(TIDIED) -- $(CXX) $(WARNINGS) $(CLANG_FLAGS) >$@

lint-shell:
	shellcheck -x $(SHELL_SCRIPTS)

lint-python:
	$(PYTHON) -m flake8 --max-line-length 100 $(PYTHON_FILES)
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy --ignore-missing-imports \
		$(foreach file,$(PYTHON_FILES),$(if $(filter test_% conftest.py,$(notdir $(file))),,$(file)))
