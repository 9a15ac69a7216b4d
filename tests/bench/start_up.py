# SPDX-License-Identifier: MIT
"""How much sooner tools start under `ksymres run`, in a guest that has a hundred modules.

Each figure is the wall time alone over the wall time in that case. The limit is the tool with
ready files mounted over the real ones. Words on the command line choose rows.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import BUILD, TOOL, Command, duration, race, significant
from real_host import load_modules, loaded_modules

KALLSYMS = "/proc/kallsyms"
FUNCTIONS = "/sys/kernel/tracing/available_filter_functions"
# Debian's bpftrace looks here.
FUNCTIONS_IN_DEBUGFS = "/sys/kernel/debug/tracing/available_filter_functions"
RUN = [str(Path(TOOL).resolve()), "run", "--"]
ONE_LINER = "bpftrace -e 'kprobe:vfs_read { @++ } interval:ms:1 { exit(); }'"
ROUNDS = 3
ROWS = {
    f"`cat {KALLSYMS}`": f"cat {KALLSYMS}",
    "`cat available_filter_functions`": f"cat {FUNCTIONS}",
    "`bpftrace -l 'kprobe:tcp_*'`": "bpftrace -l 'kprobe:tcp_*'",
    f"`{ONE_LINER}`": ONE_LINER,
    "`perf trace true`": "perf trace true",
    "`perf record -N --no-bpf-event true`": "perf record -N --no-bpf-event true",
    "a static program that reads both files":
        f"{BUILD.resolve()}/tests/static_reader {KALLSYMS} {FUNCTIONS}",
}


def forget_boot() -> None:
    shutil.rmtree("/run/ksymres", ignore_errors=True)
    shutil.rmtree("cache", ignore_errors=True)


@contextmanager
def ready_files() -> Iterator[None]:
    paths = (KALLSYMS, FUNCTIONS, FUNCTIONS_IN_DEBUGFS)
    for path in paths:
        subprocess.run(["mount", "--bind", f"/run/ready/{Path(path).name}", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", *paths], check=True)


def measure_row(case: str, command: str) -> None:
    argv = shlex.split(command)
    alone, limit, later = Command(argv), Command(argv), Command(RUN + argv)
    first = Command(RUN + argv, before=forget_boot)
    # The emulator translates a program's code as it first runs.
    first.run()
    for _ in range(ROUNDS):
        race(alone, first, runs=1, warm_up=False)
        race(later, runs=2, warm_up=False)
        with ready_files():
            race(limit, runs=2, warm_up=False)
    ratios = " | ".join(f"{significant(alone.wall.median / each.wall.median)}x"
                        for each in (first, later, limit))
    print(f"| {case} | {duration(alone.wall)} | {ratios} |", flush=True)


def measure_table(title: str) -> None:
    Path("/run/ready").mkdir(exist_ok=True)
    for path in (KALLSYMS, FUNCTIONS):
        Path("/run/ready", Path(path).name).write_bytes(Path(path).read_bytes())
    print(f"\n| {title}; {len(loaded_modules())} modules, emulated, Linux {os.uname().release} "
          "| alone | first run | later runs | limit |\n|---|---|---|---|---|")
    for case, command in ROWS.items():
        if not sys.argv[1:] or any(word in case for word in sys.argv[1:]):
            measure_row(case, command)


def main() -> None:
    load_modules()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"HOME": scratch, "KSYMRES_CACHE_DIR": f"{scratch}/cache"}
        if not sys.argv[1:]:
            measure_table("with ksymres.ko")
        subprocess.run(["rmmod", "ksymres"], check=True)
        measure_table("no ksymres.ko")


if __name__ == "__main__":
    main()
