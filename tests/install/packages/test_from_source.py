# SPDX-License-Identifier: MIT
"""A fresh clone, with no package of ours."""

import re

import pytest

from shell import VERSION, kernel_addresses, make, run


def test_clone_runs_by_itself_and_its_install_outlives_it(copy_root):
    root = copy_root("clone")
    root.run("apt-get update -qq")
    root.install("make git")
    root.run("rm -r /var/lib/apt/lists/*")
    root.clone("/root/clone")
    assert re.search(r"^vfs_read\+0x\w+/0x\w+$", root.run("cd /root/clone; make run"), re.MULTILINE)
    assert list(root.path.glob("usr/src/linux*")) == [], "it needs no kernel headers"

    root.run("make -C /root/clone install PREFIX=/opt/fresh LIBDIR=/opt/fresh/lib/deep")
    root.run("rm -r /root/clone")
    address = kernel_addresses()["vfs_read"]
    assert root.run(f"/opt/fresh/bin/ksymres --format ps {address:#x}") == "vfs_read\n"


def test_clang_builds_without_warnings(tmp_path):
    make(f"BUILD={tmp_path}", "CC=clang", "CXX=clang++", "WERROR=1", "KDIR=/nonexistent",
         "CXXFLAGS=-O0")  # which is quicker, and changes none of clang's warnings
    address = kernel_addresses()["vfs_read"]
    assert run(tmp_path / "bin/ksymres", "--format", "ps", hex(address)) == "vfs_read\n"


@pytest.fixture(scope="module")
def added(copy_root, with_kernel):
    root = copy_root("dkms", with_kernel)
    root.clone("/root/clone")
    root.run("dkms add /root/clone; rm -r /root/clone")
    return root


def test_dkms_skips_kernels_that_cannot_work(added, with_kernel):
    skipped = 77
    headers = f"/usr/src/linux-headers-{with_kernel.release}"
    build = f"dkms build ksymres/{VERSION} --kernelsourcedir"
    added.run(f"{build} {headers} -k 5.4.0-1", status=skipped)
    added.run(f"cp -a {headers} /srv/bare; sed -i /CONFIG_KALLSYMS=/d /srv/bare/.config")
    added.run(f"{build} /srv/bare -k {with_kernel.release}", status=skipped)


def test_dkms_serves_a_kernel_that_is_not_running(added, with_kernel):
    kernel = f"-k {with_kernel.release}"
    added.run(f"dkms build ksymres/{VERSION} {kernel}; dkms install ksymres/{VERSION} {kernel}")
    assert added.run(f"modinfo {kernel} --field version ksymres") == f"{VERSION}\n"
    added.run(f"dkms remove ksymres/{VERSION} --all")
    added.run(f"modinfo {kernel} ksymres", status=1)
    assert added.run("dkms status") == ""


def test_installed_kselftests_run_by_themselves(tmp_path):
    headers = run("tests/vm/kernel", "6.1", "headers").strip()
    make("install-selftests", f"PREFIX={tmp_path}", f"KDIR={headers}",
         "CONFIG_DEBUG_INFO_BTF_MODULES=")
    folder = tmp_path / "libexec/ksymres/kselftest"
    output = run("tests/vm/run", "--allow-fixture-warning", "--timeout", "1800", "--", "env",
                 "--ignore-environment", "--chdir=/", "PATH=/usr/sbin:/usr/bin",
                 folder / "run_kselftest.sh")
    listed = (folder / "kselftest-list.txt").read_text().split()
    passed = re.findall(r"^ok \d+ selftests: (\w+): (\w+)$", output, re.MULTILINE)
    assert listed and [":".join(test) for test in passed] == listed, output
    assert "KSYMRES_FIXTURE_KO" not in output, "the installed fixtures were not found"
