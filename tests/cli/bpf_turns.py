# SPDX-License-Identifier: MIT
"""usage: bpf_turns.py TURNS RUNS

Loads, runs and unloads two BPF programs in turn. The thread takes the name of the one that it runs.
"""

import ctypes
import os
import struct
import sys
import time

SOCKET_FILTER, PR_SET_NAME = 1, 15
ZERO, MULTIPLY, EXIT = 0xb7, 0x27, 0x95


class RunOptions(ctypes.Structure):
    """The start of libbpf's bpf_test_run_opts."""
    _fields_ = [("size", ctypes.c_size_t), ("data_in", ctypes.c_char_p),
                ("data_out", ctypes.c_void_p), ("data_size_in", ctypes.c_uint32),
                ("unused", ctypes.c_uint32 * 8), ("repeat", ctypes.c_int)]


def load(name: bytes) -> int:
    code = b"".join(struct.pack("B3xi", operation, 3) for operation in [ZERO] + [MULTIPLY] * 500)
    code += struct.pack("B7x", EXIT)
    program: int = ctypes.CDLL("libbpf.so.1").bpf_prog_load(
        SOCKET_FILTER, name, b"GPL", code, ctypes.c_size_t(len(code) // 8), None)
    return program


def run(program: int, name: bytes, runs: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_NAME, name)
    options = RunOptions(ctypes.sizeof(RunOptions), bytes(64), None, 64, repeat=runs)
    if ctypes.CDLL("libbpf.so.1").bpf_prog_test_run_opts(program, ctypes.byref(options)) != 0:
        sys.exit("cannot run a BPF program")


def unload(program: int) -> None:
    os.close(program)
    time.sleep(0.05)  # for the kernel to free its memory


def main(turns: int, runs: int) -> None:
    for turn in range(turns):
        name = (b"ping", b"pong")[turn % 2]
        program = load(name)
        run(program, name, runs)
        unload(program)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
