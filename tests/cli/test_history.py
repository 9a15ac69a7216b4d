# SPDX-License-Identifier: MIT
"""snapshot --follow and --at: on made files, and on this host's BPF programs."""
import ctypes
import os
import platform
import signal
import struct
import subprocess
import time

import pytest

from made_histories import CORE, MODULE, PROGRAM, changes, followed, section, turns


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "followed.ksym"
    path.write_bytes(turns())
    return path


def name(ksymres, path, address, *flags, status=None):
    result = ksymres("--snapshot", path, *flags, hex(address), status=status)
    return result.stdout.strip(), result.stderr


@pytest.mark.parametrize("at, expected", [
    ("10", "nbd_open+0x4/0x1000 [nbd]"), ("11.000000000", "nbd_open+0x4/0x1000 [nbd]"),
    ("11.000000001", hex(MODULE + 4)), ("12", "loop_exit+0x4/0x1000 [loop]"),
    ("[   12.500000]", "loop_exit+0x4/0x1000 [loop]"), ("12.5:", "loop_exit+0x4/0x1000 [loop]"),
    ("14.1", hex(MODULE + 4)), ("9", hex(MODULE + 4))])
def test_an_address_has_the_name_that_it_had_then(ksymres, saved, at, expected):
    assert name(ksymres, saved, MODULE + 4, "--at", at)[0] == expected
    assert name(ksymres, saved, CORE + 4, "--at", at)[0] == "_stext+0x4/0x100"


def test_a_miss_has_its_reason(ksymres, saved):
    assert "coming or going" in name(ksymres, saved, MODULE, "--at", "11.5", status=1)[1]
    assert "10.000000000 to 14.000000000" in name(ksymres, saved, MODULE, "--at", "15", status=1)[1]


def test_without_a_time_only_code_that_had_its_addresses_alone_is_named(ksymres, saved):
    text, warning = name(ksymres, saved, MODULE + 4, status=1)
    assert text == hex(MODULE + 4) and "--at" in warning
    assert name(ksymres, saved, PROGRAM + 1)[0] == "bpf_prog_0_alone+0x1/0x20"


def test_a_moment_can_be_saved_as_version_1(ksymres, saved, tmp_path):
    ksymres("snapshot", "--snapshot", saved, "--at", "13", "-o", tmp_path / "moment")
    assert (tmp_path / "moment").read_bytes()[:16] == b"KSYMSNAP" + struct.pack("<Q", 1)
    assert name(ksymres, tmp_path / "moment", MODULE)[0].startswith("loop_exit+")
    assert "--follow" in name(ksymres, tmp_path / "moment", MODULE, "--at", "13", status=2)[1]


@pytest.mark.parametrize("tail", [changes(20)[:9], changes(20)[:-1], bytes(100), section(7, b"x")])
def test_an_unfinished_or_unknown_section_is_passed_over(ksymres, saved, tail):
    saved.write_bytes(turns() + tail)
    assert name(ksymres, saved, MODULE, "--at", "14", status=0)[0].startswith("loop_exit+")
    name(ksymres, saved, MODULE, "--at", "15", status=1)


@pytest.mark.parametrize("content, complaint", [
    (turns() + section(1 << 63 | 7, b""), "newer ksymres"), (turns()[:-1] + b"x", "damaged"),
    (turns()[:60], "cut short"), (followed(changes(1, unloads=[(5, 1)])), "damaged")],
    ids=["essential", "flipped", "short", "inconsistent"])
def test_a_file_that_cannot_be_trusted_is_refused(ksymres, saved, content, complaint):
    saved.write_bytes(content)
    assert complaint in name(ksymres, saved, MODULE, status=2)[1]


@pytest.mark.parametrize("arguments, complaint", [
    ("--at 1 0xffffffff81000000", "--snapshot"), ("--snapshot {} --at noon 0x1234", "not a time"),
    ("snapshot -o {}.2 -- true", "--follow"),
    ("snapshot --follow --snapshot {} -o {}.2", "running")])
def test_misuse_is_explained(ksymres, saved, arguments, complaint):
    assert complaint in ksymres(*arguments.format(saved, saved).split(), status=2).stderr


def test_follow_ends_with_its_command(ksymres, kernel_addresses, tmp_path):
    path = tmp_path / "out.ksym"
    command = "sh", "-c", f"test -s {path} && exit 7"
    ksymres("snapshot", "--follow", "-o", path, "--", *command, status=7)
    assert path.stat().st_mode & 0o777 == 0o600
    live = ksymres("lookup", "_stext").stdout
    assert ksymres("lookup", "--snapshot", path, "_stext").stdout == live


class Program:
    """A BPF program that does nothing."""
    call = {"x86_64": 321, "aarch64": 280}.get(platform.machine(), -1)
    libc = ctypes.CDLL(None)

    def __init__(self, label):
        code = ctypes.create_string_buffer(struct.pack("<QQ", 0xb7, 0x95))
        licence = ctypes.create_string_buffer(b"GPL")
        self.fd = self.bpf(5, struct.pack("IIQQ24x16s", 1, 2, ctypes.addressof(code),
                                          ctypes.addressof(licence), label.encode()))
        if self.fd < 0:
            pytest.skip("this user may not load BPF programs")
        start = ctypes.c_uint64()
        info = ctypes.create_string_buffer(struct.pack("104xIIQ", 1, 0, ctypes.addressof(start)))
        self.bpf(15, struct.pack("IIQ", self.fd, 120, ctypes.addressof(info)))
        self.start, self.time = start.value, time.monotonic_ns()

    def bpf(self, command, attributes):
        return self.libc.syscall(self.call, command, attributes, len(attributes))

    def close(self):
        os.close(self.fd)
        return self

    def name_in(self, ksymres, path):
        seconds = f"{self.time // 10**9}.{self.time % 10**9:09}"
        return name(ksymres, path, self.start + 1, "--at", seconds)


@pytest.fixture
def follower(ksymres, kernel_addresses, tmp_path):
    Program("probe").close()
    path = tmp_path / "folder/out.ksym"
    path.parent.mkdir()
    with subprocess.Popen([ksymres.path, "snapshot", "--follow", "-o", path]) as process:
        while not path.exists():
            assert process.poll() is None
            time.sleep(0.01)
        yield process, path
        process.kill()


def test_what_was_written_before_a_kill_opens(ksymres, follower):
    process, path = follower
    programs = [Program(f"turn{turn}").close() for turn in range(3)]
    deadline = time.monotonic() + 30
    while "_turn2+" not in programs[2].name_in(ksymres, path)[0]:
        assert time.monotonic() < deadline
    process.kill()
    process.wait()
    assert list(path.parent.iterdir()) == [path]
    for turn, program in enumerate(programs):
        assert f"_turn{turn}+0x1" in program.name_in(ksymres, path)[0]


def test_lost_events_give_no_wrong_name(ksymres, follower):
    process, path = follower
    process.send_signal(signal.SIGSTOP)
    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(processors)])
    programs = [Program(f"n{turn}").close() for turn in range(2500)]
    os.sched_setaffinity(0, processors)
    process.send_signal(signal.SIGCONT)
    process.terminate()
    assert process.wait() == 0
    assert "_n0+" in programs[0].name_in(ksymres, path)[0]
    text, warning = programs[-1].name_in(ksymres, path)
    assert text == hex(programs[-1].start + 1) and "lost" in warning
