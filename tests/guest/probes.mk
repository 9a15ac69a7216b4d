# SPDX-License-Identifier: MIT
#
# `ksymres probes`. The quick tests are part of test-cli and test-vm.

PROBES_PACKAGES := clang libbpf-dev bpftrace
TEST_PACKAGES += $(PROBES_PACKAGES)
BENCH_SUITES += bench-probes

# Compiling in an emulated guest would be slow.
PROBES_EXAMPLE := $(addprefix $(BUILD)/tests/probes/,count_calls count_calls.bpf.o)
test-vm-6.1 test-vm-6.12: $(PROBES_EXAMPLE)

$(BUILD)/tests/probes/count_calls: docs/examples/count_calls.c $(SHARED_LIB)
	$(call step,CC) $(CC) $(WARNINGS) $(INCLUDES) $^ -lbpf -Wl,-rpath,$(abspath $(BUILD)/lib) -o $@

$(BUILD)/tests/probes/count_calls.bpf.o: docs/examples/count_calls.bpf.c
	$(call step,CC) clang -target bpf -g -O2 -I/usr/include/$$($(CC) -print-multiarch) -c $< -o $@

.PHONY: test-probes bench-probes
test-probes: ## attach to a thousand functions in Linux 6.1, 6.12 and the newest, as `probes` predicts
	$(call summarized,python3-pytest $(PROBES_PACKAGES),$(addprefix test-probes-,6.1 6.12 backports))

test-probes-%: all $(PROBES_EXAMPLE)
	tests/vm/run --kernel $* --no-module --writable $(RESULTS) --timeout 3600 --one-thread -- \
		$(PYTEST) -o 'python_functions=test_ slow_test_' \
		--junitxml=$(RESULTS)/probes-$*.xml tests/guest/test_probes.py

bench-probes: all ## measure `ksymres probes` in a guest with many modules
	@tests/vm/run --kernel 6.12 --no-module -- $(PYTHON) -B tests/bench/probes.py
