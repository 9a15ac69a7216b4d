# SPDX-License-Identifier: MIT
"""ksymres stacks on what perf script, bpftrace and BCC print, and on folded stacks."""

import collections
import gzip
import json
import random
import re

import pytest

import pprof_file
from perf_data import SYMBOLS, ZED, f
from tiny_kernel import TinyKernel

F1, F2, F3, ZED0 = (f"{address:x}" for address in (f(1), f(2), f(3), ZED + 8))

FORMS = {
    "perf script": (f"""\
# ========
sh 12 [001]  5.000000: PERF_RECORD_COMM: sh:12/12
sh 12 [001]  5.000000: PERF_RECORD_FORK(13:13):(12:12)
Web Content 2 12/13 [001]  5.000001:     250000 cpu-clock:pppH:
\t{ZED0} zed0+0x8 (/lib/modules/6.1/zed-fs.ko.xz)
\t{F1} f1+0x8 ([kernel.kallsyms])
  one.c:12
\t           f82ad std::map<a, b>::at(a const&)+0xd (/usr/lib/libx.so)
\t            1234 [unknown] (/usr/lib/libc.so.6)
\te0d5590000007ffc [unknown] ([unknown])

dd 12 [001]  5.000002:     250000 cpu-clock:pppH:
\t{F2} inner+0x8 (inlined)
\t{F2} f2+0x8 ([kernel.kallsyms])
""", """\
Web Content 2;[unknown];[libc.so.6];std::map<a, b>::at(a const&);f1_[k];zed0_[k] 1
dd;f2_[k];inner_[i] 1
"""),
    "perf script without chains": (f"""\
              dd 12  5.000001:     250000 cpu-clock:  {F1} f1+0x8 ([kernel.kallsyms])
             cc1 13  5.000002:     250000 cpu-clock:      7f0000001000 read+0xd (/lib/libc.so.6)
""", "cc1;read 1\ndd;f1_[k] 1\n"),
    "perf script of an old perf": (f"""\
dd 12 cycles:
\t{F1} f1 ([kernel.kallsyms])
\t{F2} f2 (/usr/lib/debug/boot/vmlinux-3.13)
""", "dd;f2_[k];f1_[k] 1\n"),
    "perf script -F ip": (f"\n\t{F1}\n\t{F2}\n\t          401000\n\n\n\t{F3}\n\n",
                          "401000;f2_[k];f1_[k] 1\nf3_[k] 1\n"),
    "perf script with no symbols": (f"dd 1 1.0: cycles:\n\t{F1} [unknown] ([kernel.kallsyms])\n",
                                    "dd;f1_[k] 1\n"),
    "addresses": (f"{F1}\n0x{F1}\n {F2}\n", "f1_[k] 2\nf2_[k] 1\n"),
    "bpftrace": (f"""\
Attaching 1 probe...

@[]: 7
@[
    f1+8
    0x{F2}
]: 3
@[
\t{F1} f1+8
]: 2
@start[12]: 99
""", "[no stack] 7\nf1_[k] 2\nf2_[k];f1_[k] 3\n"),
    "bpftrace with more keys": ("""\
@s[dd,
    read+13
    __libc_start_call_main+122
,
    f1+8
    entry_SYSCALL_64_after_hwframe+110
, 12]: 3
""", "dd, 12;__libc_start_call_main;read;entry_SYSCALL_64_after_hwframe_[k];f1_[k] 3\n"),
    "bpftrace with one frame": (f"@[f1]: 2\n@[0x{F2}]: 3\n@[{f(3) - 2**64}]: 4\n",
                                "f1_[k] 2\nf2_[k] 3\nf3_[k] 4\n"),
    "BCC profile": ("""\
Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.

    b'f1'
    b'entry_SYSCALL_64_after_hwframe'
    read
    -                dd (12)
        3

    f2
    --
    read
    -                Web Content (13)
        4
""", "Web Content;read;f2_[k] 4\ndd;read;entry_SYSCALL_64_after_hwframe_[k];f1_[k] 3\n"),
    "BCC stackcount": (f"  {F1} f1+0x8\n  zed0+0x8 [zed_fs]\n  dd [12]\n    5\n\nDetaching...\n",
                       "dd;zed0_[k];f1_[k] 5\n"),
    "folded": (f"a b;add;0x{F2};{F1} 12\na b;add;f2_[k];f1_[k] 1\nmain;x_[i] 2\n",
               "a b;add;f2_[k];f1_[k] 13\nmain;x_[i] 2\n"),
    "bpftrace with source lines": ("""\
@[
    [inlined] inner@include/a.h:3
    f1+5@fs/a.c:567
    f2+199@/go/x@v1/a.c:642
]: 3
@[
    [inlined] inner@include/a.h:4
    f1+9@fs/a.c:568
    f2+199@/go/x@v1/a.c:642
]: 2
""", "f2_[k];f1_[k];inner_[i] 5\n"),
    "bpftrace -f json": (r"""{"type": "attached_probes", "data": {"probes": 1}}

{"type": "hist", "data": {"@h": {"\n    f3+5\n": [{"min": 4, "max": 7, "count": 1}]}}}
{"type": "map", "data": {"@": {"a,\n    f1+5\n    f2+9\n": 3, "a,\n    f1+5\n    f2+9\n": 1}}}
{"data": {"@": {"b,": 2}}, "type": "map"}
""", "a;f2_[k];f1_[k] 4\nb;[no stack] 2\n"),
    "wakeuptime": (f"""\
Tracing blocked time (us) by kernel stack... Hit Ctrl-C to end.

    target:          app 2
    {F1} f1
    {F2} f2
    waker:           zed
        120
""", "zed;f2_[k];f1_[k];app 2 120\n"),
    "wakeuptime of libbpf-tools": (
        f"\n\ttarget:          app\n\t{F1} f1\n\t          waker: zed\n\t120\n",
        "zed;f1_[k];app 120\n"),
    "offwaketime": ("""\
    waker:           zed 7
    write
    main
    f3
    f4
    --               --
    f1
    entry_SYSCALL_64_after_hwframe
    read
    target:          app 2 8
        120
""", "app 2;read;entry_SYSCALL_64_after_hwframe_[k];f1_[k];f4_[k];f3_[k];main;write;zed 120\n"),
    "BCC stackcount by process": ("  f1\n    dd [12]\n    5\n", "dd;f1_[k] 5\n"),
    "uniq -c": (f"      3 {F1}\n      2 {F2}\n12345678 {F3}\n",
                "f1_[k] 3\nf2_[k] 2\nf3_[k] 12345678\n"),
    "uniq -c of perf script": (f"      3  {F1}\n      2  {F2}\n", "f1_[k] 3\nf2_[k] 2\n"),
    "uniq -c of stacks": ("   3 a;b\n  12 a;c\n", "a;b 3\na;c 12\n"),
    "perf script -F tid,ip": (f"     12  {F1}\n     12  {F1}\n", "12;f1_[k] 2\n"),
    "perf script -F tid,ip with long IDs": (f"1234567  {F1}\n" * 2, "1234567;f1_[k] 2\n"),
    "perf script -F +misc": (f"dd 12 [001] K 1.0: cycles:  {F1}\nPERF_RECORD_FINISHED_ROUND\n",
                             "dd;f1_[k] 1\n"),
    "folded names that end in numbers": ("a;b 3 5\na;c 2\n", "a;b 3 5\na;c 2\n"),
    "folded addresses": (f"0x{F1} 12\n0x{F2};0x{F1} 3\n", "f1_[k] 12\nf2_[k];f1_[k] 3\n"),
}


