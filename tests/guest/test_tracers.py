# SPDX-License-Identifier: MIT
"""Debian's own tracing tools, alone and under `ksymres run`.

Only `make test-tracers` runs the functions named slow_test_*.
"""

import ast
import re
import shlex
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from loaded_code import background, bpf_program, module, shell

pytestmark = pytest.mark.one_kernel

RUN = "ksymres run --stats -- "
CALL_FIXTURE = """perl -e 'open F, "/dev/ksymres_fixture"; ioctl F, 0xd7ff, 0'"""


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, tmp_path, monkeypatch):
    """These tests share one index, which is slow to build in an emulated guest."""
    monkeypatch.setenv("KSYMRES_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "tracers-cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def together(*commands):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(shell, commands))


def served(report, what):
    return int(re.search(f"ksymres: {what}: (\\d+) served", report)[1])


def address_of(name):
    return int(shell(f"ksymres lookup {shlex.quote(name)}").stdout.split()[0], 16)


@contextmanager
def interpreter(prefix, setup):
    """A Python that stays running, as a function from an expression to its value."""
    script = f"import sys; {setup}\nfor line in sys.stdin: print(repr(eval(line)), flush=True)"
    with background(prefix + shlex.join([sys.executable, "-c", script])) as process:
        def evaluate(expression):
            print(expression, file=process.stdin, flush=True)
            return ast.literal_eval(process.stdout.readline())
        yield evaluate


def digest(kallsyms):
    """Leaves out our own BPF programs, near the end. A diff would take minutes."""
    text = kallsyms.read_bytes()
    end = re.sub(rb"(?m)^.*_ksymres\t\[bpf\]\n", b"", text[1 << 21:])
    return zlib.crc32(text[:1 << 21] + end), end[-300:]


def bpftrace(fields, *values):
    program = ('kprobe:do_nanosleep /pid == cpid/ '
               f'{{ printf("{fields}\\n", {", ".join(values)}); exit(); }}')
    return f"bpftrace -q -e {shlex.quote(program)} -c '/bin/sleep 0.1'"


def test_bpftrace():
    command = bpftrace("%s|%s|%lx|%s|%s", "kstack", 'ksym(reg("ip"))', 'kaddr("schedule")',
                       f"ksym({address_of('init_task'):#x})", "ksym(0xffffffffff000000)")
    alone, launched = together(command, RUN + command)
    *expected, stock_data, stock_stray = alone.stdout.strip().split("|")
    *same, data, stray = launched.stdout.strip().split("|")
    assert same == expected
    assert "hrtimer_nanosleep+" in same[0]
    assert same[1:] == ["do_nanosleep", f"{address_of('schedule'):x}"]
    assert data == "init_task" != stock_data
    assert stray == "0xffffffffff000000" != stock_stray
    assert served(launched.stderr, "bpftrace or BCC addresses") > 3
    assert served(launched.stderr, "opens of /proc/kallsyms") >= 1


def test_bpftrace_lists_the_same_probes():
    command = "bpftrace -l 'kprobe:*ovl_*'"
    alone, launched = together(command, RUN + command)
    assert launched.stdout == alone.stdout and "kprobe:ovl_open\n" in alone.stdout
    assert served(launched.stderr, "opens of ftrace's lists of functions") >= 1


def test_bpftrace_with_kallsyms_hidden_and_an_empty_cache(tmp_path):
    hidden = "mount --bind /dev/null /proc/kallsyms && " + RUN + bpftrace("%s", "kstack")
    result = shell(f"KSYMRES_CACHE_DIR={tmp_path}/empty unshare -m sh -c {shlex.quote(hidden)}")
    assert "do_nanosleep+" in result.stdout and "0xffff" not in result.stdout
    assert not (tmp_path / "empty").exists()


