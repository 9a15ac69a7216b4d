# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
ZSH_COMPLETIONS ?= $(DATADIR)/zsh/site-functions
# DKMS looks here whatever the prefix is.
DKMS_SOURCE = /usr/src/ksymres-$(VERSION)

# $(call path_between,FROM,TO)
path_between = $(shell realpath --canonicalize-missing --no-symlinks --relative-to='$(1)' '$(2)')

# It has no #! line for the linter to find.
SHELL_SCRIPTS += tools/completions/bash/ksymres

# ---- The tool, for this LIBDIR ----

# `ksymres run` finds LIBDIR/ksymres from its own path. Another layout than the build folder's
# gets a tool of its own, so that installing never changes build/bin/ksymres.
LIBDIR_FROM_BINDIR := $(call path_between,$(BINDIR),$(LIBDIR))
ifeq ($(LIBDIR_FROM_BINDIR),../lib)
INSTALLED_TOOL := $(TOOL)
else
RELOCATED := $(BUILD)/obj/relocated/$(firstword $(shell echo '$(LIBDIR_FROM_BINDIR)' | cksum))
INSTALLED_TOOL := $(RELOCATED)/ksymres

$(RELOCATED)/launcher.o: $(BUILD)/obj/tools/run/launcher.unit.cpp $(TOOL)
	$(call step,CXX) $(CXX) $(ALL_CXXFLAGS) $(PRIVATE_INCLUDES) -Itools -I. \
		-DKSYMRES_LIBDIR_FROM_BINDIR='"$(LIBDIR_FROM_BINDIR)"' -c $< -o $@

$(INSTALLED_TOOL): $(RELOCATED)/launcher.o $(filter-out %/launcher.unit.o,$(TOOL_OBJECTS)) \
		$(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) $^ $(ENGINE_LIBS) $(ALL_LDFLAGS) -o $@

all: $(INSTALLED_TOOL)
endif

# ---- What goes where ----

