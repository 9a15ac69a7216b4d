# SPDX-License-Identifier: MIT
"""Measures what ten times the input costs, for the jobs whose cost could grow faster than that."""

import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import BUILD, TOOL, Command, duration, race, significant

sys.path.append(str(Path(__file__).parent.parent / "cli"))
import made_histories as made  # noqa: E402
import perf_data  # noqa: E402


def lookup(folder: Path, count: int) -> Command:
    """The table grows with the names, as when a tracer looks up all that it will attach to."""
    symbols = folder / f"symbols{count}"
    symbols.write_text("".join(f"{made.CORE + 16 * i:x} T f{i}\n" for i in range(2 * count)))
    return Command([TOOL, "lookup", "--kallsyms", symbols, *(f"f{2 * i}" for i in range(count))])


def history(folder: Path, count: int) -> Command:
    """A program a second, each of its own size and start, but all in one page."""
    chance = random.Random(count)
    path = folder / f"history{count}"
    path.write_bytes(made.followed(*(
        made.changes(i, [made.program_comes(i, i, b"bpf_prog_%d" % i,
                                            made.PROGRAM + chance.randrange(1024),
                                            chance.randrange(1024, 2047))],
                     [(i - 1, i - 1)] if i > 1 else [])
        for i in range(1, count + 1))))
    return Command([BUILD / "tests/history_replay", path, hex(made.PROGRAM + 1024)])


def mappings(folder: Path, count: int) -> Command:
    """A JIT compiler that has reserved a large range, and makes its pages executable one by one."""
    path, start = folder / f"perf{count}.data", 1 << 32
    path.write_bytes(perf_data.recording(
        perf_data.user_mapping(1, "//anon", start, 1, size=count << 12) + b"".join(
            perf_data.user_mapping(1, "//anon", start + (i << 12), 2 * i + 2)
            + perf_data.stack(start + (i << 12), task=1, time=2 * i + 3) for i in range(count)),
        [perf_data.TIMED]))
    return Command([TOOL, "stacks", path])


# What is counted, the smaller count, and what makes the command.
CASES: list[tuple[str, int, Callable[[Path, int], Command]]] = [
    ("names for `lookup`", 5000, lookup),
    ("BPF programs in a history, with one look-up for each", 5000, history),
    ("mappings in perf.data, with one sample in each", 10000, mappings),
]


def measure(folder: Path) -> None:
    print("\n| growth, in CPU time | N | time for N | time for 10 N | ratio |")
    print("|---|---|---|---|---|")
    for title, count, make in CASES:
        small, large = make(folder, count), make(folder, 10 * count)
        race(small, large, runs=9)
        print(f"| {title} | {count:,} | {duration(small.cpu)} | {duration(large.cpu)} | "
              f"{significant(large.cpu.median / small.cpu.median)}x |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
