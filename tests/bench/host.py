# SPDX-License-Identifier: MIT
"""Measures the library and the tool on this machine, and draws docs/scaling.svg."""

import os
import random
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import plot
from measure import (BUILD, TOOL, Command, Samples, duration, megabytes, print_header, print_memory,
                     print_row, print_times, race)
from workloads import (STOPWATCH, functions, recorded_profile, save_log, save_raw, save_text,
                       scattered, stopwatch)

SIZES = [10 ** power for power in range(8)]
PROFILE_SIZE = 4_000_000


def cold(racers: Sequence[str], addresses: Path, count: int,
         runs: int) -> list[tuple[Samples, Samples]]:
    """Each run is a new process. "saved" is BCC with a copy of /proc/kallsyms in its place."""
    with_copy = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /proc/kallsyms && exec "$@"',
                 str(addresses.parent / "kallsyms")]
    results = [(Samples(), Samples()) for _ in racers]
    for _ in range(runs):
        for who, totals in zip(racers, results):
            once = stopwatch("cold", "bcc" if who == "saved" else who, addresses, count, 1,
                             prefix=with_copy if who == "saved" else ())
            for total, samples in zip(totals, once):
                total.values += samples.values
    return results


def warm(racers: Sequence[tuple[str, int]], addresses: Path) -> list[Samples]:
    results = [Samples() for _ in racers]
    for _ in range(3):
        for (who, threads), total in zip(racers, results):
            total.values += stopwatch("warm", who, addresses, threads, 5)[0].values
    return results


def first_answers(uniform: Path) -> None:
    ours, text, bcc, saved, read = (
        times for times, _ in cold(["bpf", "kallsyms", "bcc", "saved", "read"], uniform, 1, 21))
    print_times("first answer, eBPF", ours, "BCC", bcc)
    print_times("the same", ours, "BCC on a saved copy", saved)
    print_times("first answer, kallsyms backend", text, "bare read", read)
    with subprocess.Popen([STOPWATCH, "load", "10000"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not holder.stdout.readline():
            raise RuntimeError("the BPF programs did not load")
        [(crowded, _)] = cold(["bpf"], uniform, 1, 21)
        [(crowded_bcc, _)] = cold(["bcc"], uniform, 1, 3)
    print_times("first answer with 10,000 BPF programs loaded", crowded, "with none", ours)
    print_times("the same", crowded, "BCC", crowded_bcc)


def whole_processes(address: int) -> None:
    tool, lookup, cat, grep, floor = commands = [
        Command([TOOL, hex(address)]), Command([TOOL, "lookup", "tcp_sendmsg"]),
        Command(["cat", "/proc/kallsyms"]),
        # Writing to /dev/null, grep would stop at the first match.
        Command(["grep", "-w", "tcp_sendmsg", "/proc/kallsyms"], stdout=Path("/dev/zero")),
        Command(["true"])]
    race(*commands, runs=51)
    print_times("`ksymres ADDR`", tool.wall, "`cat /proc/kallsyms`", cat.wall)
    print_times("the same", tool.wall, "floor, `true`", floor.wall)
    print_times("`ksymres lookup NAME`", lookup.wall, "`grep -w`", grep.wall)


def warm_batches(profile: Path, hot: Path) -> None:
    ours, two, bcc, floor = warm([("bpf", 1), ("bpf", 2), ("bcc", 1), ("buckets", 1)], profile)
    print_times("recorded profile", ours, "BCC", bcc)
    print_times("the same", ours, "floor, bucketed table", floor)
    print_times("the same, two threads on one resolver", two, "one thread", ours)
    ours, bcc = warm([("bpf", 1), ("bcc", 1)], hot)
    print_times("5,000 hot functions", ours, "BCC", bcc)


def memory(profile: Path, uniform: Path, scratch: Path) -> None:
    for case, addresses, count in (("100 addresses", uniform, 100),
                                   ("recorded profile", profile, PROFILE_SIZE)):
        (_, ours), (_, bcc) = cold(["bpf", "bcc"], addresses, count, 3)
        print_memory(case, ours.median, "BCC", bcc.median)
    [index] = (scratch / "cache").iterdir()
    print_memory("the index on disk", index.stat().st_size, "the text",
                 (scratch / "kallsyms").stat().st_size)


def library_scaling(uniform: Path) -> dict[str, list[float]]:
    racers = {"ksymres": "bpf", "BCC": "bcc", "BCC on a saved copy": "saved"}
    lines: dict[str, list[float]] = {name: [] for name in racers}
    for size in SIZES:
        results = cold(list(racers.values()), uniform, size, 5 if size < 10 ** 7 else 3)
        print_times(f"{size:,}", results[0][0], "BCC", results[1][0])
        for name, (times, _) in zip(racers, results):
            lines[name].append(times.median)
    return lines


def through_tool(case: str, text: Path) -> tuple[float, float]:
    ours = Command([TOOL], stdin=text, statuses=(0, 1))
    client = Command([BUILD / "tests/bcc_client"], stdin=text)
    race(ours, client, runs=5 if text.stat().st_size < 10 ** 8 else 3)
    print_row(case, f"{duration(ours.wall)}, {megabytes(ours.peak_memory())}",
              f"BCC client: {duration(client.wall)}, {megabytes(client.peak_memory())}",
              client.wall.median / ours.wall.median)
    return ours.wall.median, client.wall.median


def annotating(scratch: Path, profile: Sequence[int]) -> None:
    for size in (10 ** 8, 10 ** 9):
        log = save_log(scratch / "log", profile, size)
        ours, cat = Command([TOOL, "annotate", log]), Command(["cat", log])
        race(ours, cat, runs=3)
        print_row(f"{megabytes(size)} of log",
                  f"{megabytes(size / ours.wall.median)}/s, in {megabytes(ours.peak_memory())}",
                  f"floor, `cat`: {megabytes(size / cat.wall.median)}/s",
                  cat.wall.median / ours.wall.median)


def measure(scratch: Path) -> None:
    os.environ["KSYMRES_CACHE_DIR"] = str(scratch / "cache")
    (scratch / "kallsyms").write_bytes(Path("/proc/kallsyms").read_bytes())
    text = functions()
    spread = scattered(text, SIZES[-1])
    frames = recorded_profile(scratch, PROFILE_SIZE)
    uniform = save_raw(scratch / "uniform", spread)
    profile = save_raw(scratch / "profile", frames)
    hot = save_raw(scratch / "hot", scattered(random.Random(3).sample(text, 5000), 10 ** 6))
    print(f"\nLinux {os.uname().release}: {len(text):,} functions; "
          f"the profile has {len(set(frames)):,} distinct addresses")

    print_header("whole process")
    whole_processes(spread[0])
    print_header("warm, for each address")
    warm_batches(profile, hot)
    print_header("memory added")
    memory(profile, uniform, scratch)
    print_header("library: addresses from a new resolver")
    library = library_scaling(uniform)
    print_header("tool: addresses as text")
    ours, client = zip(*(through_tool(f"{size:,}", save_text(scratch / "text", spread[:size]))
                         for size in SIZES))
    through_tool(f"{PROFILE_SIZE:,} profile frames", save_text(scratch / "text", frames))
    print_header("annotate")
    annotating(scratch, frames)
    # Last, because the kernel takes a while to free 10,000 programs.
    print_header("library, cold")
    first_answers(uniform)
    plot.draw(Path("docs/scaling.svg"), SIZES, {
        "Library, from a new resolver": library,
        "Whole process, text in and out": {"ksymres": ours, "BCC": client}})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
