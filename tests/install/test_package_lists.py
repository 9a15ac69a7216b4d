# SPDX-License-Identifier: MIT
"""The lists that the packaging keeps by hand agree with the code."""

import re

import pytest

from shell import BUILD, CHECKOUT, make, run


def test_build_depends_are_the_packages_that_make_installs():
    wanted = make("--silent", "--eval", "list: ; @echo $(BUILD_PACKAGES)", "list").split()
    listed = re.findall(r"^ (\S+-dev),$", (CHECKOUT / "debian/control").read_text(), re.MULTILINE)
    assert set(listed) == set(wanted) - {"g++"}


def test_packages_name_every_library_that_is_opened_at_run_time():
    tool = BUILD / "bin/ksymres"
    named = {name.decode() for name in re.findall(rb"(lib[\w-]+\.so\.[\d.]+)(?=\0)",
                                                  tool.read_bytes())}
    linked = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", tool)))
    later = {"libfuse3.so.4"}  # the name in later releases of Debian
    owners = run("dpkg", "--search", *(f"*/{name}" for name in named - linked - later))
    opened = {line.split(":")[0] for line in owners.splitlines()}
    lists = re.findall(r"^DLOPEN_\w+ := (.*)", (CHECKOUT / "debian/rules").read_text(), re.M)
    assert opened == set(", ".join(lists).split(", "))


@pytest.mark.parametrize("release, built", [
    ("4.19.0-27-amd64", False), ("5.4.0-200-generic", False), ("5.9.16", False),
    ("5.10.0-33-amd64", True), ("5.14.0-503.el9.x86_64", True), ("6.1.0-40-arm64", True),
    ("7.3.0", True), ("10.0.1", True)])
def test_dkms_skips_old_kernels(release, built):
    run("bash", "-c", '. ./dkms.conf; [[ $0 =~ $BUILD_EXCLUSIVE_KERNEL ]]', release,
        status=0 if built else 1)
