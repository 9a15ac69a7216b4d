# SPDX-License-Identifier: MIT
"""Debian's own vmlinux and System.map against the kernel that was built with them."""

import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def kernel(request, boot):
    debug = subprocess.check_output(["tests/vm/kernel", request.param, "dbg"], text=True).strip()
    return boot(request.param, request.param), Path(debug) / "usr/lib/debug/boot"


@pytest.mark.parametrize("option, pattern", [("--vmlinux", "vmlinux-*"),
                                             ("--kallsyms", "System.map-*")])
def test_the_slide_gives_the_guests_core_answers(ksymres, kernel, option, pattern):
    recorded, debug = kernel
    [file] = debug.glob(pattern)
    running, linked = (int(ksymres("lookup", *source, "_stext").stdout.split()[0], 16)
                       for source in (("--snapshot", recorded / "snapshot"), (option, file)))
    ours = ksymres(option, file, "--slide", hex(running - linked),
                   stdin=(recorded / "addresses").read_text(), status=1).stdout.splitlines()
    theirs = (recorded / "answers").read_text().splitlines()
    assert len(ours) == len(theirs) > 100_000
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1] and "[" not in pair[1]] == []
