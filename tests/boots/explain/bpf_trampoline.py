# SPDX-License-Identifier: MIT
"""Runs in a guest: leaves a BPF trampoline on vfs_mknod, and prints it as the fixture does."""
import ctypes
import json
import struct

PROG_TYPE_TRACING, TRACE_FENTRY = 26, 24
RETURN_ZERO = struct.pack("<BBhiBBhi", 0xb7, 0, 0, 0, 0x95, 0, 0, 0)

libbpf = ctypes.CDLL("libbpf.so.1")
function = libbpf.libbpf_find_vmlinux_btf_id(b"vfs_mknod", TRACE_FENTRY)
# The start of struct bpf_prog_load_opts, up to attach_btf_id.
options = struct.pack("Ni6I4x", 40, 0, TRACE_FENTRY, 0, 0, 0, 0, function)
program = libbpf.bpf_prog_load(PROG_TYPE_TRACING, b"idle", b"GPL", RETURN_ZERO, 2, options)
link = libbpf.bpf_raw_tracepoint_open(None, program)
assert libbpf.bpf_obj_pin(link, b"/sys/fs/bpf/idle") == 0, (function, program, link)

with open("/proc/kallsyms") as symbols:
    start = next(int(line.split()[0], 16) for line in symbols
                 if " bpf_trampoline_" in line and line.endswith("[bpf]\n"))
print(json.dumps({"address": hex(start + 4), "kind": "trampoline", "type": "bpf", "offset": 4,
                  "target": "vfs_mknod"}))
