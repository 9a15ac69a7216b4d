# SPDX-License-Identifier: MIT
"""The files that `ksymres run` serves, preloaded and mounted, beside the real ones.

Only `make test-tracers` runs the functions named slow_test_*.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest
from loaded_code import background, bpf_program, module, shell

TRACEFS = Path("/sys/kernel/tracing")
KALLSYMS = Path("/proc/kallsyms")
FUNCTIONS = TRACEFS / "available_filter_functions"
FILES = [path for path in (KALLSYMS, FUNCTIONS, Path(f"{FUNCTIONS}_addrs")) if path.exists()]
CACHE = Path("/run/ksymres")
STATIC = f"{os.environ['KSYMRES_BUILD']}/tests/static_reader"
BUSYBOX = "/run/vm/busybox"  # static too
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"

one_kernel = pytest.mark.one_kernel
both_ways = pytest.mark.parametrize("reader", ["cat", STATIC], ids=["preloaded", "mounted"])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def save_real(path):
    """The kernel goes on listing a BPF program for a moment after it is closed."""
    eventually(lambda: shell(f"cat {path} >real; tail real").stdout.count("_ksymres\t") == 0)


def check(*paths, readers=("cat", STATIC), prefix="", options="", report="1 served\n"):
    for path in paths:
        save_real(path)
        for reader in readers:
            errors = shell(f"{prefix} ksymres run --stats {options} {reader} {path} >copy").stderr
            assert report in errors
            shell("cmp real copy")


@contextmanager
def setting(path, value):
    before = Path(path).read_text()
    Path(path).write_text(value)
    try:
        yield
    finally:
        Path(path).write_text(before)


@contextmanager
def probes():
    """They make an ftrace trampoline, and a page for each kind of kprobe."""
    shell(f"echo p:entry vfs_write >{TRACEFS}/kprobe_events")
    for offset in range(5, 20):
        if shell(f"echo p:body vfs_read+{offset} >>{TRACEFS}/kprobe_events",
                 status=None).returncode == 0:
            break
    try:
        with setting(TRACEFS / "events/kprobes/enable", "1"):
            yield
    finally:
        (TRACEFS / "kprobe_events").write_text("")


def test_equal_at_rest_and_as_code_comes_and_goes():
    shutil.rmtree(CACHE, ignore_errors=True)
    check(*FILES)
    with probes():
        # While ftrace is in use, it keeps the names of a module's init functions.
        with module("KSYMRES_FIXTURE_KO"), bpf_program("late"):
            shell("modprobe bridge")
            check(*reversed(FILES), readers=[STATIC])
            tail = Path("real").read_text()[-20000:]
            assert all(line in tail for line in (
                " T br_init\t[bridge]", "_late\t[bpf]", "\t[__builtin__ftrace]",
                "\t[__builtin__kprobes]"))
        shell("modprobe -r bridge")
        with module("KSYMRES_FIXTURE_OTHER_KO"):
            check(*FILES, readers=["cat"])


@one_kernel
def test_without_ebpf_one_real_reading_is_kept_while_it_holds():
    no_ebpf = "setpriv --bounding-set=-bpf,-perfmon,-sys_admin"
    shutil.rmtree(CACHE, ignore_errors=True)
    check(FUNCTIONS, readers=["cat"], prefix=no_ebpf)
    first = (CACHE / FUNCTIONS.name).stat().st_mtime_ns
    shell(f"{no_ebpf} ksymres run cat {FUNCTIONS} | cmp real")
    assert (CACHE / FUNCTIONS.name).stat().st_mtime_ns == first
    with module("KSYMRES_FIXTURE_OTHER_KO"):
        check(FUNCTIONS, readers=["cat"], prefix=no_ebpf)


@one_kernel
def test_without_ebpf_a_reading_of_kallsyms_holds_until_any_code_changes():
    script = ("import os, shutil, sys\n"
              "for line in sys.stdin:\n"
              f"    files = [open('{KALLSYMS}', 'rb') for _ in range(3)]\n"
              "    shutil.copyfileobj(files[-1], open('copy', 'wb', 0))\n"
              "    print(os.fstat(files[-1].fileno()).st_size, flush=True)")
    with background(f"ksymres run --backend kallsyms python3 -Sc {shlex.quote(script)}") as tool:
        def compare():
            save_real(KALLSYMS)
            print(file=tool.stdin, flush=True)
            assert int(tool.stdout.readline()) > 0
            shell("cmp real copy")

        compare()
        with probes():
            compare()
            with bpf_program("late"):
                compare()


@one_kernel
def test_a_damaged_full_or_busy_cache_costs_only_time():
    check(FUNCTIONS, readers=["cat"])
    text = CACHE / FUNCTIONS.name

    def compare(prefix="", report="1 served\n"):
        assert report in shell(f"{prefix} ksymres run --stats cat {FUNCTIONS} >copy").stderr
        shell("cmp real copy")

    shell(f"printf X | dd of={text} bs=1 seek=500 conv=notrunc; echo junk >{text}.new")
    compare()
    shell(f"truncate -s 40 {text}.pieces {CACHE}/layout")
    compare()
    text.unlink()
    compare(f"flock {CACHE}", "another process was writing")
    compare("unshare -m sh -c 'mount -t tmpfs -o size=1m none /run; exec \"$@\"' sh", "MiB free")
    with setting_mode(CACHE, 0o755):
        compare(report="is open to others")
    assert not list(CACHE.glob("*.new"))


@contextmanager
def setting_mode(path, mode):
    before = path.stat().st_mode
    path.chmod(mode)
    try:
        yield
    finally:
        path.chmod(before)


# Each starts from root, in a tool that has just been served.
CALLERS = ["", NOBODY, f"{NOBODY} --inh-caps=+syslog --ambient-caps=+syslog",
           "setpriv --bounding-set=-syslog", "unshare --user --map-root-user --mount"]


@pytest.fixture(scope="module")
def installed_ksymres():
    """A copy whose hooks any user can load. The clone may be in a private home folder."""
    with tempfile.TemporaryDirectory() as prefix:
        shell(f'cd "$KSYMRES_BUILD" && cp -r --parents bin/ksymres lib/ksymres {prefix} && '
              f"chmod -R a+rX {prefix}")
        yield f"{prefix}/bin/ksymres"


@one_kernel
@pytest.mark.parametrize("level", "012")
def test_each_opener_sees_what_the_real_file_would_show_it(installed_ksymres, level):
    shell(f"ksymres run cat {' '.join(map(str, FILES))} >/dev/null")
    script = "; ".join(f"echo; {caller} head -qc 3000 {' '.join(map(str, FILES))}"
                       for caller in CALLERS) + "; true"
    with setting("/proc/sys/kernel/kptr_restrict", level):
        alone = shell(script)
        assert "\n0000000000000000 " in alone.stdout
        for launcher in ("sh", f"{BUSYBOX} env -u LD_PRELOAD /bin/sh"):
            launched = shell(f"{installed_ksymres} run --stats {launcher} -c {shlex.quote(script)}")
            assert launched.stdout == alone.stdout
            assert launched.stderr.startswith(alone.stderr)
            assert re.search(r"lists of functions: [1-9]\d* served", launched.stderr)
    assert (CACHE / "kallsyms").exists() == (level != "2")


@one_kernel
def test_only_root_can_reach_a_copy():
    with mounted_shell() as ask:
        assert ask(f"{STATIC} {KALLSYMS} | wc -l")
        for path in (f"{CACHE}/kallsyms", f"/proc/{helpers()['ksymres-files']}/fd/"):
            assert "Permission denied" in ask(f"{NOBODY} /bin/ls -L {path} 2>&1")
    assert all(path.stat().st_mode & 0o77 == 0 for path in (CACHE, *CACHE.iterdir()))


@contextmanager
def mounted_shell():
    """A static tool that stays running, as a function from a command to its line of output."""
    with background(f"ksymres run {BUSYBOX} env -u LD_PRELOAD /bin/sh") as tool:
        def ask(command):
            print(f"echo $({command})", file=tool.stdin, flush=True)
            return tool.stdout.readline().strip()
        ask("true")
        yield ask
    eventually(lambda: not helpers())


def helpers():
    listed = shell("ps -eo stat=,comm=,pid=").stdout.splitlines()
    return {name: int(pid) for state, name, pid in (line.split()[:3] for line in listed
                                                    if len(line.split()) == 3)
            if name in ("ksymres-files", "mount-watchdog") and not state.startswith("Z")}


def kind_of(path):
    return f"stat -Lfc %T /dev/stdin <{path}"


@one_kernel
@pytest.mark.parametrize("victim, number", [
    ("ksymres-files", signal.SIGKILL), ("ksymres-files", signal.SIGSTOP),
    ("ksymres-files", signal.SIGTERM), ("mount-watchdog", signal.SIGKILL)])
def test_the_real_files_come_back_if_a_helper_fails(victim, number):
    with mounted_shell() as ask:
        assert ask(kind_of(KALLSYMS)) == "tmpfs"
        os.kill(helpers()[victim], number)
        assert ask(f"head -1 {KALLSYMS} && head -1 {FUNCTIONS}").count(" ") == 3
        eventually(lambda: not helpers())
        assert ask(kind_of(KALLSYMS)) == "proc" and ask(kind_of(FUNCTIONS)) == "tracefs"


@one_kernel
def test_an_open_that_the_server_dies_over_gets_the_real_file():
    with mounted_shell() as ask:
        shutil.rmtree(CACHE, ignore_errors=True)
        killer = (f"until [ -e {CACHE}/kallsyms.new -o -e {CACHE}/kallsyms ]; do :; done; "
                  f"kill -9 {helpers()['ksymres-files']}")
        with background(f"sh -c {shlex.quote(killer)}"):
            assert ask(f"grep -c ' _etext$' {KALLSYMS}") == "1"


@one_kernel
@pytest.mark.parametrize("propagation", ["private", "shared"])
def test_the_host_gets_the_tools_mounts_and_nothing_else(propagation):
    script = f"""
