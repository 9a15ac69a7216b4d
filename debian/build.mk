# SPDX-License-Identifier: MIT

DEB_PACKAGES := build-essential debhelper dh-dkms dh-python
DEB_BUILD := $(BUILD)/deb
DEB_SOURCES := Makefile dkms.conf $(wildcard *.md) LICENSES bindings debian docs kmod lib packaging tests tools uapi

# dpkg-buildpackage writes all over its tree and above it, so it gets a copy.
.PHONY: deb
deb: ## install what is missing, then build the Debian packages into build/deb
	@tools/scripts/need-packages $(BUILD_PACKAGES) $(DEB_PACKAGES)
	@rm -rf $(DEB_BUILD) && mkdir -p $(DEB_BUILD)/source && cp -a $(DEB_SOURCES) $(DEB_BUILD)/source
	@sed -i '1s/(.*)/($(VERSION))/' $(DEB_BUILD)/source/debian/changelog
	@cd $(DEB_BUILD)/source && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --build=binary --no-sign
	@rm -rf $(DEB_BUILD)/source
	@ls $(DEB_BUILD)/*.deb
