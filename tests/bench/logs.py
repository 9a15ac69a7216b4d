# SPDX-License-Identifier: MIT
"""How fast text is read, and how much memory many different names take."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measure import TOOL, Command, megabytes, print_header, print_memory, print_row, race
from workloads import functions, save_log, save_text, scattered

SIZE = 50_000_000


def save_repeated(path: Path, text: str) -> Path:
    path.write_text(text * (SIZE // len(text)))
    return path


def perf_script(scratch: Path, addresses: Sequence[int]) -> str:
    """Every address has its name already, and each name must be checked."""
    with save_text(scratch / "addresses", addresses).open() as source:
        names = subprocess.check_output([TOOL], stdin=source, text=True).splitlines()
    return "".join("\napp 12 [000] 1.000000: 1 cycles:\n" * (number % 16 == 0) +
                   f"\t{address:x} {name.split('/')[0]} ([kernel.kallsyms])\n"
                   for number, (address, name) in enumerate(zip(addresses, names)))


def rate(path: Path, command: Command) -> str:
    return f"{megabytes(path.stat().st_size / command.cpu.median)}/s"


def reading(scratch: Path) -> None:
    addresses = scattered(functions(), 10_000)
    log = save_log(scratch / "log", addresses, SIZE)
    coloured = log.read_text()[:1_000_000].replace("[", "\x1b[32m[").replace("] ", "] \x1b[0m")
    texts = {"dmesg": log, "dmesg in colour": save_repeated(scratch / "coloured", coloured),
             "perf script": save_repeated(scratch / "script", perf_script(scratch, addresses))}
    print_header("reading text, by CPU time")
    for name, path in texts.items():
        cat, annotate = Command(["cat", path]), Command([TOOL, "annotate", path])
        hits = Command([TOOL, "snapshot", "-o", scratch / "snapshot", "--hits", path])
        race(cat, annotate, hits, runs=3)
        print_row(f"`annotate`, {name}", rate(path, annotate), f"floor, `cat`: {rate(path, cat)}",
                  cat.cpu.median / annotate.cpu.median)
        print_row(f"`snapshot --hits`, {name}", rate(path, hits),
                  f"`annotate`: {rate(path, annotate)}", annotate.cpu.median / hits.cpu.median)


def remembering(scratch: Path) -> None:
    subprocess.run(["tests/data/tiny_kernel/build", scratch], check=True)

    def peak(different: int) -> int:
        path = scratch / "frames"
        path.write_text("".join(f" zed_{number % different:07}+0x1/0x10\n"
                                for number in range(1_000_000)))
        return Command([TOOL, "decode", scratch / "vmlinux", path]).peak_memory()

    print_header("decode, memory")
    print_memory("1,000,000 different names", peak(1_000_000), "as many frames of 100 names",
                 peak(100))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KSYMRES_CACHE_DIR"] = f"{folder}/cache"
        reading(Path(folder))
        remembering(Path(folder))
