# SPDX-License-Identifier: MIT

.PHONY: test-recipes recipes-suite
test-recipes: ## run the recipes of docs/ as they are written, in a guest
	$(call summarized,python3-pytest $(TRACER_PACKAGES),recipes-suite)

recipes-suite: all
	tests/vm/run --kernel 6.12 --no-module --one-thread --allow-fixture-oops --writable $(RESULTS) -- \
		env PYTHONPATH=tests/guest $(PYTEST) --junitxml=$(RESULTS)/recipes.xml \
		tests/guest/slow/test_recipes.py
