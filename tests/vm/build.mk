# SPDX-License-Identifier: MIT

KMOD_PACKAGES := gcc make libelf1 libssl3 xz-utils kmod debian-archive-keyring
VM_PACKAGES := $(KMOD_PACKAGES) qemu-system-x86 qemu-system-common cpio python3 uidmap
TEST_PACKAGES += $(VM_PACKAGES)

.PHONY: vm
vm: export VM_COMMAND = $(value CMD)
vm: ## run a command or a shell in a guest that has the module [CMD=... KERNEL=6.12]
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(VM_PACKAGES)
	@$(MAKE) -s all
	@tests/vm/run $(KERNEL:%=--kernel %) $${VM_COMMAND:+-- sh -c "$$VM_COMMAND"}
