# SPDX-License-Identifier: MIT

TEST_PACKAGES += llvm lld clang libbpf1 debuginfod elfutils dwz
BENCH_PACKAGES += llvm
BENCH_SUITES += bench-lines

# Compiling in an emulated guest would be slow.
LINES_INPUTS := $(addprefix $(BUILD)/tests/lines/,vmlinux sample.bpf.o)
test-vm-6.1 test-vm-6.12: $(LINES_INPUTS)

$(BUILD)/tests/lines/vmlinux: $(shell find tests/data/tiny_kernel -type f)
	$(call step,CC) tests/data/tiny_kernel/build $(@D)

$(BUILD)/tests/lines/%.bpf.o: tests/guest/%.bpf.c
	$(call step,CC) clang -target bpf -g -O2 -c $< -o $@

.PHONY: test-lines bench-lines
test-lines: ## test source lines on Debian's -dbg kernel package, a download of 300 MB
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES) python3-pytest binutils llvm linux-perf
	@$(MAKE) -s all
	$(PYTEST) -rP tests/boots/test_debian_lines.py --junitxml=$(BUILD)/test-lines/lines.xml

bench-lines: ## measure source lines beside decode_stacktrace.sh and llvm-symbolizer
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(KMOD_PACKAGES) python3 binutils llvm time
	@$(MAKE) -s all
	@$(PYTHON) -B tests/bench/lines.py
