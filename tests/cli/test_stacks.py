# SPDX-License-Identifier: MIT
"""ksymres stacks on perf.data, and what it writes. Text is in test_stacks_text.py."""

import collections
import gzip
import os
import pty
import random
import re
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bpf_turns
import made_histories
import pprof_file
from perf_data import (CALLCHAIN, IDENTIFIER, IN_KERNEL, IP, KERNEL, MODULE, PERIOD, RAW,
                       SAMPLE_ID_ALL, SYMBOLS, TEXT, TID, TIME, TIMED, ZED, build_id, comm, event,
                       event_names, f, fork, lost, mapping, record, recording, stack, symbol,
                       user_mapping, watched, words)
from tiny_kernel import TinyKernel

BPF = ZED + 0x100000
PING, PONG = "bpf_prog_00000000000000aa_ping", "bpf_prog_00000000000000bb_pong"
SVG = "{http://www.w3.org/2000/svg}"


def counts(text):
    return {frames: int(count) for frames, count in
            (line.replace("_[k]", "").rsplit(" ", 1) for line in text.splitlines())}


@pytest.fixture
def stacks(ksymres, tmp_path):
    (tmp_path / "symbols").write_text(SYMBOLS)

    def run(data, *options, events=(TIMED,), features={}, kernel=KERNEL, **keywords):
        (tmp_path / "perf.data").write_bytes(recording(kernel + data, events, features))
        return ksymres("stacks", "--kallsyms", tmp_path / "symbols", *options,
                       tmp_path / "perf.data", **keywords)
    return run


@pytest.fixture
def folded(stacks):
    return lambda *arguments, **keywords: counts(
        stacks(*arguments, "--to", "folded", **keywords).stdout)


def test_top_counts_a_recursive_function_once(stacks):
    data = MODULE + stack(f(1), f(2), f(2), f(3)) * 2 + stack(f(2), f(3)) + stack(ZED + 8, f(3))
    assert stacks(data, "--guess", features=event_names("cycles")).stdout == """\
# 4 samples of cycles
 self   self%  total  total%  function
    2  50.00%      2  50.00%  f1
    1  25.00%      3  75.00%  f2
    1  25.00%      1  25.00%  zed0 [zed_fs] ?
    0   0.00%      4 100.00%  f3
"""


def test_only_return_addresses_name_the_call_before_them(folded, tmp_path):
    (tmp_path / "symbols").write_text(SYMBOLS.replace(" f7\n", " asm_sysvec_call_function\n"))
    assert folded(stack(f(2) - 8, f(7), f(4) - 8, f(6) - 8)) == \
        {"swapper;f5;f4;asm_sysvec_call_function;f2": 1}


def test_a_precise_sample_counts_where_it_was_and_not_where_it_skidded_to(folded):
    assert folded(record(9, words(1, f(1), 0, 0, 1, 3, IN_KERNEL, f(2), f(3)))) == \
        {"swapper;f3;f1": 1}


BOTH_CPUS = struct.pack("4H", 2, 0, 0, 1)


def test_bpf_programs_are_named_as_of_each_sample_in_any_order_of_records(folded):
    records = [watched(-1, BOTH_CPUS), symbol(PING, BPF, 0), stack(BPF + 8, time=5),
               symbol(PING, BPF, 10, gone=True), stack(BPF + 8, time=15),
               symbol(PONG, BPF, 20), stack(BPF + 8, time=25) * 2]
    for order in (records, reversed(records)):
        assert folded(b"".join(order)) == \
            {f"swapper;{PING}": 1, "swapper;[unknown]": 1, f"swapper;{PONG}": 2}


@pytest.mark.parametrize("data, reason", [
    (stack(BPF + 8), "does not say what code"),
    (stack(ZED + 8), "does not say what code"),
    (symbol(PING, BPF, 1) + lost(50) + stack(BPF + 8), "perf lost records")],
    ids=["bpf", "module", "lost"])
