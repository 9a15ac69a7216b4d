# SPDX-License-Identifier: MIT
#
# Each target in BENCH_SUITES prints Markdown tables. They run one at a time.

BENCH_PACKAGES += time

.PHONY: bench
bench: ## measure speed and memory beside the peers
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) -s all
	@set -e; for suite in $(BENCH_SUITES); do $(MAKE) -s $$suite; done
