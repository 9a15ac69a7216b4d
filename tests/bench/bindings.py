# SPDX-License-Identifier: MIT
"""Each binding beside a plain kallsyms parser in its language.

A program takes "parser" or "ksymres", then addresses in hex. It prints three lines, and after each
waits for one: zero, the seconds to its first answer, and the seconds for a warm batch of 256, whose
names it reads.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measure import BUILD, Samples, print_header, print_memory, print_times

PROGRAMS: dict[str, list[str | Path]] = {
    "Python": [sys.executable, "tests/bench/bindings_python.py"],
    "Rust": [BUILD / "bindings/rust/release/examples/bench"],
    "Go": [BUILD / "bindings/go/bench"]}


def private_memory(pid: int | str) -> int:
    """With that of its children. Pages of files are shared, and are left out."""
    own = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return int(own) * 1024 + sum(map(private_memory, children.split()))


@dataclass
class Contender:
    first: Samples = field(default_factory=Samples)
    memory: Samples = field(default_factory=Samples)
    warm: Samples = field(default_factory=Samples)

    def run(self, command: Sequence[str | Path]) -> None:
        seconds, memory = [], []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              bufsize=1) as program:
            assert program.stdin and program.stdout
            for line in program.stdout:
                seconds.append(float(line))
                memory.append(private_memory(program.pid))
                program.stdin.write("\n")
        self.first.values.append(seconds[1])
        self.memory.values.append(memory[1] - memory[0])
        self.warm.values.append(seconds[2])


def race(program: list[str | Path], addresses: list[int]) -> tuple[Contender, Contender]:
    ours, parser = Contender(), Contender()
    for _ in range(7):
        ours.run([*program, "ksymres", *(f"{address:x}" for address in addresses)])
        parser.run([*program, "parser", *(f"{address:x}" for address in addresses)])
    return ours, parser


def main() -> None:
    rows = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    functions = [int(row[0], 16) for row in rows if row[1:] in (["T", row[2]], ["t", row[2]])]
    del functions[len(functions) // 2:]  # the last ones are init code
    addresses = [start + 4 for start in random.Random(1).sample(functions, 4096)]
    print_header("bindings, beside a kallsyms parser in the same language")
    for language, program in PROGRAMS.items():
        ours, parser = race(program, addresses)
        print_times(f"{language}: first answer", ours.first, "parser", parser.first)
        print_memory(f"{language}: added memory", ours.memory.median, "parser",
                     parser.memory.median)
        print_times(f"{language}: warm batch of 256", ours.warm, "parser", parser.warm)
        # An answer outside the core may go stale, so each such batch asks whether anything changed.
        mixed = [0xffffffffc0000100 if i % 8 == 7 else each for i, each in enumerate(addresses)]
        ours, parser = race(program, mixed)
        print_times(f"{language}: the same, an eighth outside the core", ours.warm, "parser",
                    parser.warm)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(PATH=f"{BUILD}/bin:{os.environ['PATH']}", KSYMRES_CACHE_DIR=folder,
                          PYTHONPATH=f"{BUILD}/lib/python3/packages")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
        main()