mkdir pinned; cat /proc/self/mountinfo >before
ksymres run {BUSYBOX} sh -c '{BUSYBOX} mount -t bpf bpf pinned; touch ready; exec sleep 600' &
until [ -e ready ]; do sleep 0.05; done
stat -fc %T pinned; stat -Lfc %T /dev/stdin <{KALLSYMS}; grep -c ldisc /proc/self/mountinfo
umount pinned; kill -9 $!; wait
while pgrep -r S,R -x ksymres-files >/dev/null; do sleep 0.05; done
cmp before /proc/self/mountinfo
"""
    result = shell(f"unshare -m --propagation {propagation} sh -c {shlex.quote(script)}")
    assert result.stdout.split() == ["bpf_fs", "proc", "0"]
    eventually(lambda: not helpers())


@one_kernel
def test_a_mounted_file_is_the_real_one_to_all_but_open():
    with mounted_shell() as ask:
        assert ask(f"stat -Lc '%s %a' {KALLSYMS}") == "0 444"
        assert ask(kind_of(f"$(realpath {KALLSYMS})")) == "proc"
        assert ask(f"{BUSYBOX} cat {FUNCTIONS} | cksum") == \
            shell(f"cksum <{FUNCTIONS}").stdout.strip()
        assert ask("unshare -Urpf --mount-proc echo mounted") == "mounted"


@one_kernel
@pytest.mark.parametrize("prefix, reason", [
    ("setpriv --bounding-set=-sys_admin", "CAP_SYS_ADMIN"),
    ("unshare -m sh -c 'mount -t tmpfs none /dev; exec \"$@\"' sh", "/dev/fuse")])
def test_says_why_nothing_was_mounted(prefix, reason):
    result = shell(f"{prefix} ksymres run --stats {STATIC} /proc/version")
    assert result.stdout.startswith("Linux") and "is statically linked" in result.stderr
    assert reason in result.stderr


@one_kernel
def test_a_disk_that_the_host_could_not_unmount_is_never_held(tmp_path):
    # To the mount table, the source of a mount shows a disk.
    script = (f"mount -t tmpfs /dev/usb {tmp_path}; "
              f"ksymres run --stats {STATIC} {KALLSYMS} >/dev/null")
    for propagation, report in ("private", "make-rshared"), ("shared", "1 served"):
        assert report in shell(f"unshare -m --propagation {propagation} sh -c '{script}'").stderr


@one_kernel
def test_a_static_tool_is_served_within_another_run():
    Path("script").write_text(f"#!/bin/sh\nksymres run --stats {STATIC} {KALLSYMS} >/dev/null\n")
    assert "1 served\n" in shell("chmod +x script; ksymres run ./script").stderr


@one_kernel
def test_a_wrapped_static_tool_is_served(tmp_path):
    path = f"PATH={tmp_path}:{os.path.dirname(STATIC)}:$PATH"
    shell(f"{path} ksymres wrap --dir {tmp_path} static_reader")
    shutil.rmtree(CACHE, ignore_errors=True)
    assert shell(f"{path} static_reader {FUNCTIONS} | cmp {FUNCTIONS}").stderr == ""
    assert (CACHE / FUNCTIONS.name).exists()
    assert shell("ksymres wrap --undo").stdout == f"removed {tmp_path}/static_reader\n"


def slow_test_equal_with_a_hundred_modules_and_bpf_trampolines():
    folder = Path("/lib/modules") / os.uname().release / "kernel/net/netfilter"
    names = sorted(path.name.split(".")[0] for path in folder.glob("*.ko*"))[:85]
    shell(f"modprobe -a xfs bridge vxlan nfsv4 dm_crypt {' '.join(names)}")
    check(*FILES)
    with background("stdbuf -oL vfsstat") as with_trampolines:
        with_trampolines.stdout.readline()
        check(KALLSYMS)
        assert "bpf_trampoline_" in Path("real").read_text()
    with bpf_program("hidden"), setting("/proc/sys/net/core/bpf_jit_harden", "1"):
        check(KALLSYMS)
    shell("modprobe -r dm_crypt && modprobe veth dm_crypt")
    check(*FILES)


@both_ways
def slow_test_whole_while_modules_and_bpf_programs_come_and_go(reader):
    """The real file is torn then, so a copy is compared with the two states that it could be in."""
    def digest(text):
        text = re.sub(rb"(?m)^.*\t\[bpf\]\n", b"", text)
        return zlib.crc32(re.sub(rb"(?m)^ffff\w+ (?=.*\[ksymres_fixture_other\]$)", b"", text))

    def states():
        return {digest(path.read_bytes()) for path in FILES}

    possible = states()
    with module("KSYMRES_FIXTURE_OTHER_KO"):
        possible |= states()
    churn = (f"until [ -e stop ]; do insmod {os.environ['KSYMRES_FIXTURE_OTHER_KO']}; sleep 1.3; "
             "rmmod ksymres_fixture_other; sleep 1.1; done")
    served = 0
    with subprocess.Popen(churn, shell=True):
        try:
            for path in FILES * 8:
                with bpf_program("passing"):
                    errors = shell(f"ksymres run --stats {reader} {path} >copy").stderr
                if "1 served" in errors:
                    served += 1
                    assert digest(Path("copy").read_bytes()) in possible
        finally:
            Path("stop").touch()
    assert served > 0
    check(*FILES, readers=[reader])
