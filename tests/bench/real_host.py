# SPDX-License-Identifier: MIT
"""Measures stacks inside a guest that has a hundred modules and two thousand BPF programs."""

import itertools
import os
import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import TOOL, Command, Samples, print_header, print_times, race
from workloads import STOPWATCH, save_raw, scattered, stopwatch

MODULES = 100
PROGRAMS = 2000
STACKS = 500
ONLY_SYSLOG = ("setpriv", "--bounding-set=-all,+syslog")


def loaded_modules() -> list[str]:
    return [line.split()[0] for line in Path("/proc/modules").read_text().splitlines()]


def load_modules() -> None:
    folder = Path("/lib/modules") / os.uname().release / "kernel"
    names = ["xfs", "overlay", "bridge", "veth", "vxlan", "nfsv4", "dm_crypt"]
    names += sorted(path.name.split(".")[0] for path in (folder / "net").glob("netfilter/*.ko*"))
    while len(loaded_modules()) < MODULES:
        subprocess.run(["modprobe", "-a", *names[:10]], check=True)
        del names[:10]


def functions_by_module() -> dict[str, list[range]]:
    """The core's name is empty."""
    starts = defaultdict(set)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        if line[17] in "tT":
            starts[line.partition("\t")[2].strip("[]")].add(int(line[:16], 16))
    return {name: [range(start, end) for start, end in itertools.pairwise(sorted(each))
                   if 16 < end - start < 65536] for name, each in starts.items()}


def stacks(core: list[range], *others: list[range]) -> list[int]:
    """Sixteen frames each: one from each of the others, and the rest from the core."""
    generator = random.Random(3)
    columns = [scattered(generator.sample(among, min(len(among), 1000)), STACKS)
               for among in [*others, *[core] * (16 - len(others))]]
    return [address for stack in zip(*columns) for address in stack]


def warm(frames: Path, *namers: tuple[str, int]) -> dict[tuple[str, int], Samples]:
    """Each namer has a number of threads. They take turns, so that a drift touches all alike."""
    times = {namer: Samples() for namer in namers}
    # Under emulation one process can be twice as fast as the next, by where its memory lies.
    for _ in range(5):
        for (who, threads), samples in times.items():
            prefix = ONLY_SYSLOG if who == "kallsyms" else ()
            rounds = stopwatch("stacks", who, frames, threads, 5, prefix=prefix)[0]
            samples.values.append(rounds.median)
    return times


def cold(who: str, addresses: Path, count: int, prefix: tuple[str, ...] = ()) -> Samples:
    return Samples([stopwatch("cold", who, addresses, count, 1, prefix=prefix)[0].median
                    for _ in range(3)])


def measure_stacks(scratch: Path, listed: dict[str, list[range]], in_modules: list[range]) -> None:
    core = random.Random(4).sample(listed[""][:20_000], 2000)
    programs = [range(each.start, each.start + 8) for each in listed["bpf"]]
    print_header(f"a warm stack; emulated, Linux {os.uname().release}")
    labels = {"module": "module", "bpf": "eBPF", "kallsyms": "kallsyms, only CAP_SYSLOG"}
    plain = [(who, 1) for who in ("bcc", *labels)]

    times = warm(save_raw(scratch / "stacks", stacks(core, in_modules, in_modules)), *plain)
    for who, label in labels.items():
        print_times(f"two frames in modules: {label}", times[who, 1], "BCC", times["bcc", 1])

    # With only CAP_SYSLOG, BPF code is unknown, so there is nothing to compare.
    times = warm(save_raw(scratch / "stacks", stacks(core, in_modules, in_modules, programs)),
                 *plain[:-1], ("module+locate", 1), ("module", 2), ("bpf+locate", 1), ("bpf", 2),
                 ("bpf+detached", 1))
    for who, label in list(labels.items())[:-1]:
        ours = times[who, 1]
        print_times(f"and one in BPF code: {label}", ours, "BCC", times["bcc", 1])
        print_times("the same with LOCATE", times[who + "+locate", 1], "without", ours)
        print_times("the same, two threads", times[who, 2], "one", ours)
    print_times("the same: eBPF, attaching nothing", times["bpf+detached", 1], "BCC",
                times["bcc", 1])


def measure_first_stacks(scratch: Path, core: list[range], in_xfs: list[range]) -> None:
    """A hundred different stacks, each thirty times. No resolver has been busy before."""
    frames = save_raw(scratch / "early", stacks(core, in_xfs, in_xfs)[:100 * 16])
    for mode, label in (("first", "with opening and the first call"),
                        ("early", "after one call that names their frames")):
        # The first round pays for the emulator's translation of the code.
        ours, theirs = (Samples(stopwatch(mode, who, frames, 3000, 6)[0].values[1:])
                        for who in ("bpf", "bcc"))
        print_times(f"first 3,000 stacks, two frames in xfs, {label}", ours, "BCC", theirs)


def measure_without_module(scratch: Path, in_xfs: list[range], in_modules: list[range]) -> None:
    xfs = save_raw(scratch / "xfs", scattered(in_xfs, 1))
    # The first round pays for the emulator's translation of the code.
    first = [Samples(stopwatch("cold", who, xfs, 1, rounds)[0].values[1:])
             for who, rounds in (("auto", 8), ("bcc", 4))]
    print_times("first answer in xfs", first[0], "BCC", first[1])

    cache = scratch / "empty"
    lookup = Command([TOOL, "lookup", "vfs_read"], env={"KSYMRES_CACHE_DIR": str(cache)},
                     before=lambda: shutil.rmtree(cache, ignore_errors=True))
    grep = Command(["grep", "-w", "vfs_read", "/proc/kallsyms"])
    floor = Command(["true"])
    race(lookup, grep, floor, runs=5)
    print_times("`ksymres lookup NAME`, empty cache", lookup.wall, "`grep -w`", grep.wall)
    print_times("the same", lookup.wall, "floor, `true`", floor.wall)

    many = save_raw(scratch / "many", scattered(in_modules, 1_000_000))
    for count in (1, 1000, 30_000, 1_000_000):
        print_times(f"BCC client under `run`: {count:,} in modules",
                    cold("bcc", many, count, (TOOL, "run")), "alone", cold("bcc", many, count))


def measure(scratch: Path) -> None:
    os.environ["KSYMRES_CACHE_DIR"] = str(scratch / "cache")
    load_modules()
    with subprocess.Popen([STOPWATCH, "load", str(PROGRAMS)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout and holder.stdout.readline()
        listed = functions_by_module()
        in_modules = [each for name, functions in listed.items() for each in functions
                      if name not in ("", "bpf", "ksymres")]
        measure_stacks(scratch, listed, in_modules)
        subprocess.run(["rmmod", "ksymres"], check=True)
        print_header("no ksymres.ko; the same guest")
        measure_first_stacks(scratch, listed[""][:20_000], listed["xfs"])
        measure_without_module(scratch, listed["xfs"], in_modules)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        measure(Path(scratch_folder))
