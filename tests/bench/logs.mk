# SPDX-License-Identifier: MIT

BENCH_SUITES += bench-logs

.PHONY: bench-logs
bench-logs: all ## measure reading logs
	@$(PYTHON) -B tests/bench/logs.py