def test_what_lies_there_now_gives_no_name(stacks, data, reason):
    result = stacks(data, "--to", "folded")
    assert counts(result.stdout) == {"swapper;[unknown]": 1}
    assert "1 of 1 samples" in result.stderr and reason in result.stderr


def test_after_lost_records_a_program_that_is_still_there_keeps_its_name(folded):
    name = f"bpf_prog_{0:016x}_p"
    assert folded(symbol(name, BPF, 0) + lost(50) + stack(BPF + 8)) == \
        {f"swapper;{name}": 1}


@pytest.mark.parametrize("more, is_confirmed", [
    (watched(-1, BOTH_CPUS), True), (watched(-1, struct.pack("4H", 0, 2, 0, 1)), True),
    (watched(-1, struct.pack("3H6xI", 1, 1, 4, 0b101)), True),
    (watched(-1, struct.pack("4H", 2, 0, 1, 1)), False), (watched(77, BOTH_CPUS), False),
    (b"", False), (watched(77, BOTH_CPUS) + symbol(PING, BPF, 200, gone=True), True)],
    ids=["range", "list", "mask", "one cpu", "one task", "old perf", "seen to go"])
def test_a_program_that_perf_might_not_have_seen_go_is_only_a_guess(stacks, more, is_confirmed):
    result, guessed = (stacks(more + symbol(PING, BPF, 0) + stack(BPF + 8), "--to", "folded", *flag,
                              features={7: struct.pack("II", 4, 2)}) for flag in ([], ["--guess"]))
    assert counts(result.stdout) == {f"swapper;{PING if is_confirmed else '[unknown]'}": 1}
    assert counts(guessed.stdout) == {f"swapper;{PING}" + " ?" * (not is_confirmed): 1}
    assert result.stderr == "" if is_confirmed else "perf record -a" in result.stderr


def test_a_program_that_is_still_there_needs_no_warning(stacks):
    assert stacks(symbol(f"bpf_prog_{0:016x}_p", BPF, 0) + stack(BPF + 8)).stderr == ""


def test_a_module_whose_build_nothing_shows_is_only_a_guess(stacks, folded):
    result = stacks(MODULE + stack(ZED + 8), "--to", "folded")
    assert counts(result.stdout) == {"swapper;[zed_fs]": 1}
    assert "zed_fs. perf record --buildid-all" in result.stderr and "--guess" in result.stderr
    assert folded(MODULE + stack(ZED + 8), "--guess") == {"swapper;zed0 ?": 1}


@pytest.mark.parametrize("is_monotonic", [True, False])
def test_a_followed_snapshot_asks_for_times_only_if_there_are_none(ksymres, tmp_path, is_monotonic):
    use_clockid = 1 << 25
    description = bytearray(event(IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN,
                                  flags=SAMPLE_ID_ALL | use_clockid * is_monotonic))
    struct.pack_into("i", description, 92, time.CLOCK_MONOTONIC)
    (tmp_path / "run.ksym").write_bytes(made_histories.turns())
    (tmp_path / "perf.data").write_bytes(recording(
        mapping("[kernel.kallsyms]_stext", TEXT, 0x100, TEXT)
        + stack(made_histories.MODULE + 8, time=13 * made_histories.SECOND), [bytes(description)]))
    result = ksymres("stacks", "--snapshot", tmp_path / "run.ksym", tmp_path / "perf.data")
    assert ("loop_exit" in result.stdout) == is_monotonic
    assert result.stderr == "" if is_monotonic else "-k monotonic" in result.stderr


def test_a_module_that_is_gone_never_gets_its_successors_names(stacks):
    result = stacks(mapping("[gone]", ZED, 0x1000) + stack(ZED + 8, f(1)), "--to", "folded")
    assert counts(result.stdout) == {"swapper;f1;[gone]": 1}
    assert "lack the module gone" in result.stderr


WITH_MODULE_FREE = [TIMED, event(IDENTIFIER | TID | TIME | RAW, flags=SAMPLE_ID_ALL)]


