# SPDX-License-Identifier: MIT

# Only the tools use these. Keeping them out of libksymres keeps libiberty's licence out of it too.
ENGINE_OBJECTS := $(call units,lib/print lib/profile lib/oops/boot lib/oops/decode lib/oops/report)
LIB_OBJECTS := $(filter-out $(ENGINE_OBJECTS),$(call units,$(wildcard lib/*)))
ENGINES := $(BUILD)/obj/libengines.a
STATIC_LIB := $(BUILD)/lib/libksymres.a
SHARED_LIB := $(BUILD)/lib/libksymres.so

# For whatever links the library statically.
PRIVATE_INCLUDES := -Ilib -isystem /usr/include/libnl3
$(BUILD)/obj/lib/%.o: INCLUDES += $(PRIVATE_INCLUDES)

all: $(STATIC_LIB) $(SHARED_LIB)

# Its Rust demangler. Debian has it as an archive only, so nothing else takes anything from it.
BUILD_PACKAGES += libiberty-dev
ENGINE_LIBS := -liberty
# For the JSON records that `ksymres decode` reads.
BUILD_PACKAGES += nlohmann-json3-dev

$(ENGINES): $(ENGINE_OBJECTS)
$(STATIC_LIB): $(LIB_OBJECTS)
$(ENGINES) $(STATIC_LIB):
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(SHARED_LIB).$(VERSION): $(LIB_OBJECTS) lib/libksymres.map
	$(call step,LINK) $(CXX) -shared -Wl,-soname,libksymres.so.$(SOVERSION) \
		-Wl,--version-script,lib/libksymres.map $(LIB_OBJECTS) $(ALL_LDFLAGS) -o $@

$(SHARED_LIB): $(SHARED_LIB).$(VERSION)
	@ln -sf $(<F) $@.$(SOVERSION) && ln -sf $(@F).$(SOVERSION) $@
