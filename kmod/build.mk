# SPDX-License-Identifier: MIT

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL_RELEASE := $(shell sed -n 's/^.define UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
KMOD_BUILD := $(BUILD)/kmod/$(KERNEL_RELEASE)
# A kernel that is configured anew keeps its release, but crashes on a module built before.
KERNEL_CONFIG := $(wildcard $(KDIR)/include/generated/autoconf.h)

# $(call kbuild,FOLDER) builds the target from links to FOLDER's sources, because kbuild before
# Linux 6.13 writes its output beside them.
kbuild_sources = $(filter-out %.mod.c,$(wildcard $(1)/Kbuild $(1)/*.[ch]))
define kbuild
$(if $(KERNEL_RELEASE),,$(error No kernel headers in $(KDIR). Install them, or give their folder as KDIR))
$(call step,KBUILD) ln -sf $(abspath $(call kbuild_sources,$(1))) $(@D)
+@$(MAKE) $(if $(V),,-s) -C $(KDIR) M=$(abspath $(@D)) $(if $(WERROR),KCFLAGS=-Werror) modules
@touch $@
endef

.PHONY: kmod
kmod: $(KMOD_BUILD)/ksymres.ko ## build build/kmod/<kernel release>/ksymres.ko [KDIR=headers]

$(KMOD_BUILD)/ksymres.ko: $(call kbuild_sources,kmod) uapi/ksymres_uapi.h dkms.conf $(KERNEL_CONFIG)
	$(call kbuild,kmod)
