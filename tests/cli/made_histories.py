# SPDX-License-Identifier: MIT
"""Writes snapshots from docs/snapshots.md alone. Run, it prints one."""
import ctypes
import struct
import sys
from collections.abc import Sequence

CORE, MODULE, PROGRAM = 0xffffffff81000000, 0xffffffffc0100000, 0xffffffffc0300040
ESSENTIAL = 1 << 63
SECOND = 10**9
NEAR_CHANGE, UNSEEN, LOST = 3, 4, 5

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
xxh3.restype = ctypes.c_uint64


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def text(value: bytes) -> bytes:
    return numbers(len(value)) + value


def section(kind: int, body: bytes) -> bytes:
    return numbers(kind, len(body), xxh3(body, len(body), kind)) + body


def image(module: bytes, start: int, size: int, symbols: Sequence[tuple[int, bytes]],
          data: int = 0) -> bytes:
    names = [b"T" + name + b"\0" for _, name in symbols]
    table = (struct.pack("<4I", len(symbols), 0, len(b"".join(names)), 0)
             + numbers(*(offset for offset, _ in symbols))
             + b"".join(struct.pack("<I", len(b"".join(names[:i]))) for i in range(len(names)))
             + b"".join(names))
    regions = numbers(1, 1, start, size) if module else numbers(0)
    extents = numbers(2, start, size, data, 0x1000) if data else numbers(1, start, size)
    return (text(module) + text(b"") + numbers(1) + regions + extents + numbers(0, start)
            + text(table))


def module_comes(load: int, seconds: int, module: bytes, function: bytes, start: int = MODULE,
                 data: int = 0) -> bytes:
    return numbers(load, seconds * SECOND, 0) + image(module, start, 0x1000, [(0, function)], data)


def program_comes(load: int, seconds: int, name: bytes, start: int, size: int) -> bytes:
    return (numbers(load, seconds * SECOND, 1, start, size + 1, start, 1, size, 3) + text(name)
            + text(b""))


def changes(seconds: int, loads: Sequence[bytes] = (),
            unloads: Sequence[tuple[int, int]] = (),
            gaps: Sequence[tuple[int, int, int]] = ()) -> bytes:
    lists = (loads, [numbers(load, until * SECOND) for load, until in unloads],
             [numbers(why, start * SECOND, until * SECOND) for why, start, until in gaps])
    return section(ESSENTIAL | 2, numbers(seconds * SECOND)
                   + b"".join(numbers(len(items)) + b"".join(items) for items in lists))


def plain(*spans: bytes) -> bytes:
    """A snapshot of version 1."""
    core = image(b"", CORE, 0x100, [(0, b"_stext"), (0x100, b"_etext")])
    body = 3 * text(b"") + numbers(CORE, 1) + core + numbers(len(spans)) + b"".join(spans)
    return b"KSYMSNAP" + numbers(1, len(body), xxh3(body, len(body), 0)) + body


def followed(*sections: bytes) -> bytes:
    core = image(b"", CORE, 0x100, [(0, b"_stext"), (0x100, b"_etext")])
    start = 3 * text(b"") + numbers(CORE, 1) + core + numbers(0)
    return b"KSYMSNAP" + numbers(2) + section(ESSENTIAL | 1, start) + b"".join(sections)


def turns() -> bytes:
    """nbd is there from 10 s to 11 s, and loop from 12 s to the end at 14 s."""
    program = program_comes(2, 10, b"bpf_prog_0_alone", PROGRAM, 0x20)
    return followed(
        changes(10, [module_comes(1, 10, b"nbd", b"nbd_open"), program]),
        changes(12, [module_comes(3, 12, b"loop", b"loop_exit")], [(1, 11)],
                [(NEAR_CHANGE, 11, 12)]),
        changes(14))


if __name__ == "__main__":
    sys.stdout.buffer.write(turns())
