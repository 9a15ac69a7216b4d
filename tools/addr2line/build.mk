# SPDX-License-Identifier: MIT

ADDR2LINE := $(BUILD)/bin/ksymres-addr2line

all: $(ADDR2LINE)

$(ADDR2LINE): $(call objects,tools/addr2line/main.cpp) $(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ENGINE_LIBS) $(ALL_LDFLAGS) -o $@
