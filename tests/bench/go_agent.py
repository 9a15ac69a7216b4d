# SPDX-License-Identifier: MIT
"""The Go package beside Go programs that read /proc/kallsyms, in a guest with a hundred modules.

For "stacks" the program prints the seconds to its first stack, the bytes of heap then in use, the
seconds for a warm stack, the heap after all the stacks, and the allocations of one warm pass.
For "lookup" it prints the seconds.
"""

import os
import random
import subprocess
from pathlib import Path

from measure import BUILD, Samples, print_header, print_memory, print_times
from real_host import STACKS, functions_by_module, load_modules, stacks

PROGRAM = BUILD / "bindings/go/bench"


def race(task: str, words: list[str], *contenders: str) -> list[list[Samples]]:
    rounds = [[subprocess.check_output([PROGRAM, "agent", who, task, *words]).split()
               for who in contenders] for _ in range(4)]
    # The first round pays for the emulator's translation of the code.
    return [[Samples(list(map(float, column))) for column in zip(*lines)]
            for lines in zip(*rounds[1:])]


def measure_stacks() -> None:
    listed = functions_by_module()
    core = random.Random(4).sample(listed[""][:20_000], 2000)
    in_modules = [each for name, functions in listed.items() for each in functions
                  if name not in ("", "bpf")]
    programs = [range(int(line[:16], 16), int(line[:16], 16) + 8) for line in lines()
                if line.endswith("[bpf]")]
    frames = [f"{address:x}" for address in stacks(core, in_modules, in_modules, programs)]
    ours, parser = race("stacks", frames, "ksymres", "parser")
    print_times("first stack: two frames in modules, one in BPF code", ours[0], "parser", parser[0])
    print_memory("heap then in use", ours[1].median, "parser", parser[1].median)
    print_memory(f"heap after {STACKS} different stacks", ours[3].median, "parser",
                 parser[3].median)
    print_times(f"a warm stack, with {ours[4].median / STACKS:g} allocations", ours[2], "parser",
                parser[2])


def lines() -> list[str]:
    return Path("/proc/kallsyms").read_text().splitlines()


def measure_lookup() -> None:
    functions = sorted({line.split()[2] for line in lines()
                        if line[17] in "tT" and "[bpf]" not in line and "." not in line})
    names = random.Random(5).sample(functions, 100)
    ours, parser, scanner = race("lookup", names, "ksymres", "parser", "scanner")
    print_times("look-up of 100 names", ours[0], "parser", parser[0])
    print_times("the same", ours[0], "a scan that keeps no table", scanner[0])


if __name__ == "__main__":
    load_modules()
    print_header(f"Go, with no ksymres.ko; Linux {os.uname().release}")
    # While it waits for its input, this keeps two BPF programs loaded.
    with subprocess.Popen([PROGRAM, "ksymres", f"{functions_by_module()[''][100].start:x}"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        assert holder.stdin and holder.stdout
        holder.stdin.write(b"\n")
        assert holder.stdout.readline() and holder.stdout.readline()
        measure_stacks()
        measure_lookup()
        holder.kill()
