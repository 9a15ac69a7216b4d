# SPDX-License-Identifier: MIT
#
# Each folder describes its own part of the build in a .mk file. A "## text" after a target is its
# line in `make help`.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
SOVERSION := 1
BUILD ?= build

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

CFLAGS ?= -O2
CXXFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Wformat=2 -Wno-missing-field-initializers $(if $(WERROR),-Werror)
CXX_WARNINGS := $(WARNINGS) $(if $(findstring clang,$(CXX)),,-Wshadow=local -Wno-subobject-linkage)
INCLUDES := -Ilib/include -Iuapi
ALL_CXXFLAGS = -std=c++20 $(CXX_WARNINGS) $(INCLUDES) -DKSYMRES_VERSION='"$(VERSION)"' -fPIC \
	-fno-semantic-interposition -ffunction-sections -fdata-sections $(CPPFLAGS) $(CXXFLAGS)
# Loading libstdc++ takes longer than a whole answer, and more memory.
STATIC_RUNTIME ?= -static-libstdc++ -static-libgcc
ALL_LDFLAGS = $(STATIC_RUNTIME) -Wl,--gc-sections,--as-needed $(LDFLAGS)

# $(call step,WHAT) starts a recipe line: it prints a short label, or the command if V=1.
step = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-6s %s\n' '$(1)' '$@' >&2;)
objects = $(patsubst %.cpp,$(BUILD)/obj/%.o,$(1))
# Most of a file's compile time goes to the standard headers, so the sources of a folder are
# compiled as one unit. Their private names must therefore differ.
# $(call units,FOLDERS) is one object for each of them, and for each folder just below them.
units = $(patsubst %/,$(BUILD)/obj/%.unit.o,$(sort $(dir $(wildcard $(1:=/*.cpp) $(1:=/*/*.cpp)))))

BUILD_PACKAGES := g++ libcli11-dev libxxhash-dev libnl-genl-3-dev libdw-dev \
	libdebuginfod-dev zlib1g-dev liblzma-dev libzstd-dev libbz2-dev liblz4-dev liblzo2-dev \
	libkdumpfile-dev libcapstone-dev libprotozero-dev

.PHONY: all run help clean
all: ## build user space into build/bin and build/lib

$(BUILD)/obj/%.o: %.cpp dkms.conf
	$(call step,CXX) $(CXX) $(ALL_CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.unit.o: $(BUILD)/obj/%.unit.cpp dkms.conf
	$(call step,CXX) $(CXX) $(ALL_CXXFLAGS) -I. -MMD -MP -c $< -o $@

# A folder's time changes when it gains or loses a file.
$(BUILD)/obj/%.unit.cpp: %/.
	@mkdir -p $(@D); printf '#include "%s"\n' $(sort $(wildcard $*/*.cpp)) >$@

include lib/build.mk tools/build.mk
include $(filter-out lib/build.mk tools/build.mk,$(sort $(wildcard */*.mk */*/*.mk)))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

run: ## install what is missing, build, and name addresses of this host [ARGS=...]
	@tools/scripts/need-packages $(BUILD_PACKAGES)
	@$(MAKE) -s all
	@$(if $(ARGS),$(TOOL) $(ARGS),tools/scripts/demo $(TOOL))

help: ## list the targets
	@sed -n 's/^\([a-z_.-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 24

clean: ## remove what was built
	rm -rf $(BUILD)
