# SPDX-License-Identifier: MIT
"""Real recordings of code that is gone when they are read. This runs in a guest."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from test_stacks import check_turns

# Each call spends its time below the fixture's ioctl handler.
WORK = """open F, "/dev/ksymres_fixture"; $in = pack "Q*", (0xffffffff81000100) x 1000;
$out = " " x 100000; ioctl F, 0xc020d700, $_ = pack "P P L4", $in, $out, 1000, 83, 100000, 0
for (my @calls = 1..20)"""
PLUG_NUMBERS = itertools.count()


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def start_of(module):
    return next(line.split()[5] for line in shell("cat /proc/modules").splitlines()
                if line.startswith(module + " "))


@pytest.fixture(autouse=True)
def unload_modules():
    yield
    shell("rmmod ksymres_fixture_other ksymres_fixture brd; sleep 1")


@pytest.fixture
def one_place(tmp_path):
    """Fills the holes that only small modules fit, so that any module goes to the same address."""
    small = Path(os.environ["KSYMRES_FIXTURE_OTHER_KO"]).read_bytes()
    shell(f"insmod {os.environ['KSYMRES_FIXTURE_KO']} && sleep 1")
    for number in PLUG_NUMBERS:
        name = f"ksymres_fixture_{number:05}"
        (tmp_path / "plug.ko").write_bytes(small.replace(b"ksymres_fixture_other", name.encode()))
        shell(f"insmod {tmp_path}/plug.ko && sleep 0.5")
        if start_of(name) > start_of("ksymres_fixture"):
            shell(f"rmmod {name} ksymres_fixture && sleep 1")
            return


def test_an_installed_module_that_is_gone_is_named_from_its_file(ksymres, perf):
    shell("modprobe brd")
    perf(*"record -o perf.data --no-bpf-event -N -g -e kmem:mm_page_alloc --".split(),
         *"dd if=/dev/zero of=/dev/ram0 bs=4k count=50 oflag=direct".split())
    then = ksymres("stacks", "perf.data")
    assert "brd_submit_bio [brd]" in then.stdout and "brd" not in then.stderr
    shell("rmmod brd && sleep 1 && modprobe loop")
    now = ksymres("stacks", "perf.data")
    assert "brd_" not in now.stdout and "brd.ko. perf record --buildid-all" in now.stderr
    guessed = ksymres("stacks", "--guess", "perf.data").stdout
    assert "brd_submit_bio [brd] ?" in guessed and guessed.replace(" ?", "") == then.stdout


def test_a_module_whose_place_another_has_taken(ksymres, perf, one_place):
    def folded(*options):
        return ksymres("stacks", "--to", "folded", *options, "perf.data").stdout

    def guessed(*options):
        assert "fixture_ioctl" not in folded(*options)
        return sorted(folded("--guess", *options).replace(" ?", "").splitlines())

    installed = Path(f"/lib/modules/{os.uname().release}")
    shell(f"mount -t tmpfs none {installed}")
    shutil.copy(os.environ["KSYMRES_FIXTURE_KO"], installed)
    shell(f"insmod {installed}/ksymres_fixture.ko")
    start = start_of("ksymres_fixture")
    perf(*"record -o perf.data --no-bpf-event -N -g -F 500 -e cpu-clock".split(),
         "--buildid-all", "--", "perl", "-e", WORK)
    ksymres("snapshot", "-o", "then.ksym")
    then = folded()
    assert ";fixture_ioctl_[k];" in then

    shell(f"rmmod ksymres_fixture && sleep 1 && insmod {os.environ['KSYMRES_FIXTURE_OTHER_KO']}")
    assert start_of("ksymres_fixture_other") == start
    for backend in ("module", "bpf", "kallsyms"):
        assert guessed("--backend", backend) == sorted(then.splitlines())

    (installed / "ksymres_fixture.ko").unlink()
    for backend in ("module", "bpf", "kallsyms"):
        text = folded("--backend", backend)
        assert ";[ksymres_fixture]_[k];" in text and "other_" not in text
    assert folded("--snapshot", "then.ksym") == then

    shell(f"insmod {os.environ['KSYMRES_FIXTURE_KO']}")
    assert start_of("ksymres_fixture") != start and guessed() == sorted(then.splitlines())
    shell(f"umount {installed}")


def test_a_module_with_no_recorded_build_id_is_the_load_that_perf_saw(ksymres, perf, one_place):
    def reload():
        shell(f"rmmod ksymres_fixture; sleep 1; insmod {os.environ['KSYMRES_FIXTURE_KO']}")
        return start_of("ksymres_fixture")

    start = reload()
    perf(*"record -o perf.data --no-bpf-event -B -g -F 500 -e cpu-clock -- perl -e".split(), WORK)
    ksymres("snapshot", "-o", "then.ksym")
    for source in ("--backend=module", "--backend=bpf", "--backend=kallsyms",
                   "--snapshot=then.ksym"):
        result = ksymres("stacks", source, "perf.data")
        assert "fixture_ioctl" in result.stdout and "--guess" not in result.stderr

    # To a process in this time namespace, the machine has been suspended for a day.
    result = ksymres("stacks", "perf.data", prefix="unshare --fork --time --boottime 86400".split())
    assert "fixture_ioctl" not in result.stdout and "the build that perf saw" in result.stderr

    # What was used lately survives the first pass.
    shell("for pass in 1 2 3; do echo 2 >/proc/sys/vm/drop_caches; done")
    result = ksymres("stacks", "perf.data")
    assert "fixture_ioctl" not in result.stdout and "the build that perf saw" in result.stderr

    perf(*"record -o perf.data --no-bpf-event -B -g -F 500 -e cpu-clock -- perl -e".split(), WORK)
    assert reload() == start
    shutil.copy("perf.data", "copy.data")
    for name in ("perf.data", "copy.data"):
        result = ksymres("stacks", name)
        assert "fixture_ioctl" not in result.stdout
        assert "lack the module ksymres_fixture" in result.stderr


def test_only_kaslr_shows_that_a_recording_is_of_this_boot(ksymres, perf):
    shell(f"insmod {os.environ['KSYMRES_FIXTURE_KO']}")
    perf(*"record -o perf.data --no-bpf-event -B -g -F 500 -e cpu-clock -- perl -e".split(), WORK)
    result = ksymres("stacks", "perf.data")
    assert ("fixture_ioctl" in result.stdout) == ("nokaslr" not in shell("cat /proc/cmdline"))
    assert "fixture_ioctl" in ksymres("stacks", "--guess", "perf.data").stdout


def test_a_module_replaced_while_perf_runs_gives_no_name_to_the_next(ksymres, perf, one_place):
    shell("modprobe brd rd_nr=1")
    start = start_of("brd")
    # udev would look at the new module in sysfs, as ls does.
    perf(*"record -o perf.data --no-bpf-event -B -g -F 500 -e cpu-clock -- sh -c".split(),
         "dd if=/dev/ram0 of=/dev/null bs=4k count=1000 iflag=direct && rmmod brd && sleep 1 && "
         'insmod "$0" && ls /sys/module/ksymres_fixture && perl -e "$1"',
         os.environ["KSYMRES_FIXTURE_KO"], WORK)
    assert start_of("ksymres_fixture") == start
    assert "brd_" not in ksymres("stacks", "perf.data").stdout
    result = ksymres("stacks", "--to", "folded", "--guess", "perf.data")
    assert re.search(r"^dd;.*;brd_submit_bio \?_", result.stdout, re.M)
    assert re.search(r"^perl;.*;__x64_sys_ioctl_\[k\];\[unknown\]", result.stdout, re.M)
    assert not re.search(r"^perl;.*brd", result.stdout, re.M)
    assert "took the place" in result.stderr


def test_bpf_programs_take_200_turns(ksymres, perf):
    check_turns(ksymres, perf, 200, 5000)


def test_the_tracepoint_module_free_tells_when_a_module_left(ksymres, perf):
    reload = f"rmmod ksymres_fixture; sleep 1; insmod {os.environ['KSYMRES_FIXTURE_KO']}"
    shell(reload)
    perf(*"record -o perf.data --no-bpf-event -N -g -F 500 -e cpu-clock -e module:module_free"
         .split(), "--buildid-all", "--", "sh", "-c", f'perl -e "$0"; {reload}; perl -e "$0"',
         WORK)
    text = ksymres("stacks", "--to", "folded", "perf.data").stdout
    # The recording does not say where it went the second time.
    assert ";__x64_sys_ioctl_[k];fixture_ioctl_[k];" in text
    assert ";__x64_sys_ioctl_[k];[unknown]_[k];" in text


def test_the_real_bpftrace(ksymres):
    text = shell("bpftrace -e 'kprobe:do_nanosleep /comm == \"sleep\"/ { "
                 "@a[comm, ustack(1), kstack] = count(); @b[kstack(perf)] = sum(5); "
                 "}' -c '/bin/sleep 0.1'")

    def folded(name):
        return ksymres("stacks", "--to", "folded", "--event", name, stdin=text).stdout

    calls = r"entry_SYSCALL_64_after_hwframe_\[k\];(\w+_\[k\];)+do_nanosleep_\[k\]"
    assert re.fullmatch(rf"sleep;\w+;{calls} 1\n", folded("@a")), text
    assert re.fullmatch(rf"{calls} 5\n", folded("@b")), text