@pytest.fixture
def fold(ksymres, tmp_path):
    (tmp_path / "symbols").write_text(SYMBOLS)
    return lambda text, *options, **keywords: ksymres(
        "stacks", "--to", "folded", "--kallsyms", tmp_path / "symbols", *options, stdin=text,
        **keywords)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [
    str.encode, lambda text: text.replace("\n", " \r\n").encode("utf-16"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: gzip.compress(text.expandtabs().rstrip().encode("utf-8-sig"))],
    ids=["plain", "windows", "returns", "spaces"])
def test_forms(fold, form, save):
    text, expected = FORMS[form]
    result = fold(save(text))
    assert (result.stdout.decode(), result.stderr) == (expected, b"")


def test_names_need_no_symbols(ksymres):
    result = ksymres("stacks", "--kallsyms", "/absent", stdin=FORMS["BCC profile"][0])
    assert result.stdout.startswith("# 7 samples\n") and result.stderr == ""


def test_periods_and_events_of_perf_script(fold):
    text = "".join(f"dd 1 1.0: {period} {event}:\n\t{F1} f1+0x8 ([kernel.kallsyms])\n\n"
                   for period, event in [(5, "cycles:p"), (7, "sched:sched_switch")] * 2)
    assert fold(text, "--period").stdout == "dd;f1_[k] 10\n"
    assert fold(text, "--period", "--event", "sched:sched_switch").stdout == "dd;f1_[k] 14\n"


