# SPDX-License-Identifier: MIT
"""Really attaches each kind of probe, to learn what the kernel accepts. For a guest only."""

import contextlib
import ctypes
import functools
import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

TRACING = Path("/sys/kernel/tracing")
GROUP = "ksymres_test"
LIBBPF = ctypes.CDLL("libbpf.so.1")
LIBBPF.btf__parse_split.restype = ctypes.c_void_p
LIBC = ctypes.CDLL(None, use_errno=True)

SYS_BPF = 321  # on x86-64
PROG_LOAD, OBJ_GET_INFO_BY_FD, RAW_TRACEPOINT_OPEN = 5, 15, 17
BTF_GET_FD_BY_ID, BTF_GET_NEXT_ID, LINK_CREATE = 19, 23, 28
PROG_TYPE_KPROBE, PROG_TYPE_TRACING = 2, 26
TRACE_FENTRY, TRACE_KPROBE_MULTI = 24, 42
BTF_KIND_FUNC = 12
RETURN_ZERO = ctypes.create_string_buffer(bytes.fromhex("b700000000000000 9500000000000000"))
LICENSE = ctypes.create_string_buffer(b"GPL")


def bpf(command: int, attributes: bytes) -> int:
    result: int = LIBC.syscall(SYS_BPF, command, ctypes.create_string_buffer(attributes),
                               len(attributes))
    return result


def load_program(kind: int, attach_type: int, btf_id: int = 0, btf_fd: int = 0) -> int:
    return bpf(PROG_LOAD, struct.pack(
        "IIQQ44xI36xII", kind, 2, ctypes.addressof(RETURN_ZERO), ctypes.addressof(LICENSE),
        attach_type, btf_id, btf_fd))


def write_kprobe_event(line: str) -> bool:
    events = os.open(TRACING / "kprobe_events", os.O_WRONLY | os.O_APPEND)
    try:
        return os.write(events, line.encode()) > 0
    except OSError:
        return False
    finally:
        os.close(events)


@contextlib.contextmanager
def kprobes(targets: Sequence[str]) -> Iterator[list[bool]]:
    """Enables an event named eN for each target that the kernel accepts, and says which it does."""
    accepted = [write_kprobe_event(f"p:{GROUP}/e{number} {target}")
                for number, target in enumerate(targets)]
    switch = TRACING / "events" / GROUP / "enable"
    try:
        if any(accepted):
            switch.write_text("1")
        yield accepted
    finally:
        if any(accepted):
            switch.write_text("0")
        (TRACING / "kprobe_events").write_text("")


def armed_kprobes() -> set[int]:
    lines = Path("/sys/kernel/debug/kprobes/list").read_text().splitlines()
    return {int(line.split()[0], 16) for line in lines if "[DISABLED]" not in line}


def kprobe_hits() -> list[int]:
    return [int(line.split()[1]) for line in (TRACING / "kprobe_profile").read_text().splitlines()]


@functools.cache
def kprobe_multi_program() -> int:
    program = load_program(PROG_TYPE_KPROBE, TRACE_KPROBE_MULTI)
    assert program >= 0
    return program


def attaches_kprobe_multi(addresses: Sequence[int]) -> bool:
    """The kernel makes the link only if it accepts every address."""
    array = (ctypes.c_uint64 * len(addresses))(*addresses)
    link = bpf(LINK_CREATE, struct.pack("6I3Q", kprobe_multi_program(), 0, TRACE_KPROBE_MULTI, 0,
                                        0, len(addresses), 0, ctypes.addressof(array), 0))
    if link >= 0:
        os.close(link)
    return link >= 0


@functools.cache
def parsed_btf(name: str) -> ctypes.c_void_p:
    base = None if name == "vmlinux" else parsed_btf("vmlinux")
    return ctypes.c_void_p(LIBBPF.btf__parse_split(f"/sys/kernel/btf/{name}".encode(), base))


@functools.cache
def btf_object(module: str) -> int:
    number = ctypes.c_uint32()
    while LIBBPF.bpf_btf_get_next_id(number, ctypes.byref(number)) == 0:
        descriptor: int = LIBBPF.bpf_btf_get_fd_by_id(number)
        name = ctypes.create_string_buffer(64)
        info = ctypes.create_string_buffer(struct.pack("16xQI4x", ctypes.addressof(name), 64))
        LIBBPF.bpf_obj_get_info_by_fd(descriptor, info, ctypes.byref(ctypes.c_uint32(32)))
        if name.value.decode() == module:
            return descriptor
        os.close(descriptor)
    raise KeyError(module)


def btf_id(name: str, module: str | None) -> int | None:
    """Of a function in that module's own BTF, as libbpf finds it for SEC("fentry/MODULE:NAME")."""
    if module and not os.path.exists(f"/sys/kernel/btf/{module}"):
        return None
    btf = parsed_btf(module or "vmlinux")
    assert btf.value
    first = LIBBPF.btf__type_cnt(parsed_btf("vmlinux")) if module else 1
    found: int = LIBBPF.btf__find_by_name_kind(btf, name.encode(), BTF_KIND_FUNC)
    if 0 < found < first:  # that is the core's namesake
        found = own_functions(module).get(name, -1)
    return found if found > 0 else None


@functools.cache
def own_functions(module: str) -> dict[str, int]:
    LIBBPF.btf__type_by_id.restype = ctypes.POINTER(ctypes.c_uint32)
    LIBBPF.btf__name_by_offset.restype = ctypes.c_char_p
    btf = parsed_btf(module)
    functions: dict[str, int] = {}
    for number in range(LIBBPF.btf__type_cnt(parsed_btf("vmlinux")), LIBBPF.btf__type_cnt(btf)):
        name, info = LIBBPF.btf__type_by_id(btf, number)[:2]
        if info >> 24 & 0x1f == BTF_KIND_FUNC:
            functions.setdefault(LIBBPF.btf__name_by_offset(btf, name).decode(), number)
    return functions


def read_code(address: int) -> bytes:
    """Empty where /proc/kcore has nothing."""
    with open("/proc/kcore", "rb", buffering=0) as core:
        table, count = struct.unpack("32xQ16xH", core.read(58))
        segments = os.pread(core.fileno(), 56 * count, table)
        for offset, start, size in struct.iter_unpack("8xQQ8xQ16x", segments):
            if 0 <= address - start < size:
                return os.pread(core.fileno(), 16, offset + address - start)
    return b""


def attaches_fentry(name: str, module: str | None, address: int) -> bool:
    """True if the kernel accepts the program, and it is the code at this address that changes."""
    function = btf_id(name, module)
    if function is None:
        return False
    program = load_program(PROG_TYPE_TRACING, TRACE_FENTRY, function,
                           btf_object(module) if module else 0)
    if program < 0:
        return False
    before = read_code(address)
    link = bpf(RAW_TRACEPOINT_OPEN, struct.pack("QI4x", 0, program))
    is_here = link >= 0 and read_code(address) != before
    if link >= 0:
        os.close(link)
    os.close(program)
    return is_here
