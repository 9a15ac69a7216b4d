# SPDX-License-Identifier: MIT
"""Commands, modules and BPF programs that last as long as a `with` block."""

import ctypes
import os
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def shell(command: str, status: int | None = 0) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=600)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


@contextmanager
def module(variable: str) -> Iterator[None]:
    path = Path(os.environ[variable])
    shell(f"insmod {path}")
    try:
        yield
    finally:
        shell(f"rmmod {path.stem}")


@contextmanager
def bpf_program(name: str) -> Iterator[None]:
    socket_filter = 1
    return_zero = struct.pack("QQ", 0xb7, 0x95)
    fd = ctypes.CDLL("libbpf.so.1").bpf_prog_load(socket_filter, name.encode(), b"GPL", return_zero,
                                                  ctypes.c_size_t(2), None)
    assert fd >= 0
    try:
        yield
    finally:
        os.close(fd)


@contextmanager
def background(command: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(f"exec {command}", shell=True, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()
