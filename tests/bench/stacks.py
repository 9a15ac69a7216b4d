# SPDX-License-Identifier: MIT
"""usage: stacks.py [SAMPLES]

From perf.data to folded stacks, beside `perf script` alone. All times are CPU time.
"""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TOOL, Command, print_header, print_memory, print_times, race

KSYMRES = str(Path(TOOL).resolve())
FOLD = [KSYMRES, "stacks", "--to", "folded"]
SAMPLE, FINISHED_ROUND = 9, 68
# Files, pipes, page faults and new processes.
WORK = "while :; do ls -lR /usr/include /proc/sys; tar c /usr/include | cksum; " \
       "for i in $(seq 100); do /bin/true; done; done >/dev/null 2>&1"
# Deep stacks of C++ functions, where each frame needs a look-up in a mapping and in a file.
PROGRAM = """
#include <map>
#include <regex>
int main() {
    std::map<std::string, int> seen;
    for (unsigned i = 0;; ++i)
        seen[std::to_string(i % 5000)] += std::regex_search("a" + std::to_string(i),
                                                            std::regex("(a|b)[0-9]*7+"));
}
"""


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, text=True, capture_output=True).stdout


def describe(*arguments: str | Path) -> str:
    counts = [int(line.rsplit(" ", 1)[1]) for line in output_of(*FOLD, *arguments).splitlines()]
    return f"{sum(counts):,} samples, {len(counts):,} stacks"


def record_here(path: Path, samples: int, beside: str = WORK) -> None:
    """The rate of samples varies with the load and the caches, but their size does not."""
    def record(*limit: str, seconds: int) -> None:
        # perf stops its command at the limit, and would then end by the same signal.
        output_of(*"perf record -N -g -F max -m 4096 -e cpu-clock -o".split(), path, *limit, "--",
                  "sh", "-c", f"timeout {seconds} sh -c '{beside} & {WORK}' & "
                              "trap 'kill $!' TERM; wait; true")

    record(seconds=2)
    size = path.stat().st_size / int(output_of(KSYMRES, "stacks", path).split()[1])
    record(f"--max-size={round(samples * size)}B", seconds=600)


def repeat(piped: bytes, path: Path, samples: int) -> None:
    """An emulated guest is slow to sample, so its samples are written again at later times."""
    offset, times, again = 16, [], bytearray()
    while offset < len(piped):
        kind, size = struct.unpack_from("I2xH", piped, offset)
        if kind == SAMPLE:
            times.append((len(again) + 24, struct.unpack_from("Q", piped, offset + 24)[0]))
            again += piped[offset:offset + size]
        offset += size
    with path.open("wb") as file:
        file.write(piped)
        for turn in range(1, -(-samples // len(times))):
            for place, time in times:
                struct.pack_into("Q", again, place, time + turn * 10**11)
            file.write(again + struct.pack("I2xH", FINISHED_ROUND, 8))


def compare(case: str, arguments: list[str | Path], script: list[str | Path]) -> None:
    ours = Command([*FOLD, *arguments])
    case = f"{case}: {describe(*arguments)}"
    race(ours, runs=3, warm_up=False)
    # It takes so long that one run gives both figures.
    with tempfile.NamedTemporaryFile("r") as report:
        peer = Command(["/usr/bin/time", "-f", "%M", "-o", report.name, "perf", "script", *script])
        race(peer, runs=1, warm_up=False)
        peer_memory = int(report.read().split()[-1]) * 1024
    print_times(case, ours.cpu, "`perf script`", peer.cpu)
    print_memory("the same, peak memory", ours.peak_memory(), "`perf script`", peer_memory)


def main(samples: int = 2_000_000) -> None:
    debug = output_of("tests/vm/kernel", "6.1", "dbg").strip()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder, data = Path(name), Path(name, "perf.data")
        output_of("tests/vm/run", "--writable", folder, "--", "sh", "-c", f"""cd {folder}
            perf record --no-bpf-event -N -g -F 2000 -e cpu-clock -o - -- \\
                sh -c 'timeout 5 sh -c "$0 & $0"; true' '{WORK}' >piped
            ksymres snapshot -o guest.ksym && cat /proc/kallsyms >kallsyms""")
        os.environ |= {"HOME": name, "KSYMRES_CACHE_DIR": f"{name}/cache"}

        print_header("From perf.data to folded stacks, CPU time")
        record_here(data, samples)
        compare("recorded here", [data], ["-i", data])
        subprocess.run(["g++", "-O0", "-x", "c++", "-", "-o", folder / "regex"], check=True,
                       input=PROGRAM.encode())
        record_here(data, samples // 16, beside=f"{folder}/regex")
        compare("C, C++ and kernel", [data], ["-i", data])
        repeat((folder / "piped").read_bytes(), data, samples)
        compare("with inlined calls, indexed; a guest's recording, repeated",
                ["--lines", "--index", "--debug-dir", debug, "--snapshot", folder / "guest.ksym",
                 data], ["-i", data, "--kallsyms", folder / "kallsyms"])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
