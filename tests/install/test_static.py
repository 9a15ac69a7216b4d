# SPDX-License-Identifier: MIT
"""The tool from `make static`, and a C program that is linked statically."""

import gzip
import shutil
import subprocess

import pytest

from shell import BUILD, CHECKOUT, run

TOOL = CHECKOUT / BUILD / "static/ksymres"
SYMBOLS = CHECKOUT / "tests/data/kallsyms.txt"


def test_the_tool_runs_in_an_empty_root(tmp_path):
    if subprocess.run(["unshare", "--root=/", "true"]).returncode != 0:
        pytest.skip("may not change the root folder")
    shutil.copy(TOOL, tmp_path)
    shutil.copy(SYMBOLS, tmp_path)
    assert run("unshare", f"--root={tmp_path}", "/ksymres", "--kallsyms", "/kallsyms.txt",
               "0xffffffff81000117") == "vfs_read+0x17/0x90\n"


def test_a_feature_that_needs_a_library_says_so(tmp_path):
    packed = tmp_path / "kallsyms.gz"
    packed.write_bytes(gzip.compress(SYMBOLS.read_bytes()))
    result = subprocess.run([TOOL, "--kallsyms", packed, "0xffffffff81000117"], text=True,
                            capture_output=True)
    assert result.returncode > 1 and result.stdout == ""
    assert "libz.so.1, which a statically linked program cannot load" in result.stderr


def test_a_boot_image_is_not_blamed_for_a_missing_library(tmp_path):
    image = tmp_path / "vmlinuz"
    image.write_bytes(gzip.compress(bytes(56) + b"ARM\x64" + bytes(4096)))
    result = subprocess.run([TOOL, "decode", "--vmlinux", image], input="", text=True,
                            capture_output=True)
    assert result.returncode == 3 and "libz.so.1" in result.stderr


def test_a_static_c_program_names_an_address(tmp_path, kernel_addresses):
    run("cc", "-static", "-Ilib/include", "docs/examples/print_stack.c", BUILD / "lib/libksymres.a",
        "-lstdc++", "-lm", "-o", tmp_path / "example")
    address = run("sed", "-n", "s/ T vfs_read$//p", "/proc/kallsyms").strip()
    assert run(tmp_path / "example", address).startswith("#0 vfs_read+0x0/")
