# SPDX-License-Identifier: MIT
"""The tool on a running kernel."""

import json
import subprocess
from pathlib import Path

import pytest


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def schedule():
    return shell("grep -m1 ' T schedule$' /proc/kallsyms").split()[0]


@pytest.fixture(scope="module")
def xfs():
    """The address of a function in xfs, and its offset from the base in /proc/modules."""
    shell("modprobe xfs")
    address = shell("grep -m1 -w 't xfs_file_open' /proc/kallsyms").split()[0]
    return address, int(address, 16) - int(shell("grep '^xfs ' /proc/modules").split()[5], 16)


def traced(ksymres, *arguments):
    result = ksymres(*arguments, prefix=("strace", "-e", "trace=%file"))
    assert "execve" in result.stderr
    return result.stdout, result.stderr


@pytest.mark.parametrize("backend", ["auto", "module", "netlink", "bpf"])
def test_opens_only_what_it_needs(ksymres, schedule, xfs, backend):
    output, calls = traced(ksymres, "--backend", backend, "--module-offset", schedule, xfs[0])
    assert output.startswith("schedule+0x0/0x") and output.endswith(f" [xfs+{xfs[1]:#x}]\n")
    assert "kallsyms" not in calls and "libdw" not in calls
    assert ("libnl" in calls) == (backend == "netlink")


def test_an_ordinary_user_gets_the_cause_and_the_cure(ksymres, schedule):
    result = ksymres(schedule, prefix=("setpriv", "--reuid=65534", "--clear-groups"), status=3)
    assert result.stdout == "" and "CAP_SYSLOG" in result.stderr and "sudo" in result.stderr


def test_modules_agree_with_proc_and_sysfs(ksymres, xfs):
    modules = [json.loads(line) for line in ksymres("modules", "--json").stdout.splitlines()]
    listed = [line.split() for line in Path("/proc/modules").read_text().splitlines()]
    assert [(module["module"], module["regions"][0]["address"]) for module in modules] == \
        [(fields[0], fields[5]) for fields in listed]
    build_id = Path("/sys/module/xfs/notes/.note.gnu.build-id").read_bytes()[16:].hex()
    assert json.loads(ksymres("--json", xfs[0]).stdout)["build_id"] == build_id
    assert f" build_id={build_id}\n" in ksymres("modules").stdout


def test_watch(ksymres):
    with subprocess.Popen([ksymres.path, "modules", "--watch"], stdout=subprocess.PIPE,
                          text=True) as watcher:
        try:
            assert watcher.stdout.readline().startswith("present ")
            events = (line for line in watcher.stdout if not line.startswith("present "))
            shell("insmod $KSYMRES_FIXTURE_OTHER_KO")
            assert next(events).startswith("loaded ksymres_fixture_other text=0x")
            shell("rmmod ksymres_fixture_other")
            assert next(events) == "unloaded ksymres_fixture_other\n"
        finally:
            watcher.kill()


def test_watch_ends_with_the_module(ksymres):
    command = [ksymres.path, "modules", "--watch", "--backend", "kallsyms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as watcher:
        try:
            assert watcher.stdout.readline().startswith("present ")
            shell("rmmod ksymres && insmod $KSYMRES_KO")
            assert watcher.wait(timeout=60) == 3
            assert watcher.stdout.read().endswith("unloaded ksymres\n")
            assert "modprobe ksymres" in watcher.stderr.read()
        finally:
            watcher.kill()


def test_annotate_names_only_this_boots_part_of_a_log(ksymres, schedule):
    banner = f"Linux version {Path('/proc/sys/kernel/osrelease').read_text().strip()} (builder)\n"
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")
    raw, named = f"at {schedule}\n", "at schedule\n"
    start = f"-- Boot {boot_id} --\n{banner}"
    result = ksymres("annotate", "--format", "ps", stdin=banner + raw + start + raw)
    assert result.stdout == banner + raw + start + named
    assert "earlier boot" in result.stderr
    # Every boot of this kernel has the same banner.
    for log in (banner + raw + banner, "microcode: updated\n" + banner):
        result = ksymres("annotate", "--format", "ps", stdin=log + raw)
        assert result.stdout == log + raw and "--guess" in result.stderr
        result = ksymres("annotate", "--guess", "--format", "ps", stdin=log + raw)
        assert result.stdout == log + "at schedule ?\n"
