# SPDX-License-Identifier: MIT
"""Measures the module, inside a guest. Its figures compare only with each other."""

import os
import subprocess
import tempfile
from pathlib import Path

from measure import TOOL, Command, Samples, print_header, print_times, race
from workloads import functions, save_raw, scattered, stopwatch


def cold(who: str, addresses: Path, count: int, rounds: int) -> Samples:
    # The first round pays for the emulator's translation of the code.
    return Samples(stopwatch("cold", who, addresses, count, rounds + 1)[0].values[1:])


def measure(scratch: Path) -> None:
    os.environ["KSYMRES_CACHE_DIR"] = str(scratch / "cache")
    print_header(f"emulated, Linux {os.uname().release}")
    [address] = scattered(functions()[1000:1001], 1)
    core = save_raw(scratch / "core", [address])
    ours = cold("module", core, 1, 31)
    print_times("first answer, module", ours, "BCC", cold("bcc", core, 1, 5))
    print_times("the same", ours, "eBPF", cold("bpf", core, 1, 31))
    print_times("the same", ours, "eBPF, staying privileged", cold("bpf+privileged", core, 1, 31))
    print_times("the same", ours, "floor, open and an empty ioctl", cold("ioctl", core, 1, 31))

    tool, cat, floor = commands = [Command([TOOL, hex(address)]),
                                   Command(["cat", "/proc/kallsyms"]), Command(["true"])]
    race(*commands, runs=11)
    print_times("`ksymres ADDR`", tool.wall, "`cat /proc/kallsyms`", cat.wall)
    print_times("the same", tool.wall, "floor, `true`", floor.wall)

    subprocess.run(["modprobe", "xfs"], check=True)
    xfs = save_raw(scratch / "xfs", scattered(functions("xfs"), 10_000))
    print_times("10,000 xfs addresses, cold", cold("module", xfs, 10_000, 5),
                "`%pS` for each", cold("each", xfs, 10_000, 3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
