# SPDX-License-Identifier: MIT
"""The files that tests/data/tiny_kernel/build makes, and what binutils says of them."""

import functools
import os
import re
import subprocess
from pathlib import Path

TREE = Path(__file__).resolve().parent.parent / "data/tiny_kernel"
RELEASE = "9.9.9-tiny-amd64"


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE).stdout


@functools.cache
def at(mark: str) -> str:
    """FILE:LINE of the line that has this "at:" comment."""
    for path in TREE.rglob("*.[chS]"):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if f"/* at: {mark} */" in line:
                return f"{path.relative_to(TREE)}:{number}"
    raise KeyError(mark)


def inlined_call(function: str) -> list[str]:
    return [f"inner at {at('inner')} (inlined)", f"outer at {at('outer')} (inlined)",
            f"{function} at {at(function)}"]


class Image:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", path))[0]
        rows = [line.split() for line in output_of("nm", "-n", "--defined-only", path).splitlines()]
        self.symbols = [(int(address, 16), name) for address, _, name in rows]

    def start(self, name: str, copy: int = 0) -> int:
        return [address for address, each in self.symbols if each == name][copy]

    def size(self, name: str, copy: int = 0) -> int:
        start = self.start(name, copy)
        return min(address for address, _ in self.symbols if address > start) - start

    @functools.cache
    def offset_after(self, name: str, mark: str = "inner") -> int:
        """Just past the last byte that the marked line compiled to."""
        addresses = [hex(self.start(name) + offset) for offset in range(self.size(name))]
        lines = output_of("addr2line", "-e", self.path, *addresses).splitlines()
        return max(offset for offset, line in enumerate(lines) if at(mark) in line) + 1

    def return_frame(self, name: str) -> str:
        """As a trace shows the inlined call in the function."""
        return f"{name}+{self.offset_after(name):#x}/{self.size(name):#x}"


class TinyKernel:
    def __init__(self, folder: Path, *flags: str, compiler: str = "gcc",
                 text: int = 0xffffffff81000000) -> None:
        subprocess.run([str(TREE / "build"), str(folder), *flags], check=True,
                       env={**os.environ, "TINY_CC": compiler, "TINY_TEXT": hex(text)})
        self.folder = folder
        self.core = Image(folder / "vmlinux")
        self.module = Image(folder / "drivers/zed-fs.ko")
