# SPDX-License-Identifier: MIT

LIB_SOURCES := $(sort $(wildcard lib/*/*.cpp lib/*/*/*.cpp))
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
STATIC_LIB := $(BUILD)/lib/libksymres.a
SHARED_LIB := $(BUILD)/lib/libksymres.so

# For whatever links the library statically.
PRIVATE_INCLUDES := -Ilib -isystem /usr/include/libnl3
$(LIB_OBJECTS): INCLUDES += $(PRIVATE_INCLUDES)

all: $(STATIC_LIB) $(SHARED_LIB)

$(STATIC_LIB): $(LIB_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(SHARED_LIB).$(VERSION): $(LIB_OBJECTS) lib/libksymres.map
	$(call step,LINK) $(CXX) -shared -Wl,-soname,libksymres.so.$(SOVERSION) \
		-Wl,--version-script,lib/libksymres.map $(LIB_OBJECTS) $(ALL_LDFLAGS) -o $@

$(SHARED_LIB): $(SHARED_LIB).$(VERSION)
	@ln -sf $(<F) $@.$(SOVERSION) && ln -sf $(@F).$(SOVERSION) $@
