# SPDX-License-Identifier: MIT

TOOL := $(BUILD)/bin/ksymres
TOOL_OBJECTS := $(call units,tools/ksymres tools/run/launcher)

$(BUILD)/obj/tools/%.o: INCLUDES += $(PRIVATE_INCLUDES) -Itools

all: $(TOOL)

$(TOOL): $(TOOL_OBJECTS) $(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ENGINE_LIBS) $(ALL_LDFLAGS) -o $@