def module_free(time):
    fields = bytes(8) + struct.pack("HH", 12, 7) + b"zed_fs\0\0"
    return record(9, words(2, 0, time) + struct.pack("I", len(fields)) + fields)


def test_the_tracepoint_module_free_ends_a_module(folded):
    assert folded(MODULE + stack(ZED + 8, time=40) + module_free(50) + stack(ZED + 8, time=60),
                  "--guess", events=WITH_MODULE_FREE,
                  features=event_names("cycles", "module:module_free")) == \
        {"swapper;zed0 ?": 1, "swapper;[unknown]": 1}


def test_without_times_code_that_was_replaced_is_unknown(folded):
    def untimed(data):
        return record(17, data[8:-24])

    data = untimed(symbol(PING, BPF, 0)) + record(9, words(BPF + 8, 0)) + \
        untimed(symbol(PING, BPF, 0, gone=True)) + untimed(symbol(PONG, BPF, 0))
    assert folded(data, events=[event(IP | CALLCHAIN)]) == {"swapper;[unknown]": 1}


def test_threads_and_files_are_named_as_of_each_sample(folded):
    data = comm(5, "sh", 1) + user_mapping(5, "/bin/sh", 0x1000, 2) + fork(6, 5, 10) + \
        user_mapping(5, "/lib/late.so", 0x1000, 15) + comm(6, "dd", 30) + \
        user_mapping(6, "/bin/dd", 0x1000, 31)
    data += stack(0x1008, task=6, time=20) + stack(f(1), 0x1008, 0x9000, task=6, time=40) + \
        stack(0x1008, task=5, time=40) + stack(0x1008, task=7)
    assert folded(data) == {"sh;[sh]": 1, "dd;[unknown];[dd];f1": 1, "sh;[late.so]": 1,
                            ":7;[unknown]": 1}


def test_an_exec_ends_the_mappings_that_a_process_had(folded):
    data = comm(5, "sh", 1) + user_mapping(5, "/bin/sh", 0x1000, 2) + fork(6, 5, 10) + \
        comm(6, "dd", 30, is_exec=True)
    data += stack(0x1008, task=6, time=20) + stack(0x1008, task=6, time=40)
    assert folded(data) == {"sh;[sh]": 1, "dd;[unknown]": 1}


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_mapping_that_covers_an_address_has_it(folded, seed):
    chance = random.Random(seed)
    data, expected = comm(5, "a", 0), collections.Counter()
    files = ["unknown"] * 200
    for moment in range(2, 600, 2):
        start, size = chance.randrange(1, 100), chance.randrange(chance.choice([4, 100]))
        files[start:start + size] = [f"f{moment}"] * size
        data += user_mapping(5, f"/absent/f{moment}", start, moment, size=size)
        for address in chance.sample(range(1, 200), 5):
            data += stack(address, task=5, time=moment + 1)
            expected[f"a;[{files[address]}]"] += 1
    assert folded(data) == expected


