# SPDX-License-Identifier: MIT
"""Runs the recipes of docs/ as they are written, in a guest. test_embedded.py has containers."""

import os
import re
import shutil
from pathlib import Path

import pytest
from loaded_code import shell

DOCS = Path("docs").resolve()


def commands_under(page, heading):
    section = re.split(r"^#+ ", (DOCS / page).read_text().split(f"# {heading}\n")[1], 1, re.M)[0]
    blocks = re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)
    return "".join(blocks).replace("sudo ", "").splitlines()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_make_bpftrace_and_perf_start_faster_for_good():
    alone = shell("bpftrace -l 'kprobe:tcp_*'").stdout
    wrap, trace = commands_under("tracers.md", "Make bpftrace and perf start faster for good")
    shell(wrap)
    assert shell(trace).stdout == alone and "kprobe:tcp_sendmsg" in alone
    assert list(Path("/run/ksymres").glob("available_filter_functions*"))
    shell("ksymres wrap --undo")
    assert [shutil.which(tool) for tool in ("bpftrace", "perf")] == [
        "/usr/bin/bpftrace", "/usr/bin/perf"]


def test_which_probe_do_i_attach():
    failing, mended = commands_under("tracers.md", "Which probe do I attach?")
    assert shell(failing, status=None).returncode != 0
    assert re.search(r"^@: [1-9]", shell(mended).stdout, re.M)


def test_a_probe_on_each_namesake():
    [command] = re.findall(r"^sudo ksymres probes c_start.*\n.*",
                           (DOCS / "probes.md").read_text(), re.M)
    shell(command.replace("sudo ", ""))
    written = shell("ksymres probes c_start").stdout.splitlines()
    events = Path("/sys/kernel/tracing/kprobe_events")
    assert len(events.read_text().splitlines()) == len(written) > 1
    events.write_text("")


@pytest.mark.parametrize("page, heading, expected", [
    ("tracers.md", "perf report and perf script", "do_syscall_64"),
    ("tracers.md", "trace-cmd", "hrtimer_start"),
    ("profiles.md", "Profiles", "do_syscall_64")])
def test_recordings(page, heading, expected):
    shell("perf record -g -o perf.data -- dd if=/dev/zero of=/dev/null count=20000")
    # perf record would write its recording to a pipe.
    for command in commands_under(page, heading):
        shell(f"{{ {command}\n}} >>output")
    assert expected in Path("output").read_text()


# This comes last, since an oops switches tracing off.
def test_my_own_module_oopsed():
    shutil.copy(os.environ["KSYMRES_FIXTURE_KO"], ".")
    shell("insmod ksymres_fixture.ko; (echo null >/dev/ksymres_fixture); dmesg >oops.txt")
    for command in commands_under("triage.md", "My own module oopsed"):
        report = shell(command.replace("zed.ko", "ksymres_fixture.ko")).stdout
        assert re.search(r"cause: a bad access in fixture_dereference.* at \S*fault.c:\d+", report)
