# SPDX-License-Identifier: MIT
"""Measures what a history costs: while nothing happens, and for each warm stack."""

import subprocess
import tempfile
import time
from pathlib import Path

from measure import BUILD, TOOL, Samples, print_alone, print_header, print_times


def idle_share(path: Path, seconds: float = 10) -> float:
    with subprocess.Popen([TOOL, "snapshot", "--follow", "-o", path]) as follower:
        def cpu_time() -> float:
            return int(Path(f"/proc/{follower.pid}/schedstat").read_text().split()[0]) / 1e9
        time.sleep(4)
        before = cpu_time()
        time.sleep(seconds)
        used = cpu_time() - before
        follower.terminate()
    if follower.returncode != 0:
        raise subprocess.CalledProcessError(follower.returncode, follower.args)
    return used / seconds


def measure(scratch: Path) -> None:
    print_header("history")
    share = idle_share(scratch / "idle.ksym")
    print_alone("an idle `snapshot --follow`", f"{share:.4%} of a CPU")
    for in_bpf in 0, 2, 16:
        output = subprocess.check_output([str(BUILD / "tests/history_stopwatch"), str(in_bpf)])
        timed, plain = (Samples([float(word) for word in output.split()[i::2]]) for i in (0, 1))
        print_times(f"a warm stack of 16 frames, {in_bpf} in BPF", timed, "no history", plain)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder))
