# SPDX-License-Identifier: MIT
"""Makes up perf.data files, and the symbols of the kernel that they are from."""

import struct
from collections.abc import Mapping, Sequence

TEXT = 0xffffffff81000000
ZED = 0xffffffffc0100000
SYMBOLS = "".join([
    f"{TEXT:x} T _stext\n{TEXT:x} T _text\n",
    *(f"{TEXT + 0x100 * n:x} T f{n}\n" + (f"{TEXT + 0x100 * n:x} t alias{n}\n" if n == 20 else "")
      for n in range(1, 100)),
    f"{TEXT + 0x10000:x} T _etext\n",
    *(f"{TEXT + 0x20000 + 0x100 * n:x} {'r' if 3 < n < 8 else 'd'} d{n}\n" for n in range(12)),
    *(f"{ZED + 0x100 * n:x} t zed{n}\t[zed_fs]\n" for n in reversed(range(10))),
    *(f"{ZED + 0x100000 + 0x100 * n:x} t bpf_prog_{n:016x}_p\t[bpf]\n" for n in range(10))])

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << n for n in range(9))
RAW, BRANCHES, IDENTIFIER = 1 << 10, 1 << 11, 1 << 16


def f(number: int) -> int:
    return TEXT + 0x100 * number + 8


def words(*values: int) -> bytes:
    return struct.pack(f"{len(values)}Q", *values)


def record(kind: int, body: bytes, misc: int = 1) -> bytes:
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def sample(*values: int) -> bytes:
    return record(9, words(*values))


def mapping(name: str, start: int, size: int, offset: int = 0) -> bytes:
    return record(1, words(0, start, size, offset) + name.encode().ljust(64, b"\0"))


def event(fields: int, read_format: int = 0, branch_format: int = 0, flags: int = 0) -> bytes:
    return struct.pack("II16xQQQ24xQ48x", 1, 128, fields, read_format, flags, branch_format)


KERNEL = mapping("[kernel.kallsyms]_text", TEXT, 0x10000, TEXT)
MODULE = mapping("/lib/modules/6.1/zed-fs.ko.xz", ZED, 0x1000)


def recording(data: bytes, events: Sequence[bytes] = (event(IP),),
              features: Mapping[int, bytes] = {}) -> bytes:
    """The IDs of the events count from 1."""
    ids = words(*range(1, len(events) + 1))
    table = b"".join(each + words(104 + 8 * n, 8) for n, each in enumerate(events))
    start = 104 + len(ids)
    header = words(104, 144, start, len(table), start + len(table), len(data), 0, 0,
                   sum(1 << bit for bit in features), 0, 0, 0)
    sections, contents = b"", b""
    for _, content in sorted(features.items()):
        sections += words(start + len(table + data + contents) + 16 * len(features), len(content))
        contents += content
    return b"PERFILE2" + header + ids + table + data + sections + contents


def piped(data: bytes) -> bytes:
    return b"PERFILE2" + words(16) + record(64, event(IP) + words(1)) + data


# What follows is for recordings with call chains and times, as `perf record -g` makes them.
SAMPLE_ID_ALL = 1 << 18
TIMED = event(IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN, flags=SAMPLE_ID_ALL)
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def timed(kind: int, body: bytes, time: int, misc: int = 2) -> bytes:
    return record(kind, body + words(0, time, 1), misc)


def stack(*addresses: int, time: int = 100, task: int = 0, period: int = 1, of: int = 1) -> bytes:
    """Innermost first."""
    kernel = [address for address in addresses if address >> 63]
    user = [address for address in addresses if not address >> 63]
    chain = [IN_KERNEL] * bool(kernel) + kernel + [IN_USER] * bool(user) + user
    return record(9, words(of, addresses[0], task << 32 | task, time, period, len(chain), *chain),
                  1 if kernel else 2)


def symbol(name: str, start: int, time: int, gone: bool = False) -> bytes:
    return timed(17, struct.pack("QIHH", start, 0x80, 1, gone) + padded(name), time)


def comm(task: int, name: str, time: int, is_exec: bool = False) -> bytes:
    return timed(3, struct.pack("II", task, task) + padded(name), time, 2 | is_exec << 13)


def lost(time: int) -> bytes:
    return timed(2, words(1, 9), time)


def fork(task: int, parent: int, time: int) -> bytes:
    return timed(7, struct.pack("4IQ", task, parent, task, parent, time), time)


def user_mapping(task: int, path: str, start: int, time: int, size: int = 0x1000, offset: int = 0,
                 inode: int = 0, digits: str = "") -> bytes:
    """The digits are a build ID, which perf record --buildid-mmap puts in place of the inode."""
    identity = struct.pack("B3x20s", 20, bytes.fromhex(digits)) if digits else words(0, inode, 0)
    return timed(10, words(task << 32 | task, start, size, offset) + identity + words(0)
                 + padded(path), time, 2 | bool(digits) << 14)


def build_id(path: str, digits: str, is_user: bool = False) -> bytes:
    return record(67, bytes(4) + bytes.fromhex(digits).ljust(24, b"\0") + padded(path), 1 + is_user)


def watched(task: int, cpus: bytes) -> bytes:
    """perf's maps of threads, where -1 is all, and of processors."""
    return record(73, struct.pack("Qq16x", 1, task)) + record(74, cpus)


def event_names(*names: str) -> dict[int, bytes]:
    return {12: struct.pack("II", len(names), 0) + b"".join(
        struct.pack("II", 0, len(padded(name))) + padded(name) for name in names)}
