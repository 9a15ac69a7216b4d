# SPDX-License-Identifier: MIT

# For U-Boot's FIT images.
BUILD_PACKAGES += libfdt-dev
TEST_PACKAGES += u-boot-tools device-tree-compiler
