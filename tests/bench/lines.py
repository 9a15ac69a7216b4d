# SPDX-License-Identifier: MIT
"""Source lines of Debian's 6.1 cloud kernel, beside decode_stacktrace.sh and llvm-symbolizer.

LINES_PEER and LINES_PEER_INDEXED may each hold the command of one more symbolizer. In it, {vmlinux}
stands for the debug file. It gets hex addresses in place of {addresses}, or else on standard input.
"""

import collections
import itertools
import os
import random
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import (TOOL, Command, duration, print_alone, print_header, print_memory, print_times,
                     race)


@dataclass
class Function:
    name: str
    start: int
    size: int
    extent: int  # to the next symbol, as %pS prints it


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE).stdout


def kernel_part(name: str, part: str) -> str:
    return output_of("tests/vm/kernel", name, part).strip()


def functions_of(vmlinux: Path) -> list[Function]:
    rows = [line.split() for line in output_of("nm", "-nS", "--defined-only", vmlinux).splitlines()]
    following = dict(itertools.pairwise(sorted({int(row[0], 16) for row in rows})))
    return [Function(row[3], start, int(row[1], 16), following[start] - start) for row in rows
            if len(row) == 4 and row[2] in "tT" for start in [int(row[0], 16)]]


def write_inputs(folder: Path, functions: list[Function]) -> None:
    chance = random.Random(1)

    def addresses_in(chosen: list[Function]) -> list[str]:
        return [f"{each.start + chance.randrange(each.size):#x}\n" for each in chosen]

    # decode_stacktrace.sh gets namesakes wrong, and static call stubs have no source.
    names = collections.Counter(each.name for each in functions)
    plain = [each for each in functions if names[each.name] == 1 and each.size > 8]
    frames = [(each, chance.randrange(1, each.size)) for each in chance.sample(plain, 30)]
    (folder / "trace").write_text("".join(
        f"[   12.345678]  {each.name}+{offset:#x}/{each.extent:#x}\n" for each, offset in frames))
    (folder / "few").write_text("".join(f"{each.start + offset:#x}\n" for each, offset in frames))
    (folder / "none").write_text("")
    (folder / "random").write_text("".join(addresses_in(chance.choices(functions, k=100_000))))

    # As in a profile, a few places are hot: the Nth of 200,000 has a weight of 1/N.
    places = addresses_in(chance.choices(functions, k=200_000))
    weights = [1 / rank for rank in range(1, len(places) + 1)]
    (folder / "profile").write_text("".join(chance.choices(places, weights, k=4_000_000)))


def outside_peer(variable: str, vmlinux: Path, addresses: Path) -> Command | None:
    argv = [word for each in shlex.split(os.environ.get(variable, ""))
            for word in (addresses.read_text().split() if each == "{addresses}"
                         else [each.replace("{vmlinux}", str(vmlinux))])]
    return Command(argv, addresses) if argv else None


