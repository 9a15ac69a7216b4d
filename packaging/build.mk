# SPDX-License-Identifier: MIT

STATIC_TOOL := $(BUILD)/static/ksymres

.PHONY: static
static: $(STATIC_TOOL) ## build build/static/ksymres, which needs no other file

# glibc warns of dlopen() here. The tool never calls it when it is linked like this.
$(STATIC_TOOL): $(TOOL_OBJECTS) $(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) -static-pie -s $^ $(ENGINE_LIBS) $(ALL_LDFLAGS) -o $@