def test_bcc_python():
    def ksym(address):
        return f"BPF.ksym({address}, show_module=True, show_offset=True)"

    setup = "import ctypes, os; from bcc import BPF"
    with interpreter("", setup) as alone, interpreter("ksymres run ", setup) as launched:
        for question, answer in [
                (ksym(address_of("vfs_read") + 5), b"vfs_read+0x5 [kernel]"),
                (ksym(address_of("overlay:ovl_open") + 1), b"ovl_open+0x1 [overlay]"),
                (ksym(0x1000), b"[unknown]"),
                ("BPF.ksymname('vfs_read')", address_of("vfs_read")),
                ("BPF.ksymname('ovl_open')", address_of("overlay:ovl_open")),
                ("BPF.ksymname('vfs_rea?')", -1),
                ("BPF.ksymname('no_such_function')", -1),
                ("BPF.sym(ctypes.cast(ctypes.pythonapi.Py_Main, ctypes.c_void_p).value, "
                 "os.getpid(), demangle=False)", b"Py_Main")]:
            assert launched(question) == alone(question) == answer

        with module("KSYMRES_FIXTURE_OTHER_KO"), bpf_program("late"):
            function, program = address_of("other_function"), address_of("bpf:*_late")
            assert launched(ksym(function)) == b"other_function+0x0 [ksymres_fixture_other]"
            assert launched("BPF.ksymname('other_function')") == function
            assert launched(ksym(program + 1)).endswith(b"_late+0x1 [bpf]")
            assert b"other_function" not in alone(ksym(function))
        assert launched(ksym(function)) == b"[unknown]"


def test_bcc_answers_what_ksymres_cannot(tmp_path):
    script = f"""
import ctypes
ctypes.CDLL("libbcc_bpf.so.0")
hooks = ctypes.CDLL(None)
hooks.bcc_symcache_new.restype = ctypes.c_void_p
cache = ctypes.c_void_p(hooks.bcc_symcache_new(-1, None))
symbol = (ctypes.c_char_p * 4)()
print(hooks.bcc_symcache_resolve(cache, ctypes.c_uint64({address_of("vfs_read")}), symbol),
      *symbol[:3])
hooks.bcc_free_symcache(cache, -1)
"""
    command = "mount --bind /dev/null /dev/ksymres && ksymres run --stats --backend module " + \
        shlex.join([sys.executable, "-S", "-c", script])
    result = shell(f"unshare -m sh -c {shlex.quote(command)}")
    assert result.stdout == "0 b'vfs_read' b'vfs_read' b'kernel'\n"
    assert "bpftrace or BCC addresses: 0 served, 1 left to the tool" in result.stderr


def test_a_libbpf_tool():
    def sleeping_stacks(report):
        return {stack.split("    - ")[0].split("sched_switch\n")[-1]
                for stack in report.split("\n\n") if "do_nanosleep" in stack}

    with background(f"{sys.executable} -Suc 'import time; print()\nwhile 1: time.sleep(0.02)'"
                    ) as sleeper:
        sleeper.stdout.readline()
        command = f"offcputime -p {sleeper.pid} 1"
        alone, launched = together(command, RUN + command)
    assert sleeping_stacks(launched.stdout) & sleeping_stacks(alone.stdout)
    assert served(launched.stderr, "opens of /proc/kallsyms") >= 1


def test_a_tool_that_drops_privilege_gets_the_real_file():
    hidden = "all(line[:16] == '0' * 16 for line in open('/proc/kallsyms').readlines(99999))"
    with interpreter("ksymres run ", "import os") as launched:
        assert not launched(hidden)
        launched("os.setuid(65534)")
        assert launched(hidden)


def test_perf_record_report_and_script():
    with module("KSYMRES_FIXTURE_KO"):
        events = ("-e cpu-clock/freq=200/ -e timer:hrtimer_start "
                  f"-e mem:{address_of('fixture_ioctl'):#x}:x")
        with bpf_program("early"):
            launched = shell(f"{RUN}perf record -g {events} -o perf.data -- {CALL_FIXTURE}")
            whole = Path("/proc/kallsyms").read_text()
        assert served(launched.stderr, "opens of /proc/kallsyms") >= 4
        Path("whole").write_text(whole)
        shell("ksymres kallsyms --for perf.data > sparse && ksymres snapshot -o boot.ksym")
        assert len(Path("sparse").read_text()) < len(whole) / 10

        report = "perf report --stdio -q --no-children -g none --sort sym"
        alone, launched = together(report, RUN + report)
        assert launched.stdout == alone.stdout and "[k] fixture_ioctl" in alone.stdout

        stock, expected, sparse = (result.stdout for result in together(
            "perf script", "perf script --kallsyms whole", "perf script --kallsyms sparse"))
        assert sparse == expected and "function=tick_" in sparse and "ksymres_fixture" in sparse
        # Where perf can read /proc/kcore, it files the modules' code under the kernel's name.
        assert re.sub(r"(?m)^(\tffff.*) \(.*\)$", r"\1", sparse) == \
            re.sub(r"(?m)^(\tffff.*) \(.*\)$", r"\1", stock)

    [cached] = Path(".debug/[kernel.kallsyms]").glob("*/kallsyms")
    assert digest(cached) == digest(Path("whole"))

    refusal = shell("ksymres kallsyms --for perf.data", status=2).stderr
    assert "ksymres_fixture is no longer loaded; give --snapshot" in refusal
    assert shell("ksymres kallsyms --for perf.data --snapshot boot.ksym").stdout.count("\n") > 50


