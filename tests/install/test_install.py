# SPDX-License-Identifier: MIT
"""`make install`, programs built against what it installs, and `make uninstall`."""

import re
import shlex

import pytest

from shell import BUILD, CHECKOUT, VERSION, files_under, kernel_addresses, make, run

EXAMPLES = CHECKOUT / "docs/examples"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def address():
    found = kernel_addresses()
    if not found["vfs_read"]:
        pytest.skip("this user may not see kernel addresses")
    return found


def pkg_config(prefix, *options):
    return shlex.split(run("pkg-config", *options, "libksymres",
                           PKG_CONFIG_LIBDIR=prefix / "lib/pkgconfig"))


def needed(program):
    return re.findall(r"NEEDED +(\S+)", run("objdump", "--private-headers", program))


def check_print_stack(program, address, **variables):
    stack = [address["vfs_read"] + 1, address["schedule"] + 5, 0x1234]
    assert re.fullmatch(r"#0 vfs_read\+0x1/0x\w+\n#1 schedule\+0x5/0x\w+\n#2 0x1234\n",
                        run(program, *map(hex, stack), **variables))


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_c_example_by_pkg_config(prefix, tmp_path, linkage, address):
    flags = pkg_config(prefix, "--cflags", "--libs")
    if linkage == "static":
        flags = ["-l:libksymres.a", "-Wl,--as-needed",
                 *pkg_config(prefix, "--static", "--cflags", "--libs")]
    program = tmp_path / "print_stack"
    run("cc", "-std=c99", *STRICT, EXAMPLES / "print_stack.c", *flags, "-o", program)
    assert ("libksymres.so.1" in needed(program)) == (linkage == "shared")
    check_print_stack(program, address, LD_LIBRARY_PATH=prefix / "lib")


def test_both_examples_by_cmake(prefix, tmp_path, address):
    run("cmake", "-S", EXAMPLES, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CXX_FLAGS={' '.join(STRICT)}")
    run("cmake", "--build", tmp_path)
    assert "libksymres.so.1" not in needed(tmp_path / "print_stack")
    check_print_stack(tmp_path / "print_stack", address)

    samples = [address["schedule"] + 1, 0, 8, *(address["vfs_read"] + n for n in range(3))]
    assert "libksymres.so.1" in needed(tmp_path / "top_functions")
    assert run(tmp_path / "top_functions", stdin="\n".join(map(hex, samples))) == (
        "3 vfs_read\n2 [unknown]\n1 schedule\n")


def test_each_c_header_stands_alone(prefix):
    headers = sorted(path.name for path in prefix.glob("include/ksymres/*.h"))
    assert {"ksymres.h", "lines.h", "ksymres_uapi.h"} <= set(headers)
    for header in headers:
        run("cc", "-std=c99", *STRICT, *pkg_config(prefix, "--cflags"), "-fsyntax-only", "-xc", "-",
            stdin=f"#include <ksymres/{header}>\n")


def test_one_version_everywhere(prefix):
    assert run(prefix / "bin/ksymres", "--version") == f"ksymres {VERSION}\n"
    assert pkg_config(prefix, "--modversion") == [VERSION]
    assert (prefix / "lib/libksymres.so").resolve().name == f"libksymres.so.{VERSION}"


def test_nothing_loads_libstdcxx(prefix):
    for file in (*prefix.glob("bin/*"), prefix / "lib/libksymres.so"):
        assert "libc.so.6" in needed(file) and "libstdc++.so.6" not in needed(file)


def test_staged_layout_and_uninstall(tmp_path):
    stage = tmp_path / "stage"
    layout = [f"DESTDIR={stage}", "PREFIX=/opt/k", "LIBDIR=/opt/k/lib/deep"]
    make("install", "install-dkms", *layout)
    files = files_under(stage)
    assert {f"opt/k/{name}" for name in [
        *(f"bin/{path.name}" for path in (CHECKOUT / BUILD).glob("bin/*")),
        *(f"lib/deep/ksymres/{path.name}" for path in (CHECKOUT / BUILD).glob("lib/ksymres/*")),
        "lib/deep/libksymres.so.1", "lib/deep/libksymres.a",
        "lib/deep/cmake/ksymres/ksymres-config.cmake", "include/ksymres/ksymres.hpp",
        "share/man/man1/ksymres.1", "share/man/man3/ksymres_resolve.3", "share/man/man4/ksymres.4",
        "share/bash-completion/completions/ksymres", "share/zsh/site-functions/_ksymres",
    ]} | {f"usr/src/ksymres-{VERSION}/kmod/Kbuild"} <= files
    assert all((stage / file).exists() for file in files)
    assert [file for file in files if not file.startswith(("opt/k/", "usr/src/"))] == []
    assert run("pkg-config", "--cflags", "--libs", "libksymres",
               PKG_CONFIG_LIBDIR=stage / "opt/k/lib/deep/pkgconfig").split() == [
        "-I/opt/k/include", "-L/opt/k/lib/deep", "-lksymres"]
    assert run(stage / "opt/k/bin/ksymres", "run", "printenv", "LD_PRELOAD") == (
        f"{stage}/opt/k/lib/deep/ksymres/hooks.so\n")

    (stage / "opt/k/bin/stranger").touch()
    make("uninstall", "uninstall-dkms", *layout)
    assert files_under(stage) == {"opt/k/bin/stranger"}
    assert list(stage.rglob("*ksymres*")) == []
