# SPDX-License-Identifier: MIT
"""Debian's tracing tools, alone and with ksymres. All figures are CPU time.

With --guest, the cases that attach to the kernel, which run only in a virtual machine.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import TOOL, Command, Samples, print_header, print_times, race

KSYMRES = str(Path(TOOL).resolve())
RUN = [KSYMRES, "run", "--"]

FIRST_CALL = """
import sys, time
from bcc import BPF
function, argument = getattr(BPF, sys.argv[1]), eval(sys.argv[2])
start = time.process_time()
answer = function(argument)
print(time.process_time() - start, answer)
"""


def output_of(*argv: str) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def compare(case: str, command: str, runs: int) -> None:
    argv = shlex.split(command)
    ours, alone = Command([*RUN, *argv]), Command(argv)
    race(ours, alone, runs=runs)
    print_times(case, ours.cpu, "alone", alone.cpu)


def first_bcc_call(function: str, argument: str) -> None:
    ours, alone = Samples(), Samples()
    python = [sys.executable, "-c", FIRST_CALL, function, argument]
    answers = set()
    for _ in range(9):
        for command, samples in ((RUN + python, ours), (python, alone)):
            seconds, answer = output_of(*command).split()
            samples.values.append(float(seconds))
            answers.add(answer)
    if len(answers) != 1:
        raise ValueError(f"BPF.{function} gave different answers: {answers}")
    print_times(f"BCC Python, first `{function}`", ours, "alone", alone)


def perf_report() -> None:
    output_of(*"perf record -g -o perf.data -- dd if=/dev/zero of=/dev/null count=200000".split())
    sparse = [KSYMRES, "kallsyms", "--for", "perf.data"]
    Path("sparse").write_text(output_of(*sparse))
    report = ["perf", "report", "--stdio"]
    ours, alone = Command([*report, "--kallsyms", "sparse"]), Command(report)
    making = Command(sparse)
    race(ours, making, alone, runs=15)
    print_times("`perf report` on the output of `kallsyms --for`", ours.cpu, "alone", alone.cpu)
    both = Samples([sum(pair) for pair in zip(ours.cpu.values, making.cpu.values)])
    print_times("the same, with the time of `kallsyms --for`", both, "alone", alone.cpu)


def on_the_host(address: int) -> None:
    print_header("Tracing tools, CPU time")
    first_bcc_call("ksym", hex(address))
    first_bcc_call("ksymname", "'vfs_read'")
    compare("`perf record --no-bpf-event true`", "perf record --no-bpf-event true", 15)
    compare("`perf trace` start-up, faults only", "perf trace --no-syscalls -F maj true", 15)
    perf_report()

    hooks = output_of(*RUN, "printenv", "LD_PRELOAD").strip()
    ours, alone = Command(["true"], env={"LD_PRELOAD": hooks}), Command(["true"])
    race(ours, alone, runs=200)
    print_times("a child of the tool that wants no symbols: `true`", ours.cpu, "alone", alone.cpu)


def in_a_guest() -> None:
    print_header("Tracing tools in an emulated guest, CPU time")
    compare("bpftrace, from start to one `kstack`",
            "bpftrace -e 'kprobe:do_nanosleep { print(kstack); exit(); }' -c '/bin/sleep 0.1'", 3)
    output_of(*"trace-cmd record -e timer:hrtimer_start -T -F sleep 0.1".split())
    compare("`trace-cmd report`", "trace-cmd report", 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"HOME": scratch, "KSYMRES_CACHE_DIR": f"{scratch}/cache"}
        # This also builds the index.
        found = subprocess.run([KSYMRES, "lookup", "vmlinux:vfs_read"], stdout=subprocess.PIPE)
        if found.returncode != 0:
            sys.exit("the benchmarks of the tracing tools need kernel addresses")
        if "--guest" in sys.argv:
            in_a_guest()
        else:
            on_the_host(int(found.stdout.split()[0], 16) + 5)


if __name__ == "__main__":
    main()