def slow_test_perf_record_describes_the_same_kernel():
    def start_size_and_reference(prefix):
        name = "launched" if prefix else "alone"
        shell(f"{prefix}perf record --no-bpf-event -B -N -o {name} true")
        content = Path(name).read_bytes()
        return struct.unpack_from("3Q", content, content.index(b"[kernel.kallsyms]_text") - 24)

    with ThreadPoolExecutor() as pool:
        alone, launched = pool.map(start_size_and_reference, ["", RUN])
    assert launched == alone and alone[2] == address_of("_text")


def test_perf_trace():
    def frames(text):
        return re.findall(r"(\S+) \(\[kernel.kallsyms\]\)", text)

    command = ("perf trace -e timer:hrtimer_start/call-graph=fp/ --filter mode==1 "
               "--libtraceevent_print sleep 0.01")
    alone, launched = together(command, RUN + command)
    assert frames(launched.stderr) == frames(alone.stderr)
    assert "do_nanosleep" in frames(alone.stderr)
    assert "function=hrtimer_wakeup" in launched.stderr
    assert served(launched.stderr, "opens of /proc/kallsyms") >= 4


def slow_test_perf_top():
    with background("dd if=/dev/zero of=/dev/null"), \
            background("ksymres run perf top --stdio -d 1 -F 500 -E 40") as top:
        assert any("[k] vfs_read" in line or "[k] do_syscall_64" in line for line in top.stdout)


def report_both_ways(options=""):
    alone, launched = together(f"trace-cmd report {options}", f"{RUN}trace-cmd report {options}")
    assert zlib.crc32(launched.stdout.encode()) == zlib.crc32(alone.stdout.encode())
    return launched


def test_trace_cmd():
    shell(RUN + "trace-cmd record --file-version 6 -e timer:hrtimer_start -f mode==1 -T -F "
          "sleep 0.01")
    launched = report_both_ways()
    assert "function=hrtimer_wakeup" in launched.stdout and "do_nanosleep" in launched.stdout
    assert served(launched.stderr, "trace-cmd addresses") > 3

    # The preemptirq events, which Debian leaves out, print `_stext + offset` in this way.
    Path("named.dat").write_bytes(
        Path("trace.dat").read_bytes().replace(b"REC->function", b"_stext + 0x10"))
    assert "function=0x" not in report_both_ways("-i named.dat").stdout

    Path("other.dat").write_bytes(
        Path("trace.dat").read_bytes().replace(b" do_nanosleep\n", b" another_boot\n"))
    launched = shell(RUN + "trace-cmd report -i other.dat")
    assert "another_boot" in launched.stdout and "do_nanosleep" not in launched.stdout
    assert "0 served, 1 left to the tool (the trace is from another boot)" in launched.stderr


def slow_test_trace_cmd_with_a_module_that_is_gone():
    with module("KSYMRES_FIXTURE_KO"):
        shell("trace-cmd record -p function -l fixture_ioctl --func-stack " + CALL_FIXTURE)
        Path("more").write_text(f"{address_of('do_syscall_64') + 1:x} t from_another_file\n")
    launched = report_both_ways()
    assert "fixture_ioctl" in launched.stdout and "do_syscall_64" in launched.stdout
    assert served(launched.stderr, "trace-cmd symbol tables") == 1

    assert " vfs_read\n" in report_both_ways("-f").stdout
    merged = report_both_ways("--kallsyms more").stdout
    assert "from_another_file" in merged and "fixture_ioctl" in merged