def test_filters(stacks, folded):
    second = 10**9
    data = comm(5, "sh", 0) + comm(6, "a,b", 0) + comm(7, "dd", 0) + b"".join(
        stack(f(task), task=task, time=task * second + second // 2) for task in (5, 6, 7))
    sh, ab, dd = {"sh;f5": 1}, {"a,b;f6": 1}, {"dd;f7": 1}
    assert folded(data, "--pid", "5,7") == folded(data, "--comm", "sh,dd") == sh | dd
    assert folded(data, "--comm", "a,b") == folded(data, "--time", "6.5,6.5") == ab
    assert folded(data, "--time", ",7") == sh | ab and folded(data, "--time", "5.6,") == ab | dd
    assert folded(data, "--pid", "5", "--pid", "6", "--time", "6,") == ab
    assert "pass the filters" in stacks(data, "--comm", "s", status=2).stderr
    for option, value in [("--pid", "sh"), ("--time", "7,6"), ("--time", "10%/1")]:
        assert f"{option}: '{value}'" in stacks(data, option, value, status=2).stderr
    for option in ("--pid", "--time"):
        assert option in stacks(record(9, words(f(1))), option, "1", events=[event(IP)],
                                status=2).stderr


def tracing_data(number):
    text = f"name: sched_switch\nID: {number}\nformat:\n".encode()
    return (b"\x17\x08\x44tracing0.5\0\0\x08" + struct.pack("I", 4096) + b"header_page\0" + words(0)
            + b"header_event\0" + words(0) + struct.pack("II", 0, 1) + b"sched\0"
            + struct.pack("I", 1) + words(len(text)) + text).ljust(256, b"\0")


@pytest.mark.parametrize("naming", [
    record(66, words(256)) + tracing_data(372),
    record(65, words(372) + b"sched:sched_switch".ljust(64, b"\0")),
    record(78, words(2, 1) + b"sched:sched_switch".ljust(24, b"\0"))],
    ids=["tracing data", "event type", "event update"])
def test_an_old_piped_recording_names_its_tracepoint(ksymres, naming):
    description = struct.pack("IIQ", 2, 128, 372) + TIMED[16:]
    content = b"PERFILE2" + words(16) + record(64, description + words(1)) + naming + stack(8)
    assert ksymres("stacks", stdin=content).stdout.startswith(b"# 1 samples of sched:sched_switch")


def test_a_symbol_list_of_another_kernel_at_the_same_address_is_refused(stacks):
    shorter = mapping("[kernel.kallsyms]_text", TEXT, 0x1234, TEXT)
    assert "the kernel ended at" in stacks(stack(f(1)), kernel=shorter, status=2).stderr


def test_pprof_has_the_period_and_the_unit(stacks, tmp_path):
    def units(name, *options):
        stacks(stack(f(1), period=200) + stack(f(1), period=300), "-o", tmp_path / "a.pb", *options,
               features=event_names(name))
        profile = pprof_file.read((tmp_path / "a.pb").read_bytes())
        return profile.sample_type, profile.period_type, profile.period

    clock = ("cpu-clock:u", "nanoseconds")
    assert units("cpu-clock:u") == (("samples", "count"), clock, 250)
    assert units("cpu-clock:u", "--period") == (("nanoseconds", "nanoseconds"), clock, 250)
    assert units("cycles", "--period") == (("events", "count"), ("cycles", "count"), 250)


def test_one_event_is_counted(stacks):
    def run(*options, **keywords):
        return stacks(stack(f(2), of=3, period=7) + stack(f(1), of=2, period=5), "--to", "folded",
                      *options, events=[TIMED] * 3,
                      features=event_names("dummy", "cycles:p", "faults"), **keywords)

    assert counts(run().stdout) == {"swapper;f1": 1} and "another: faults" in run().stderr
    assert counts(run("--event", "faults", "--period").stdout) == {"swapper;f2": 7}
    assert counts(run("--event", "cycles").stdout) == {"swapper;f1": 1}
    assert "only of cycles:p, faults" in run("--event", "cyc", status=2).stderr


def test_another_boot_is_refused_and_the_output_is_left_alone(stacks, tmp_path):
    (tmp_path / "out").write_text("precious")
    moved = mapping("[kernel.kallsyms]_text", TEXT + 0x200000, 0x10000, TEXT + 0x200000)
    result = stacks(stack(f(1) + 0x200000), "-o", tmp_path / "out", kernel=moved, status=2)
    assert "not of the same boot" in result.stderr and "--snapshot" in result.stderr
    assert (tmp_path / "out").read_text() == "precious"


def test_a_recording_that_hides_the_kernel_gets_no_kernel_names(stacks):
    result = stacks(stack(f(1)), "--to", "folded", kernel=b"")
    assert counts(result.stdout) == {"swapper;[unknown]": 1} and "with sudo" in result.stderr


def test_refusals(stacks, tmp_path):
    assert "has no samples" in stacks(b"", status=2).stderr
    assert "overwrite" in stacks(stack(f(1)), "-o", tmp_path / "perf.data", status=2).stderr
    assert "No space" in stacks(stack(f(1)), "-o", "/dev/full", status=2).stderr
    assert "63 bits" in stacks(stack(f(1), period=2**62) * 2, "--period", status=2).stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_recording_on_standard_input(ksymres, tmp_path, pack):
    (tmp_path / "symbols").write_text(SYMBOLS)
    content = pack(recording(KERNEL + stack(f(1), f(2)) * 20000, [TIMED]))
    assert ksymres("stacks", "--to", "folded", "--kallsyms", tmp_path / "symbols",
                   stdin=content).stdout == b"swapper;f2_[k];f1_[k] 20000\n"


@pytest.mark.unsanitized
def test_memory_does_not_follow_the_number_of_samples(stacks):
    # The file is larger than all the address space that the tool gets.
    data = stack(*map(f, range(1, 60))) * 100_000
    assert stacks(data, prefix=["prlimit", f"--as={48 << 20}"]).stdout.startswith("# 100000 ")


def test_progress_shows_on_a_terminal_and_is_erased(ksymres):
    reader, terminal = pty.openpty()
    with subprocess.Popen([ksymres.path, "stacks"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=terminal) as tool:
        os.set_blocking(reader, False)
        shown = b""
        while b"ksymres: read " not in shown:
            tool.stdin.write(b"a;b 1\n" * 10000)
            shown += open(reader, "rb", closefd=False).read() or b""
        tool.communicate()
    os.write(terminal, b"end")
    os.set_blocking(reader, True)
    while not shown.endswith(b"end"):
        shown += os.read(reader, 4096)
    assert shown.endswith(b"\r\x1b[Kend")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def in_tiny(ksymres, tiny, tmp_path):
    def run(data, *options, events=(TIMED,), features={}):
        start = tiny.core.start("_stext")
        (tmp_path / "perf.data").write_bytes(recording(
            mapping("[kernel.kallsyms]_stext", start, 0x1000, start) + data, events, features))
        return ksymres("stacks", "--vmlinux", tiny.core.path, *options, tmp_path / "perf.data",
                       stdin=b"").stdout
    return run


def after_inlined_call(image, name):
    return image.start(name) + image.offset_after(name)


def test_lines_add_inlined_calls(in_tiny, tiny):
    call = after_inlined_call(tiny.core, "start_kernel")
    data = stack(call - 1, call)
    assert in_tiny(data, "--to", "folded") == b"swapper;start_kernel_[k];start_kernel_[k] 1\n"
    assert in_tiny(data, "--to", "folded", "--lines") == \
        b"swapper" + b";start_kernel_[k];outer_[i];inner_[i]" * 2 + b" 1\n"


def test_a_module_that_is_gone_is_named_from_its_file_if_the_build_id_fits(in_tiny, tiny):
    path = str(tiny.module.path)
    data = record(1, words(0, ZED, 0x1000, 0) + path.encode().ljust(512, b"\0")) + \
        stack(ZED + after_inlined_call(tiny.module, "zed_read") - 1)
    options = ("--to", "folded", "--lines", "--debug-dir", tiny.folder)
    features = {2: build_id(path, tiny.module.build_id)}
    assert in_tiny(data, *options, features=features) == b"swapper;[zed_fs]_[k] 1\n"
    assert in_tiny(data, *options, "--guess", features=features) == \
        b"swapper;zed_read ?_[k];outer ?_[i];inner ?_[i] 1\n"
    assert in_tiny(data + module_free(200), *options, events=WITH_MODULE_FREE,
                   features=features | event_names("cycles", "module:module_free")) == \
        b"swapper;zed_read_[k];outer_[i];inner_[i] 1\n"
    assert in_tiny(data, *options, "--guess", features={2: build_id(path, "ab" * 20)}) == \
        b"swapper;[zed_fs]_[k] 1\n"


def test_pprof_has_the_build_id_and_none_of_the_boots_addresses(in_tiny, tiny):
    profile = gzip.decompress(in_tiny(stack(tiny.core.start("start_kernel")), "--to", "pprof"))
    assert tiny.core.build_id.encode() in profile and b"start_kernel" in profile
    assert b"\xff\xff\xff\xff\x01" not in profile


def boxes(svg):
    graph = ElementTree.fromstring(svg).find(f"{SVG}g[@id='frames']")
    return {box.find(f"{SVG}title").text: box for box in graph}


def test_the_flame_graph_has_a_box_of_the_right_kind_and_width_for_each_frame(stacks):
    data = MODULE + symbol(PING, BPF, 0) + stack(BPF, ZED + 8, f(1), 8) + stack(f(1), 8, 8) * 3
    found = {title: (box.get("class").split()[0], float(box.find(f"{SVG}rect").get("width")))
             for title, box in boxes(stacks(data, "--to", "svg", "--guess").stdout).items()}
    assert found == {
        "all (4 samples, 100.00%)": ("process", 1176),
        "swapper (4 samples, 100.00%)": ("process", 1176),
        "[unknown] (4 samples, 100.00%)": ("user", 1176),
        "f1 (4 samples, 100.00%)": ("kernel", 1176),
        "zed0 [zed_fs] ? (1 samples, 25.00%)": ("module", 294),
        f"{PING} ? (1 samples, 25.00%)": ("bpf", 294)}


@pytest.mark.parametrize("name, form", [
    ("a.svg", "svg"), ("a.folded", "folded"), ("a.collapsed", "folded"), ("a.pprof", "pprof"),
    ("a.pb.gz", "pprof"), ("a.pb", "pprof"), ("a.pprof.gz", "pprof"), ("a.SVG", "svg"),
    ("a.txt", "top"), ("svg", "top")])
def test_the_name_of_the_output_chooses_its_form(ksymres, tmp_path, name, form):
    assert ksymres("stacks", "-o", tmp_path / name, stdin="a;b 2\n").stderr == ""
    expected = ksymres("stacks", "--to", form, stdin=b"a;b 2\n").stdout
    assert (tmp_path / name).read_bytes() == expected


@pytest.mark.parametrize("name", ["a.png", "a.HTML", "a.json", "a.folded.gz"])
def test_a_name_that_promises_another_form_is_refused(ksymres, tmp_path, name):
    assert ".svg" in ksymres("stacks", "-o", tmp_path / name, stdin="a;b 2\n", status=2).stderr
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["a.svg", "a.png"])
def test_a_form_that_belies_the_name_is_written_with_a_warning(ksymres, tmp_path, name):
    result = ksymres("stacks", "--to", "folded", "-o", tmp_path / name, stdin="a;b 2\n")
    assert (tmp_path / name).read_text() == "a;b 2\n" and "no picture" in result.stderr


def test_names_stay_text(stacks):
    data = comm(5, "]]><a b='&'>\"\x1b;\n\uffff", 0) + stack(f(1), task=5)
    assert "]]><a b='&'>\"\\x1b;\\x0a\ufffd (1 samples, 100.00%)" in \
        boxes(stacks(data, "--to", "svg").stdout)
    assert stacks(data, "--to", "folded").stdout == "]]><a b='&'>\"\\x1b:\\x0a\uffff;f1_[k] 1\n"


@pytest.mark.unsanitized
def test_a_huge_flame_graph_leaves_out_the_narrowest_frames_and_says_so(ksymres):
    text = "".join(f"top;f{number} {1 + (number < 5)}\n" for number in range(50000))
    svg = ksymres("stacks", "--to", "svg", stdin=text).stdout
    assert len(boxes(svg)) == 7 and "frames with 1 or fewer are not drawn" in svg


WORK = ["sh", "-c", "dd if=/dev/zero of=/dev/null count=50000; ls -lR /proc/sys >/dev/null"]


def test_perf_script_gives_the_same_kernel_stacks(ksymres, perf):
    perf(*"record -o perf.data --no-bpf-event -N -F 10000 -e cpu-clock:k -g --".split(), *WORK)

    def kernel_stacks(*arguments, **keywords):
        found = collections.Counter()
        for line in ksymres("stacks", "--to", "folded", *arguments, **keywords).stdout.splitlines():
            found[tuple(re.findall(r"([\w.]+)_\[k\]", line))] += int(line.split()[-1])
        return found

    direct = kernel_stacks("perf.data")
    for fields in ("ip", "comm,tid,time,ip"):
        assert kernel_stacks(stdin=perf("script", "-F", fields).decode()) == direct
    named = kernel_stacks(stdin=perf("script").decode())
    assert named.total() == direct.total()
    assert sum(count for frames, count in named.items() if "vfs_read" in frames) == \
        sum(count for frames, count in direct.items() if "vfs_read" in frames) > 0


def check_turns(ksymres, perf, turns, runs):
    perf(*"record -o perf.data -N -a -g -F 2000 -e cpu-clock --".split(), sys.executable,
         Path(__file__).with_name("bpf_turns.py"), str(turns), str(runs))
    loads = re.findall(r"addr (\w+) .* flags 0x0 name \w+_(p[io]ng)\b",
                       perf("script", "--show-bpf-events", "-F", "time").decode())
    assert len(loads) == turns
    places = [{address for address, each in loads if each == name} for name in ("ping", "pong")]
    if not places[0] & places[1]:
        pytest.skip("the kernel never gave the programs the same address")

    owners = collections.Counter()
    for frames, count in counts(ksymres("stacks", "--to", "folded", "perf.data").stdout).items():
        thread, *_, innermost = frames.split(";")
        if thread in ("ping", "pong") and re.match(r"bpf_prog_[0-9a-f]{16}|\[unknown", innermost):
            owners[thread, innermost[-4:]] += count
    assert owners["ping", "pong"] == owners["pong", "ping"] == 0
    assert owners["ping", "ping"] + owners["pong", "pong"] >= 0.99 * owners.total() > turns / 4


@pytest.mark.unsanitized
def test_real_bpf_programs_that_take_turns_at_one_address(ksymres, perf):
    check_turns(ksymres, perf, 10, 20000)


def address_of_program(name):
    with open("/proc/kallsyms") as listing:
        return [line.split()[0] for line in listing if line.endswith(f"_{name}\t[bpf]\n")]


@pytest.mark.unsanitized
def test_a_real_program_that_another_task_replaces_gives_no_name_to_the_next(ksymres, perf):
    with ThreadPoolExecutor(1) as watched_thread:
        thread = watched_thread.submit(threading.get_native_id).result()
        first = bpf_turns.load(b"first")
        place = address_of_program("first")
        with subprocess.Popen(
                f"perf record -q -o perf.data -N -g -F 2000 -e cpu-clock -t {thread} --".split()
                + ["sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
            tool.stdout.readline()
            watched_thread.submit(bpf_turns.run, first, b"first", 50000).result()
            bpf_turns.unload(first)
            second = bpf_turns.load(b"second")
            watched_thread.submit(bpf_turns.run, second, b"second", 50000).result()
    is_in_its_place = place and address_of_program("second") == place
    proven = ksymres("stacks", "--to", "folded", "perf.data")
    result = ksymres("stacks", "--to", "folded", "--guess", "perf.data")
    bpf_turns.unload(second)
    if not is_in_its_place:
        pytest.skip("the kernel did not give the programs the same address")
    assert re.search(r"^first;.*_first \?_\[k\] ", result.stdout, re.M)
    assert re.search(r"^second;.*\[unknown\]_\[k\] ", result.stdout, re.M)
    assert not re.search(r"^second;.*_first", result.stdout, re.M)
    assert "took the place" in result.stderr
    assert "_first" not in proven.stdout and "_first while perf ran" in proven.stderr