def main(folder: Path) -> None:
    release = kernel_part("6.1", "release")
    vmlinux = Path(kernel_part("6.1", "dbg"), f"usr/lib/debug/boot/vmlinux-{release}")
    script = Path(kernel_part("6.12", "source"), "scripts/decode_stacktrace.sh")
    write_inputs(folder, functions_of(vmlinux))

    def ours(arguments: str, stdin: str, cache: str) -> Command:
        def empty_cache() -> None:
            shutil.rmtree(folder / "cold", ignore_errors=True)

        argv: list[str | Path] = (
            [f"{TOOL}-addr2line", "-fie", vmlinux] if arguments == "addr2line"
            else [TOOL, *arguments.split(), "--vmlinux", vmlinux])
        return Command(argv, folder / stdin, statuses=(0, 1),
                       env={"KSYMRES_CACHE_DIR": str(folder / cache), "DEBUGINFOD_URLS": ""},
                       before=empty_cache if cache == "cold" else None)

    def print_outside(case: str, command: Command, variable: str, addresses: str) -> None:
        if other := outside_peer(variable, vmlinux, folder / addresses):
            race(other, runs=3)
            print_times(case, command.wall, Path(other.argv[0]).name, other.wall)

    cold_trace, warm_trace = (ours("decode", "trace", cache) for cache in ("cold", "warm"))
    cold, warm = (ours("--lines", "random", cache) for cache in ("cold", "warm"))
    profile = ours("--lines", "profile", "warm")
    addr2line = ours("addr2line", "random", "warm")
    cold_few, warm_few = (ours("addr2line", "few", cache) for cache in ("cold", "warm"))
    cold_named, warm_named = (ours("--lines", "few", cache) for cache in ("cold", "warm"))
    offline = {"DEBUGINFOD_URLS": ""}
    stacktrace = Command(["bash", script, vmlinux], folder / "trace", env=offline)
    llvm = Command(["llvm-symbolizer", "-e", vmlinux], folder / "random", env=offline)
    # This builds the index, and brings the debug file into the page cache for all.
    warm.run()

    print_header("Source lines and inlined calls")
    peer = "llvm-symbolizer"
    llvm_few = Command([peer, "-e", vmlinux], folder / "few", env=offline)
    race(cold_trace, cold_few, cold_named, llvm_few, runs=7)
    # What each costs before its first address: the start of the process, and opening the files.
    floors = [ours(form, "none", "warm") for form in ("decode", "addr2line", "--lines")]
    nothing = Command(["true"])
    race(warm_trace, warm_few, warm_named, *floors, nothing, runs=31)
    race(stacktrace, runs=1, warm_up=False)
    for case, without, indexed, floor in zip(
            ("30-frame trace", "30 addresses by ksymres-addr2line",
             "30 addresses with names, by --lines"),
            (cold_trace, cold_few, cold_named), (warm_trace, warm_few, warm_named), floors):
        print_times(f"{case}, empty cache", without.wall, peer, llvm_few.wall)
        print_outside("the same", without, "LINES_PEER", "few")
        print_times(f"{case}, indexed", indexed.wall, peer, llvm_few.wall)
        print_outside("the same", indexed, "LINES_PEER_INDEXED", "few")
        print_times("its floor: the same run with no input", floor.wall, peer, llvm_few.wall)
    print_times("the floor of any process: true", nothing.wall, peer, llvm_few.wall)
    print_times("30-frame trace, empty cache", cold_trace.wall, script.name, stacktrace.wall)
    index, = (folder / "warm").glob("*.lines*")
    print_memory("the line index", index.stat().st_size, "the vmlinux", vmlinux.stat().st_size)

    for case, query in (("FILE:LINE", "fs/read_write.c:493"), ("--inlined", "--inlined=kmalloc"),
                        ("--in-file", "--in-file=kernel/bpf/*.c")):
        reverse = ours(f"lookup {query}", "few", "warm")
        race(reverse, runs=7)
        print_alone(f"lookup {case}, indexed", duration(reverse.wall))

    race(cold, warm, addr2line, profile, llvm, runs=3, warm_up=False)
    peer_memory = llvm.peak_memory()
    print_times("100,000 addresses, empty cache", cold.wall, peer, llvm.wall)
    print_outside("the same", cold, "LINES_PEER", "random")
    print_times("the same, CPU time", cold.cpu, peer, llvm.cpu)
    print_memory("the same, peak memory", cold.peak_memory(), peer, peer_memory)
    print_times("100,000 addresses, indexed", warm.wall, peer, llvm.wall)
    print_outside("the same", warm, "LINES_PEER_INDEXED", "random")
    print_memory("the same, peak memory", warm.peak_memory(), peer, peer_memory)
    print_times("the same, by ksymres-addr2line", addr2line.wall, peer, llvm.wall)
    print_times("4,000,000 samples, indexed", profile.wall, f"{peer}, 100,000", llvm.wall)
    print_memory("the same, peak memory", profile.peak_memory(), f"{peer}, 100,000", peer_memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