PUBLIC_HEADERS := $(wildcard lib/include/ksymres/*) uapi/ksymres_uapi.h
API_FUNCTIONS = $(shell grep -hoP '^[a-z].*?\b\Kksymres_\w+(?=\x28)' lib/include/ksymres/*.h)

# $(call installed_files,ACTION) is the one list behind both install and uninstall. A file is
# copied with a mode, filled in from a template, or linked.
define installed_files
$(call $(1)_copies,$(BINDIR),755,$(INSTALLED_TOOL) $(ADDR2LINE))
$(call $(1)_copies,$(LIBDIR),644,$(SHARED_LIB).$(VERSION) $(STATIC_LIB))
$(call $(1)_links,$(LIBDIR),libksymres.so.$(VERSION),libksymres.so.$(SOVERSION))
$(call $(1)_links,$(LIBDIR),libksymres.so.$(SOVERSION),libksymres.so)
$(call $(1)_filled,$(LIBDIR)/pkgconfig,lib/libksymres.pc.in)
$(call $(1)_filled,$(LIBDIR)/cmake/ksymres,lib/ksymres-config.cmake.in)
$(call $(1)_filled,$(LIBDIR)/cmake/ksymres,lib/ksymres-config-version.cmake.in)
$(call $(1)_copies,$(INCLUDEDIR)/ksymres,644,$(PUBLIC_HEADERS))
$(call $(1)_copies,$(DATADIR)/man/man1,644,$(wildcard docs/man/*.1))
$(call $(1)_copies,$(DATADIR)/man/man3,644,docs/man/libksymres.3)
$(call $(1)_links,$(DATADIR)/man/man3,libksymres.3,$(API_FUNCTIONS:%=%.3))
$(call $(1)_copies,$(DATADIR)/man/man4,644,docs/man/ksymres.4)
$(call $(1)_copies,$(DATADIR)/bash-completion/completions,644,tools/completions/bash/ksymres)
$(call $(1)_copies,$(ZSH_COMPLETIONS),644,tools/completions/zsh/_ksymres)
endef

install_copies = install -D -m $(2) -t '$(DESTDIR)$(1)' $(3)
install_links = for name in $(3); do ln -sf $(2) '$(DESTDIR)$(1)'/$$name || exit; done
install_filled = $(fill) $(2) | install -D -m 644 /dev/stdin '$(DESTDIR)$(1)/$(notdir $(2:.in=))'
fill = sed -e 's|@VERSION@|$(VERSION)|; s|@SOVERSION@|$(SOVERSION)|; s|@PREFIX@|$(PREFIX)|' \
	-e 's|@LIBDIR@|$(call under_prefix,$(LIBDIR))|; s|@INCLUDEDIR@|$(call under_prefix,$(INCLUDEDIR))|' \
	-e 's|@INCLUDEDIR_FROM_LIBDIR@|$(call path_between,$(LIBDIR),$(INCLUDEDIR))|'
under_prefix = $(patsubst $(PREFIX)/%,$${prefix}/%,$(1))

uninstall_copies = rm -f $(foreach file,$(notdir $(3)),'$(DESTDIR)$(1)/$(file)')
uninstall_links = $(uninstall_copies)
uninstall_filled = $(call uninstall_copies,$(1),,$(2:.in=))

# The loader finds a library in /usr/local/lib only through its cache.
refresh_loader_cache = $(if $(DESTDIR),,@PATH=$$PATH:/sbin; \
	if [ -w /etc ] && ldconfig -NXv 2>/dev/null | grep -q '^$(LIBDIR):'; then ldconfig; fi)

.PHONY: install uninstall install-dkms uninstall-dkms
install: all ## install the tools, the library and their manuals [DESTDIR= PREFIX= LIBDIR=]
	@echo 'Installing into $(DESTDIR)$(PREFIX)' >&2
	@$(call installed_files,install)
	@$(call install_copies,$(LIBDIR)/ksymres,644,$(BUILD)/lib/ksymres/*.so)
	@$(call install_copies,$(LIBDIR)/ksymres,755,$(WRAPPER))
	$(refresh_loader_cache)

uninstall: ## remove what install and install-selftests put there [DESTDIR= PREFIX= LIBDIR=]
	@if [ -e '$(DESTDIR)$(BINDIR)/ksymres' ]; then echo 'Removing from $(DESTDIR)$(PREFIX)'; else \
		echo 'There is no $(DESTDIR)$(BINDIR)/ksymres; give the PREFIX that it was installed with'; fi >&2
	@[ ! -x '$(DESTDIR)$(LIBDIR)/ksymres/wrapper' ] || $(if $(DESTDIR),true,'$(BINDIR)/ksymres' wrap --undo)
	@$(call installed_files,uninstall)
	@rm -rf '$(DESTDIR)$(LIBDIR)'/ksymres/*.so '$(DESTDIR)$(LIBDIR)/ksymres/wrapper' '$(SELFTEST_DIR)'
	@for parent in '$(LIBDIR)' '$(LIBDIR)/cmake' '$(INCLUDEDIR)' '$(PREFIX)/libexec'; do \
		rmdir "$(DESTDIR)$$parent/ksymres" 2>/dev/null || true; done
	$(refresh_loader_cache)

# `dkms add` of the checkout itself works too, but copies all of it, build folder included.
install-dkms: ## put the module's source where DKMS finds it [DESTDIR=]
	@$(call install_copies,$(DKMS_SOURCE),644,dkms.conf)
	@$(call install_copies,$(DKMS_SOURCE)/uapi,644,uapi/ksymres_uapi.h)
	@$(call install_copies,$(DKMS_SOURCE)/kmod,644,$(call kbuild_sources,kmod))
	@$(if $(DESTDIR),,echo 'To build and install the module, run: sudo dkms install ksymres/$(VERSION)')

uninstall-dkms: ## remove the module from DKMS, and its source [DESTDIR=]
	$(if $(DESTDIR),,[ ! -d /var/lib/dkms/ksymres/$(VERSION) ] || dkms remove --all ksymres/$(VERSION))
	rm -rf '$(DESTDIR)$(DKMS_SOURCE)'
	@$(if $(DESTDIR),,[ ! -d /sys/module/ksymres ] || echo 'It is still loaded; run: sudo rmmod ksymres')
