# SPDX-License-Identifier: MIT
"""Debian 13's tracers, alone and under `ksymres run`, in a root folder that holds them."""

import os
import re
import shlex
from pathlib import Path

import pytest
from loaded_code import background, shell

BUILD = os.environ["KSYMRES_BUILD"]
RUN = f"{BUILD}/bin/ksymres run --stats -- "
KALLSYMS, LISTS = "opens of /proc/kallsyms", "opens of ftrace's lists of functions"


@pytest.fixture(scope="module")
def both_ways():
    root = Path(os.environ["KSYMRES_NEW_TRACERS"])
    shell(f"modprobe xfs; mount --bind {root} {root}")
    for folder in ("/proc", "/sys", "/dev", "/run", BUILD):
        shell(f"mkdir -p {root}{folder} && mount --rbind {folder} {root}{folder}")

    def run(command, *requests):
        alone, launched = (shell(f"chroot {root} sh -c {shlex.quote(prefix + command)}")
                           for prefix in ("", RUN))
        for request in requests:
            assert re.search(f"{request}: [1-9]\\d* served", launched.stderr), launched.stderr
        return alone, launched
    return run


def test_bpftrace_lists_and_stacks(both_ways):
    alone, launched = both_ways("bpftrace -l 'kprobe:*_open'", LISTS)
    assert sorted(launched.stdout.split()) == sorted(alone.stdout.split())
    assert "xfs_file_open" in alone.stdout
    program = "kprobe:do_nanosleep /pid == cpid/ { print(kstack); exit(); }"
    alone, launched = both_ways(f"bpftrace -q -e '{program}' -c '/bin/sleep 0.1'", LISTS)
    assert launched.stdout == alone.stdout and "hrtimer_nanosleep+" in alone.stdout


def test_bcc(both_ways):
    script = ("from bcc import BPF; print(sorted(BPF.get_kprobe_functions(b'xfs_file_.*')), "
              "BPF.ksym(BPF.ksymname('xfs_file_open') + 1, True, True))")
    alone, launched = both_ways(f'python3 -c "{script}"', KALLSYMS, LISTS, "BCC names")
    assert launched.stdout == alone.stdout and "xfs_file_open+0x1 [xfs]" in alone.stdout


def test_a_libbpf_tool(both_ways):
    def sleeping_stacks(report):
        return {stack.split("    - ")[0].split("sched_switch\n")[-1]
                for stack in report.split("\n\n") if "do_nanosleep" in stack}

    with background("python3 -Suc 'import time; print()\nwhile 1: time.sleep(0.02)'") as sleeper:
        sleeper.stdout.readline()
        alone, launched = both_ways(f"offcputime-libbpf -p {sleeper.pid} 1", KALLSYMS)
    assert sleeping_stacks(launched.stdout) & sleeping_stacks(alone.stdout)


def test_perf(both_ways):
    def frames(text):
        return re.findall(r"(\S+) \(\[kernel.kallsyms\]\)", text)

    alone, launched = both_ways(
        "perf trace -e timer:hrtimer_start/call-graph=fp/ --filter mode==1 sleep 0.01", KALLSYMS)
    assert frames(launched.stderr) == frames(alone.stderr) and "do_nanosleep" in alone.stderr


def test_pwru(both_ways):
    def functions(text):
        return {line.split()[-1] for line in text.splitlines() if "icmp" in line}

    with background("/run/vm/busybox ping -q -i 0.2 127.0.0.1"):
        alone, launched = both_ways("pwru --filter-func 'icmp_(rcv|echo)' --output-limit-lines 6",
                                    KALLSYMS, LISTS)
    assert functions(launched.stdout) == functions(alone.stdout) == {"icmp_rcv", "icmp_echo"}
