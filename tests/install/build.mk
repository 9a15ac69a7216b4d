# SPDX-License-Identifier: MIT

TEST_PACKAGES += pkgconf cmake zsh mandoc
TEST_SUITES += test-install

.PHONY: test-install test-packages package-suites
test-install: all ## install into a scratch folder, and use what is there
	$(PYTEST) tests/install --ignore tests/install/packages --junitxml=$(RESULTS)/install.xml

test-packages: ## as root: try the packages, DKMS and a fresh clone in clean Debian roots
	$(call summarized,python3-pytest mmdebstrap lintian rpmlint git clang,package-suites)

package-suites: deb rpm selftests
	PYTHONPATH=tests/install $(PYTEST) tests/install/packages --basetemp=$(BUILD)/roots \
		--junitxml=$(RESULTS)/packages.xml
