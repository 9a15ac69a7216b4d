# SPDX-License-Identifier: MIT

TOOL := $(BUILD)/bin/ksymres
LAUNCHER_OBJECTS := $(call units,tools/run/launcher tools/run/mount tools/run/shared)
TOOL_OBJECTS := $(call units,tools/ksymres) $(LAUNCHER_OBJECTS)

$(BUILD)/obj/tools/%.o: INCLUDES += $(PRIVATE_INCLUDES) -Itools

all: $(TOOL)

$(TOOL): $(TOOL_OBJECTS) $(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ENGINE_LIBS) $(ALL_LDFLAGS) -o $@
