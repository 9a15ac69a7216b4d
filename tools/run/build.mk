# SPDX-License-Identifier: MIT
#
# What `ksymres run` puts into other programs. hooks.so goes into every process, so it needs nothing
# but libc. It loads adapters.so, which holds the library, when a process first asks for a symbol.

HOOK_OBJECTS := $(call units,tools/run/hooks)
ADAPTER_OBJECTS := $(call units,tools/run/adapters tools/run/shared)
WRAPPER := $(BUILD)/lib/ksymres/wrapper
BUILD_PACKAGES += libfuse3-dev

all: $(BUILD)/lib/ksymres/hooks.so $(BUILD)/lib/ksymres/adapters.so $(WRAPPER)

$(WRAPPER): $(call units,tools/run/wrapper) $(LAUNCHER_OBJECTS) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ALL_LDFLAGS) -o $@

$(HOOK_OBJECTS): ALL_CXXFLAGS += -fno-exceptions -fvisibility=hidden -fvisibility-inlines-hidden

$(BUILD)/lib/ksymres/hooks.so: $(HOOK_OBJECTS)
	$(call step,LINK) $(CXX) -shared $^ $(ALL_LDFLAGS) -Wl,--exclude-libs,ALL -o $@

$(BUILD)/lib/ksymres/adapters.so: $(ADAPTER_OBJECTS) $(STATIC_LIB) tools/run/adapters/exports.map
	$(call step,LINK) $(CXX) -shared -Wl,--version-script,$(filter %.map,$^) $(filter-out %.map,$^) \
		$(ALL_LDFLAGS) -o $@