def test_an_address_in_no_symbol_stays_as_it_is(fold):
    result = fold("0xffff888000000000;main 1\n")
    assert result.stdout == "0xffff888000000000_[k];main 1\n" and "no name" in result.stderr


@pytest.mark.parametrize("frame", ["other+0x8", "f9+0x8"])
def test_addresses_beside_another_kernels_names_are_not_named(fold, frame):
    text = f"dd 1 1.0: cycles:\n\t{F2} [unknown] ([kernel.kallsyms])\n" \
           f"\t{F1} {frame} ([kernel.kallsyms])\n"
    result = fold(text)
    assert result.stdout == f"dd;{frame[:-4]}_[k];[unknown]_[k] 1\n"
    assert f"{frame}, which does not fit" in result.stderr
    assert "no inlined calls: the text calls" in fold(text, "--lines").stderr


def test_what_perf_could_not_name_outside_the_core_gets_no_later_codes_name(fold):
    text = f"dd 1 1.0: cycles:\n\t{ZED0} [unknown] ([gone])\n\t{ZED0} [unknown] ([unknown])\n" \
           f"\t{ZED0} [unknown] ([zed_fs])\n\t{F1} f1+0x8 ([kernel.kallsyms])\n"
    assert fold(text).stdout == "dd;f1_[k];zed0_[k];[unknown]_[k];[gone]_[k] 1\n"


def test_a_line_that_cannot_hold_samples_is_only_told(fold):
    result = fold("a;b 1\nWARNING: 3 stack traces could not be displayed.\n")
    assert result.stdout == "a;b 1\n" and "line 2 holds no sample" in result.stderr


# What each tool prints for one sample of a thread.
PRINTERS = {
    "perf script": lambda name: f"{name}    12 [000]     1.000000:       1000 cpu-clock: \n"
                                f"\t{F1} f1+0x8 ([kernel.kallsyms])\n\n",
    "without chains": lambda name: f"{name:>16}    12     1.000000:       1000 cpu-clock:  "
                                   f"{F1} f1+0x8 ([kernel.kallsyms])\n",
    "without times": lambda name: f"{name}    12       1000 cpu-clock: \n\t{F1} f1+0x8\n\n",
    "BCC": lambda name: f"    f1\n    {'-':16} {name} (12)\n        1\n\n",
    "bpftrace": lambda name: f"@[{name}, \n    f1+8\n]: 1\n",
    "bpftrace -f json": lambda name: json.dumps(
        {"type": "map", "data": {"@": {f"{name},\n    f1+8\n": 1}}}) + "\n",
    "folded": lambda name: f"{name};f1_[k] 1\n"}
PIECES = ["#", "@x", "[", "]", "[1]", ":", ": ", " ", " ", "1", "12", "1.5:", "10.0.0.1", "/", "-",
          "(2)", "w", "worker", "deadbeef", "0x1f", "é", "{", '"', "waker:"]


@pytest.mark.parametrize("tool", PRINTERS)
@pytest.mark.unsanitized
def test_any_name_of_a_thread_keeps_its_samples(fold, tool):
    chance = random.Random(tool)
    names = ["#worker-1", "10.0.0.1: w", "@x[1]", "# a", "a 1 1.5: b:", "@x[1]: 3"]
    while len(names) < 400:
        name = "".join(chance.choices(PIECES, k=chance.randint(1, 5))).strip()
        if 0 < len(name.encode()) <= 15 and name not in ("-", "--"):
            names.append(name)
    # Where no time follows, such a name is taken for one.
    names = [name for name in names if tool != "without times" or not re.search(r"\.\d*:", name)]
    # Alone, a name also decides which form the text is taken for.
    for chosen in [names] + [[name] for name in names[:25]]:
        result = fold("".join(map(PRINTERS[tool], chosen)))
        assert set(result.stdout.splitlines()) == {
            f"{name};f1_[k] {count}" for name, count in collections.Counter(chosen).items()}


def test_json_that_is_indented_long_or_has_a_cut_character(fold):
    entries = {f"\n    f{number}+1\n    {'x' * 1000}+1\n": 1 for number in range(1100)}
    for indent in (None, 2):
        text = json.dumps({"type": "map", "data": {"@": entries}}, indent=indent)
        assert fold(text).stdout.count(" 1\n") == 1100
    assert fold(b'{"type": "map", "data": {"@": {"a\xc3,\\n f1+1\\n": 1}}}').stdout == \
        b"a\\xc3;f1_[k] 1\n"


