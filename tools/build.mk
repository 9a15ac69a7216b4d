# SPDX-License-Identifier: MIT

TOOL := $(BUILD)/bin/ksymres
TOOL_OBJECTS := $(call objects,$(sort $(wildcard tools/ksymres/*.cpp)))
# Reading and writing text: shared by the tools, and linked into their tests.
TEXT_OBJECTS := $(call objects,$(sort $(wildcard tools/text/*.cpp)))

$(BUILD)/obj/tools/%.o: INCLUDES += -Itools

all: $(TOOL)

$(TOOL): $(TOOL_OBJECTS) $(TEXT_OBJECTS) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ALL_LDFLAGS) -o $@
