# SPDX-License-Identifier: MIT
"""Times commands beside their peers, and prints the rows of the performance tables."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ.get("KSYMRES_BUILD", "build"))
TOOL = str(BUILD / "bin/ksymres")


@dataclass
class Samples:
    values: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """The median distance from the median, as a share of it."""
        return statistics.median(abs(value - self.median) for value in self.values) / self.median


@dataclass
class Command:
    argv: Sequence[str | Path]
    stdin: Path | None = None
    stdout: Path = Path(os.devnull)
    env: Mapping[str, str] = field(default_factory=dict)
    before: Callable[[], object] | None = None  # runs before each timing, outside it
    statuses: Sequence[int] = (0,)
    wall: Samples = field(default_factory=Samples)
    cpu: Samples = field(default_factory=Samples)

    def run(self, prefix: Sequence[str] = ()) -> tuple[float, float]:
        """Returns the wall and CPU time of one run, whose output is thrown away."""
        if self.before:
            self.before()
        argv = [*prefix, *map(str, self.argv)]
        # The search of PATH and the encoding of the environment are no part of the command.
        program = shutil.which(argv[0]) or argv[0]
        env = {os.fsencode(name): os.fsencode(value)
               for name, value in {**os.environ, **self.env}.items()}
        with open(self.stdin or os.devnull) as source, open(self.stdout, "w") as sink, \
                tempfile.TemporaryFile("w+") as errors:
            streams = [(os.POSIX_SPAWN_DUP2, stream.fileno(), number)
                       for number, stream in enumerate((source, sink, errors))]
            start = time.perf_counter()
            process = os.posix_spawn(program, argv, env, file_actions=streams)
            _, status, usage = os.wait4(process, 0)
            wall = time.perf_counter() - start
            if (code := os.waitstatus_to_exitcode(status)) not in self.statuses:
                errors.seek(0)
                raise subprocess.SubprocessError(f"{argv} exited with {code}: {errors.read()}")
        return wall, usage.ru_utime + usage.ru_stime

    def peak_memory(self) -> int:
        """In bytes. GNU time starts it, or the peak would include this interpreter's."""
        with tempfile.NamedTemporaryFile("r") as report:
            self.run(["/usr/bin/time", "-f", "%M", "-o", report.name])
            return int(report.read().split()[-1]) * 1024


def race(*commands: Command, runs: int, warm_up: bool = True) -> None:
    """Times the commands in turn, so that a drift in the machine's speed touches all alike."""
    for command in commands if warm_up else ():
        command.run()
    for _ in range(runs):
        for command in commands:
            wall, cpu = command.run()
            command.wall.values.append(wall)
            command.cpu.values.append(cpu)


def duration(samples: Samples) -> str:
    scale, unit = next(((scale, unit) for scale, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
                        if samples.median >= scale), (1e-9, "ns"))
    return f"{significant(samples.median / scale)} {unit} ±{samples.spread:.0%}"


def significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def megabytes(size: float) -> str:
    return f"{significant(size / 1e6)} MB"


def print_header(title: str) -> None:
    print(f"\n| {title} | ksymres | peer | ratio |\n|---|---|---|---|", flush=True)


def print_row(case: str, ours: str, peer: str, ratio: float) -> None:
    """The ratio is the peer's cost over ours, so more is better."""
    print(f"| {case} | {ours} | {peer} | {significant(ratio)}x |", flush=True)


def print_alone(case: str, ours: str) -> None:
    """For a case that no peer can do."""
    print(f"| {case} | {ours} | | |", flush=True)


def print_times(case: str, ours: Samples, peer_name: str, peer: Samples) -> None:
    print_row(case, duration(ours), f"{peer_name}: {duration(peer)}", peer.median / ours.median)


def print_memory(case: str, ours: float, peer_name: str, peer: float) -> None:
    print_row(case, megabytes(ours), f"{peer_name}: {megabytes(peer)}", peer / ours)
