# SPDX-License-Identifier: MIT
"""Runs the examples in the README. Numbers differ between boots, so only their shape must match."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_kernel

BLOCKS = re.findall(r"^```console\n(.*?)^```", Path("README.md").read_text(), re.M | re.S)
EXAMPLES = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(BLOCKS), re.M)


def shape(text):
    return re.sub(r"\b(0x[0-9a-f]+|[0-9a-f]{16,}|\d+)\b", "N", text)


def test_there_are_examples():
    assert len(EXAMPLES) == "".join(BLOCKS).count("$ ") >= 4


@pytest.mark.parametrize("command, shown", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(ksymres, tmp_path_factory, monkeypatch, command, shown):
    monkeypatch.setenv("KSYMRES_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "readme"))
    monkeypatch.setenv("PATH", f"{Path(ksymres.path).parent}:{os.environ['PATH']}")
    subprocess.run(["modprobe", "xfs"], check=True)
    # Each address typed stands for the symbol that the output shows in its place.
    symbols = iter(re.findall(r"(\w+)\+(0x[0-9a-f]+)/", shown))

    def in_this_boot(_):
        name, offset = next(symbols)
        return f"{int(ksymres('lookup', name).stdout.split()[0], 16) + int(offset, 16):x}"

    command = re.sub(r"ffff[0-9a-f]{12}", in_this_boot, command).replace("sudo ", "")
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert shape(result.stdout) == shape(shown), result.stderr
