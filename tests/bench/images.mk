# SPDX-License-Identifier: MIT

BENCH_SUITES += bench-images

.PHONY: bench-images
bench-images: all ## measure the first answer from a boot image and from a dump
	@$(PYTHON) -B tests/bench/images.py
