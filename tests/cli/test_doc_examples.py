# SPDX-License-Identifier: MIT
"""Runs each example in docs/ that reads the sample of symbols, and compares what it prints."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BLOCKS = [block for page in sorted(Path("docs").glob("*.md"))
          for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.M | re.S)]
EXAMPLES = [example for block in BLOCKS if "tests/data/" in block
            for example in re.findall(r"^\$ ((?:.*\|\n)*.*)\n((?:[^$].*\n)*)", block, re.M)]


def test_there_are_examples():
    assert len(EXAMPLES) >= 4


@pytest.mark.parametrize("command, shown", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(ksymres, monkeypatch, command, shown):
    monkeypatch.setenv("PATH", f"{Path(ksymres.path).parent}:{os.environ['PATH']}")
    lines = shown.splitlines(keepends=True)
    typed, printed = (lines[::2], lines[1::2]) if "--coprocess" in command else ([], lines)
    result = subprocess.run(command, shell=True, text=True, input="".join(typed),
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.stdout == "".join(printed)
