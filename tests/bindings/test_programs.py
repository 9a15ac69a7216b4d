# SPDX-License-Identifier: MIT
"""Runs the tests that are written in Rust and Go, and the three example tracers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON_EXAMPLE = Path("bindings/python/examples/top.py").resolve()
GO_TESTS = [name for path in sorted(Path("bindings/go").glob("*_test.go"))
            for name in re.findall(r"^func (Test\w+)", path.read_text(), re.M)]


@pytest.fixture(autouse=True)
def environment(build, monkeypatch):
    monkeypatch.setenv("PATH", f"{build}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{build}/lib/python3/packages")


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("part", ["--test api", "--doc"])
def test_rust(tiny, monkeypatch, part):
    monkeypatch.setenv("KSYMRES_TINY_KERNEL", str(tiny.folder))
    output = output_of(f"{os.environ['KSYMRES_CARGO']} test --features system {part}", shell=True)
    assert re.search(r"result: ok\. [1-9]", output)


@pytest.mark.parametrize("name", GO_TESTS)
def test_go(build, name):
    output = output_of(build / "bindings/go/tests", "-test.v", "-test.run", f"^{name}$",
                       "-test.timeout=2m", cwd="bindings/go")
    if f"--- SKIP: {name} " in output:
        pytest.skip(output)
    assert f"--- PASS: {name} " in output


@pytest.mark.parametrize("language", ["python", "rust", "go"])
def test_example(build, perf, check_top, busy_kernel, language):
    check_top(output_of(*{
        "python": [sys.executable, "-B", PYTHON_EXAMPLE],
        "rust": [build / "bindings/rust/debug/examples/top"],
        "go": [build / "bindings/go/top"]}[language]))
