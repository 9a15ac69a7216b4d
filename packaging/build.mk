# SPDX-License-Identifier: MIT

STATIC_TOOL := $(BUILD)/static/ksymres

.PHONY: static rpm
static: ## install what is missing, then build build/static/ksymres, which needs no other file
	@tools/scripts/need-packages $(BUILD_PACKAGES)
	@$(MAKE) $(STATIC_TOOL)

# STATIC_RUNTIME would turn dynamic linking back on for the C library. glibc warns of dlopen() here,
# which the tool never calls when it is linked like this.
$(STATIC_TOOL): $(TOOL_OBJECTS) $(ENGINES) $(STATIC_LIB)
	$(call step,LINK) $(CXX) -static-pie -s $^ $(ENGINE_LIBS) -Wl,--gc-sections $(LDFLAGS) -o $@

RPM_BUILD := $(abspath $(BUILD))/rpm
RPM_SOURCES := Makefile dkms.conf $(wildcard *.md) LICENSES bindings docs kmod lib packaging tests tools uapi

# Debian has an empty RPM database, in which no build dependency would be found. Its rpm also strips
# no symbols, makes libraries non-executable, and runs a script with dash that needs bash.
RPM_DEBIAN_FLAGS := --nodeps --define 'build_ldflags -s' --undefine __brp_elfperms \
	--define '__brp_compress bash %{_rpmconfigdir}/brp-compress %{_prefix}'

rpm: ## install what is missing, then build the RPM packages into build/rpm
	@tools/scripts/need-packages $(BUILD_PACKAGES) rpm
	@rm -rf $(RPM_BUILD) && mkdir -p $(RPM_BUILD)/work/SOURCES
	@tar -czf $(RPM_BUILD)/work/SOURCES/ksymres-$(VERSION).tar.gz --owner=0 --group=0 \
		--transform 's|^|ksymres-$(VERSION)/|S' $(RPM_SOURCES)
	@sed 's/^\(Version: *\).*/\1$(VERSION)/' packaging/ksymres.spec >$(RPM_BUILD)/work/ksymres.spec
	@env -u MAKEFLAGS -u MAKELEVEL rpmbuild -ba $(if $(wildcard /etc/debian_version),$(RPM_DEBIAN_FLAGS)) \
		--define '_topdir $(RPM_BUILD)/work' --define '_rpmdir $(RPM_BUILD)' \
		--define '_srcrpmdir $(RPM_BUILD)' --define '_rpmfilename %%{NVRA}.rpm' \
		$(RPM_BUILD)/work/ksymres.spec
	@rm -rf $(RPM_BUILD)/work
	@ls $(RPM_BUILD)/*.rpm

# For tests/install/test_static.py.
test-install: $(STATIC_TOOL)

# Debian's musl has no C++ library, so this takes zig, which Debian 12 lacks. The libraries that are
# loaded at run time give only their headers.
ZIG ?= zig
MUSL_BUILD := $(BUILD)/musl
MUSL_CXX = $(ZIG) c++ -target $(shell uname -m)-linux-musl
MUSL_FLAGS = -w -g0 -fno-sanitize=undefined \
	-idirafter /usr/include -idirafter /usr/include/$(shell $(CC) -print-multiarch) \
	-isystem /usr/src/googletest/googletest/include -isystem /usr/src/googletest/googletest
MUSL_GTEST := $(addprefix $(MUSL_BUILD)/gtest/,gtest-all.o gtest_main.o)
MUSL_FORTIFY := $(MUSL_BUILD)/fortify.o
# These need the hooks, libksymres.so or libdw. Others skip when the tool says what it cannot load.
NOT_FOR_STATIC := not (test_lines or test_run or test_wrap or test_library_doc or cpp_wrapper or \
	an_image_in_boot)

.PHONY: test-musl musl-programs musl-suites
test-musl: ## build the tool and the library statically for musl, and test them [ZIG=path]
	$(call summarized,googletest python3-pytest,musl-suites)

$(MUSL_BUILD)/gtest/%.o: /usr/src/googletest/googletest/src/%.cc
	$(call step,CXX) $(MUSL_CXX) -std=c++20 $(MUSL_FLAGS) -c $< -o $@

$(MUSL_FORTIFY): tests/install/musl/fortify.cpp
	$(call step,CXX) $(MUSL_CXX) -O2 -g0 -c $< -o $@

musl-programs: $(MUSL_GTEST) $(MUSL_FORTIFY)
	@$(MAKE) $(MUSL_BUILD)/bin/ksymres $(MUSL_BUILD)/tests/unit_tests BUILD=$(MUSL_BUILD) \
		CXX='$(MUSL_CXX)' CPPFLAGS='$(MUSL_FLAGS)' STATIC_RUNTIME=-static LDFLAGS= WERROR= \
		ENGINE_LIBS='$(shell $(CC) -print-file-name=libiberty.a) $(MUSL_FORTIFY)' \
		GTEST_LIBS='$(MUSL_GTEST)'

musl-suites: musl-programs
	$(MUSL_BUILD)/tests/unit_tests --gtest_brief=1 --gtest_output=xml:$(RESULTS)/musl-unit.xml
	KSYMRES_STATIC=1 KSYMRES_BUILD=$(abspath $(MUSL_BUILD)) $(PYTEST) tests/cli \
		-k '$(NOT_FOR_STATIC)' --junitxml=$(RESULTS)/musl-cli.xml
