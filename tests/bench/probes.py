# SPDX-License-Identifier: MIT
"""Measures `ksymres probes` inside a guest that has a hundred modules."""

import os
import random
import tempfile
from pathlib import Path

from measure import TOOL, Command, print_header, print_times, race
from real_host import load_modules

LISTS = ["/proc/kallsyms", "/sys/kernel/tracing/available_filter_functions"]


def measure(scratch: Path) -> None:
    os.environ["KSYMRES_CACHE_DIR"] = str(scratch / "cache")
    load_modules()
    listed = [line.split()[0] for line in Path(LISTS[1]).read_text().splitlines()
              if not line.startswith("__ftrace_invalid")]
    names = random.Random(5).sample(listed, 100)
    table = Path("/run/ksymres/probes")

    peer = Command(["cat", *LISTS])
    # A few listed functions accept no probe at all.
    hundred = Command([TOOL, "probes", *names], statuses=(0, 1))
    traceable = Command([TOOL, "lookup", "--traceable", "vfs_*"])
    missing = Command([*hundred.argv, "no_such_function"], statuses=(1,))
    floor = Command(["true"])
    first = Command(hundred.argv, statuses=(0, 1), before=lambda: table.unlink(missing_ok=True))
    race(peer, first, hundred, missing, traceable, floor, runs=5)

    print_header(f"where to attach; emulated, Linux {os.uname().release}")
    both = "reading kallsyms and ftrace's list"
    print_times("`ksymres probes`, 100 new names", first.wall, both, peer.wall)
    print_times("the same names again", hundred.wall, both, peer.wall)
    print_times("the same", hundred.wall, "floor, `true`", floor.wall)
    print_times("100 names, and one that is missing", missing.wall, both, peer.wall)
    print_times("`ksymres lookup --traceable 'vfs_*'`", traceable.wall, both, peer.wall)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        measure(Path(scratch_folder))