@pytest.mark.parametrize("text, title", [
    (FORMS["wakeuptime"][0], "120 microseconds"), (FORMS["offwaketime"][0], "120 microseconds"),
    ("Tracing off-CPU time (us) of all threads\n\n    f1\n        9\n", "9 microseconds"),
    (FORMS["BCC profile"][0], "7 samples"),
    ("@read_bytes[\n    f1+1\n]: 9\n", "9 bytes of @read_bytes"),
    ("@us[\n    f1+1\n]: 9\n", "9 microseconds of @us"), ("@[\n    f1+1\n]: 9\n", "9 counts of @")],
    ids=range(7))
def test_units(ksymres, text, title):
    top = ksymres("stacks", stdin=text).stdout.splitlines()
    assert top[0] == f"# {title}"
    assert sum(int(row.split()[0]) for row in top[2:]) == int(top[0].split()[1])
    unit = title.split()[1]
    assert pprof_file.read(ksymres("stacks", "--to", "pprof", stdin=text.encode()).stdout) \
        .sample_type == (unit, "count" if unit in ("samples", "counts") else unit)


def test_the_unit_can_be_given(ksymres):
    assert ksymres("stacks", "--unit", "pages", stdin="a;b 2\n").stdout.startswith("# 2 pages\n")


def test_filters(fold):
    text = "".join(f"{name} {task} {time}: cycles:\n\t{F1} f1+0x8 ([kernel.kallsyms])\n\n"
                   for name, task, time in zip("abc", ["5/5", "5/6", "6/7"], [1.5, 2.5, 3.5]))
    for options in (["--pid", "5"], ["--comm", "a,b"], ["--time", "1.5,3"]):
        assert fold(text, *options).stdout == "a;f1_[k] 1\nb;f1_[k] 1\n"
    assert fold("a;b 1\nb;a 2\n", "--comm", "b").stdout == "b;a 2\n"
    assert fold(FORMS["BCC profile"][0], "--pid", "13").stdout == "Web Content;read;f2_[k] 4\n"
    assert fold(FORMS["bpftrace -f json"][0], "--comm", "b").stdout == "b;[no stack] 2\n"
    # By default, perf script prints only the thread's ID.
    assert "-F +pid" in fold(text.replace("5/", ""), "--pid", "5", status=2).stderr
    assert "no times" in fold("a;b 1\n", "--time", "1,2", status=2).stderr


@pytest.mark.parametrize("text, cause", [
    ("", "has no samples"), ("a;b 0\n", "has no samples"), ("hello\n", "no stacks that"),
    ("a;b 1\n\0", "NUL"), ('{"type": "attached_probes"}\n', "has no samples"),
    ("a;b 1\n" + "a;" * 600_000 + "b 1\n", "line 2 is longer"),
    ("a;b 1\na;c 1.5\n", "line 2 is not understood"), ("a;b 1\na;d\n", "line 2 is not understood"),
    ("a;b 3 5\na;c 2 1\n", "line 1 has two counts, as in a differential"),
    (f"    312  {F1}\n    400  {F2}\n", "counts from uniq -c or IDs"),
    (f"a 1 1.0: cycles:\n\t{F1} f1\n\nb 2 1,5 cycles\n", "line 4 is not understood"),
    ("@[\n    a+1\n]: 1\n@[\n    c+1\n", "line 4 starts a stack that has no count"),
    ("    c+1\n]: 2\n@[\n    a+1\n]: 1\n", "line 2 ends a stack that has no start"),
    ("@[\n    a+1\n]: -1\n@[\n    b+1\n]: 1\n", "line 3 has a value that is no count"),
    ("    f1\n        3\n\n    f2\n", "line 4 starts a stack that has no count"),
    ('{"type": "a"}\n{"type": "map", "data": {"@": {"f1": 3', "line 2 starts JSON that is cut")],
    ids=range(16))
def test_refusals(fold, text, cause):
    result = fold(text, status=2)
    assert cause in result.stderr and result.stdout == ""


def test_lines_for_named_frames(ksymres, tmp_path):
    core = TinyKernel(tmp_path).core
    offset = core.offset_after("start_kernel")
    text = f"@[\n    start_kernel+{offset - 1}\n    start_kernel+{offset}\n]: 2\n"
    result = ksymres("stacks", "--to", "folded", "--lines", "--vmlinux", core.path, stdin=text)
    assert result.stdout == ";".join(["start_kernel_[k];outer_[i];inner_[i]"] * 2) + " 2\n"
