# SPDX-License-Identifier: MIT
"""Source lines of Debian's 6.1 cloud kernel, beside decode_stacktrace.sh and llvm-symbolizer."""

import collections
import itertools
import random
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import TOOL, Command, print_header, print_memory, print_times, race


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
    (folder / "trace").write_text("".join(
        f"[   12.345678]  {each.name}+{chance.randrange(1, each.size):#x}/{each.extent:#x}\n"
        for each in chance.sample(plain, 30)))
    (folder / "random").write_text("".join(addresses_in(chance.choices(functions, k=100_000))))

    # As in a profile, a few places are hot: the Nth of 200,000 has a weight of 1/N.
    places = addresses_in(chance.choices(functions, k=200_000))
    weights = [1 / rank for rank in range(1, len(places) + 1)]
    (folder / "profile").write_text("".join(chance.choices(places, weights, k=4_000_000)))


def main(folder: Path) -> None:
    release = kernel_part("6.1", "release")
    vmlinux = Path(kernel_part("6.1", "dbg"), f"usr/lib/debug/boot/vmlinux-{release}")
    script = Path(kernel_part("6.12", "source"), "scripts/decode_stacktrace.sh")
    write_inputs(folder, functions_of(vmlinux))

    def ours(arguments: str, stdin: str, cache: str) -> Command:
        def empty_cache() -> None:
            shutil.rmtree(folder / "cold", ignore_errors=True)

        return Command([TOOL, arguments, "--vmlinux", vmlinux], folder / stdin, statuses=(0, 1),
                       env={"KSYMRES_CACHE_DIR": str(folder / cache), "DEBUGINFOD_URLS": ""},
                       before=empty_cache)

    cold_trace, warm_trace = (ours("decode", "trace", cache) for cache in ("cold", "warm"))
    cold, warm = (ours("--lines", "random", cache) for cache in ("cold", "warm"))
    profile = ours("--lines", "profile", "warm")
    addr2line = Command([f"{TOOL}-addr2line", "-fie", vmlinux], folder / "random", env=warm.env)
    offline = {"DEBUGINFOD_URLS": ""}
    stacktrace = Command(["bash", script, vmlinux], folder / "trace", env=offline)
    llvm = Command(["llvm-symbolizer", "-e", vmlinux], folder / "random", env=offline)
    # This builds the index, and brings the debug file into the page cache for all.
    warm.run()

    print_header("Source lines and inlined calls")
    race(cold_trace, warm_trace, stacktrace, runs=3, warm_up=False)
    print_times("30-frame trace, empty cache", cold_trace.wall, script.name, stacktrace.wall, 30)
    print_times("30-frame trace, indexed", warm_trace.wall, script.name, stacktrace.wall)
    race(cold, warm, addr2line, profile, llvm, runs=5, warm_up=False)
    peer, peer_memory = "llvm-symbolizer", llvm.peak_memory()
    print_times("100,000 addresses, empty cache", cold.wall, peer, llvm.wall, 1)
    print_times("the same, CPU time", cold.cpu, peer, llvm.cpu)
    print_memory("the same, peak memory", cold.peak_memory(), peer, peer_memory)
    print_times("100,000 addresses, indexed", warm.wall, peer, llvm.wall, 20)
    print_memory("the same, peak memory", warm.peak_memory(), peer, peer_memory, 5)
    print_times("the same, by ksymres-addr2line", addr2line.wall, peer, llvm.wall, 20)
    print_times("4,000,000 samples, indexed", profile.wall, f"{peer}, 100,000", llvm.wall, 1)
    print_memory("the same, peak memory", profile.peak_memory(), f"{peer}, 100,000", peer_memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
