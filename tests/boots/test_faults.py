# SPDX-License-Identifier: MIT
"""Real warnings and oopses from each architecture decode here to the lines that raised them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parent / "selftests/fixture"
# x86 marks with "?" the words on the stack that it cannot vouch for.
FIXTURE_FRAME = re.compile(r"(?<!\? )\b(fixture_\w+)(?:\.cold)?\+0x")
PLACE = re.compile(r"(\w+) at \S*?([\w.]+):(\d+)")


def place(function, file, text):
    number, = (number for number, line in enumerate((SOURCES / file).read_text().splitlines(), 1)
               if text in line)
    return function, file, str(number)


WARNING = {
    "fixture_warn": [place("fixture_warn_inner", "symbols.c", "WARN("),
                     place("fixture_warn_outer", "symbols.c", "fixture_warn_inner(value"),
                     place("fixture_warn", "symbols.c", "fixture_warn_outer(value")],
    "fixture_write": [place("fixture_write", "fault.c", "/* calls the warning */")],
}
OOPS = {
    "fixture_dereference": [place("fixture_read_member", "fault.c", "/* faults */"),
                            place("fixture_dereference", "fault.c", "/* inlines the fault */")],
    "fixture_write": [place("fixture_write", "fault.c", "/* calls the fault */")],
}


@dataclass
class Boot:
    kernel: str
    folder: Path

    def report(self, source, start):
        log = (self.folder / source).read_bytes().decode()
        return re.search(f"^[^\n]*{start}.*?end trace[^\n]*\n", log, re.DOTALL | re.MULTILINE)[0]


@pytest.fixture(scope="module", params=["6.1", "i386", "arm64", "armhf", "s390x"])
def boot(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    script = """
        cd "$0" && cp "$KSYMRES_FIXTURE_KO" . && insmod ksymres_fixture.ko || exit
        for fault in warn null; do (echo $fault >/dev/ksymres_fixture); done
        dmesg >dmesg"""
    subprocess.run([HERE.parent / "vm/run", "--kernel", request.param, "--no-module",
                    "--memory", "512", "--allow-fixture-warning", "--allow-fixture-oops",
                    "--writable", folder, "--console", folder / "console",
                    "--", "sh", "-c", script, folder], check=True)
    return Boot(request.param, folder)


def check_lines(ksymres, boot, report, expected):
    """Each of the fixture's frames must be followed by its own lines, and by no others."""
    output = ksymres("decode", "--debug-dir", boot.folder, stdin=report.encode(), status=None)
    decoded = output.stdout.decode().splitlines()
    original = report.splitlines()
    assert [line for line in decoded if line in original] == original

    added = []
    for line in decoded:
        if line in original:
            added.append((line, []))
        else:
            added[-1][1].extend(PLACE.findall(line))
    frames = [(line, found[1], places) for line, places in added
              if (found := FIXTURE_FRAME.search(line))]
    assert frames, report
    assert frames == [(line, name, expected[name]) for line, name, _ in frames]
    return {name for _, name, _ in frames}


@pytest.mark.parametrize("source", ["console", "dmesg"])
def test_a_warning(ksymres, boot, source):
    report = boot.report(source, "cut here")
    assert check_lines(ksymres, boot, report, WARNING) == set(WARNING)


@pytest.mark.parametrize("source", ["console", "dmesg"])
def test_a_null_dereference(ksymres, boot, source):
    if boot.kernel == "s390x":
        pytest.skip("s390 has readable memory at address 0")
    report = boot.report(source, "the oops that was asked for")
    assert "fixture_dereference" in check_lines(ksymres, boot, report, OOPS)
