# SPDX-License-Identifier: MIT
"""What was written against the last release still works. Run it with `make test-compat`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = Path(os.environ["KSYMRES_RELEASED"])
BUILDS = {"released": RELEASED / "build", "today": Path(os.environ["KSYMRES_BUILD"])}

# Tests of the release that held a wrong result, and what is right.
CORRECTED = {
    "test_explain_reports.py::test_missing_debug_files_take_two_lines_unless_some_were_named":
        "an out-of-tree module gets advice of its own, on a third line",
    "test_resolve.py::test_bad_usage[arguments9-unexpected argument 'b']":
        "annotate reads several files",
    "test_decode.py::test_what_is_no_kernel_frame_is_left_alone": "the journal's JSON is decoded",
    "test_decode.py::test_a_pipe_is_answered_at_once_and_a_late_offset_is_reported":
        "an open pipe's raw addresses get no name from a vmlinux without --slide",
    "test_decode.py::test_a_pipe_of_frames_with_no_size_is_waited_for_only_once":
        "without --slide it waits once more, for the end of the pipe",
    "test_log_forms.py::test_each_frame_is_looked_up_as_its_writer_meant"
    "[arm and arm64 registers-<7>[   12.5] lr : 0x{a}-c]":
        "a raw address in dmesg that shows no slide gets no name from a vmlinux",
    "test_decode.py::test_bad_usage_names_its_cause": "a gzipped log is read, not refused",
    "test_lines.py::test_libdw_is_loaded_only_for_lines_and_only_hit_files_are_opened":
        "it asks for libdw, which is no longer used",
    "test_log_evidence.py::test_the_vmlinux_is_opened_once_for_all_boots":
        "a vmlinux gives no lines to the frames of another release",
    "test_perf_data.py::test_refuses_with_the_cause[-64-bit address space]":
        "a 32-bit kernel's recording is read, and refused only as that of another boot",
    "test_resolve.py::test_help_and_version": "the version has changed",
    "test_stacks.py::test_counts_equal_those_of_perf_report": "user functions have names",
    "test_stacks.py::test_a_followed_snapshot_asks_for_times_only_if_there_are_none[False]":
        "the warning has other words",
    "test_stacks_text.py::test_what_is_left_out_is_told": "a text that loses samples is refused",
    "test_stacks_text.py::test_refusals[4]": "bpftrace's JSON is read",
} | dict.fromkeys((
    "test_images.py::test_a_damaged_or_foreign_file_is_refused_by_name[text]",
    "test_images.py::test_a_damaged_or_foreign_file_is_refused_by_name[dump]",
    "test_images.py::test_each_option_points_to_the_right_one",
), "each option takes any kind of file") | dict.fromkeys((
    "test_run.py::test_says_that_a_static_program_is_out_of_reach",
    "test_run.py::test_says_that_a_setuid_program_is_out_of_reach",
), "such a program is served") | dict.fromkeys((
    "test_run.py::test_every_way_to_open_gets_the_whole_copy",
    "test_run.py::test_what_cannot_be_served_gets_the_real_file[prefix2-options2-CAP_SYS_ADMIN]",
), "a copy that might lack lines is not served") | dict.fromkeys((
    "test_stacks.py::test_top_counts_a_recursive_function_once",
    "test_stacks.py::test_bpf_programs_are_named_as_of_each_sample_in_any_order_of_records",
    "test_stacks.py::test_a_program_that_perf_might_not_have_seen_go_is_named_with_a_warning",
    "test_stacks.py::test_a_module_whose_build_nothing_shows_is_named_with_a_warning",
    "test_stacks.py::test_a_real_program_that_another_task_replaces_gives_no_name_to_the_next",
    "test_stacks.py::test_the_tracepoint_module_free_ends_a_module",
    "test_stacks.py::test_a_module_that_is_gone_is_named_from_its_file_if_the_build_id_fits",
    "test_stacks.py::test_the_flame_graph_has_a_box_of_the_right_kind_and_width_for_each_frame",
), "code that may have been replaced is named only with --guess")


def output_of(*command, **options):
    return subprocess.check_output([*map(str, command)], text=True, **options)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    program = tmp_path_factory.mktemp("client") / "client"
    output_of("cc", "-Wall", "-Werror", "tests/compat/client.c", f"-I{RELEASED}/lib/include",
              f"-L{RELEASED}/build/lib", "-lksymres", "-o", program)
    return program


def ask(client, library, addresses, *arguments):
    return output_of("env", f"LD_LIBRARY_PATH={BUILDS[library]}/lib", client, *arguments,
                     input="".join(f"{address:x}\n" for address in addresses))


def addresses_in(symbols):
    return [int(line.split()[0], 16) + offset
            for line in symbols.splitlines() for offset in (0, 5)]


def test_its_client_reads_symbols_and_snapshots(client, tmp_path):
    sample = RELEASED / "tests/data/kallsyms.txt"
    addresses = addresses_in(sample.read_text())
    expected = ask(client, "released", addresses, "kallsyms", sample, tmp_path / "saved")
    assert "symbol zed_read+0x5/" in expected
    # The file does not show how long a BPF program is, so the release guessed this name.
    expected = expected.replace("symbol bpf_prog_0123456789abcdef_count+0x5 3",
                                "symbol 0xffffffffc0500005 0")
    assert ask(client, "today", addresses, "kallsyms", sample) == expected
    assert ask(client, "today", addresses, "snapshot", tmp_path / "saved") == expected


def test_its_client_finds_lines(client, tmp_path):
    output_of(RELEASED / "tests/tiny_kernel/build", tmp_path)
    addresses = addresses_in(output_of("nm", "--defined-only", tmp_path / "vmlinux"))
    expected = ask(client, "released", addresses, "vmlinux", tmp_path / "vmlinux")
    assert "fs/one.c:" in expected
    assert ask(client, "today", addresses, "vmlinux", tmp_path / "vmlinux") == expected


IN_GUEST = r"""
set -e
modprobe xfs
awk 'NR % 97 == 0 && $1 ~ /^f/ && $2 ~ /[tT]/ { print $1 }' /proc/kallsyms >/tmp/addresses
for module in released today; do
    insmod "$0/$module.ko"
    for library in released today; do
        for backend in module netlink; do
            LD_LIBRARY_PATH="$0/$library" "$1" $backend </tmp/addresses >/tmp/answers
            grep -v '^module ksymres \|^entry .* ksymres$' /tmp/answers \
                >"$0/$library-on-$module-$backend.txt"
        done
    done
    rmmod ksymres
done
"""


def test_each_library_works_with_each_module(client, tmp_path):
    for name, tree in (("released", RELEASED), ("today", Path.cwd())):
        build = BUILDS["today"] / "compat-modules" / name
        output_of("env", f"KSYMRES_BUILD={build}", tree / "tests/vm/build-modules", "6.1")
        [module] = build.glob("kmod/*/ksymres.ko")
        (tmp_path / f"{name}.ko").write_bytes(module.read_bytes())
        (tmp_path / name).mkdir()
        (tmp_path / name / "libksymres.so.1").write_bytes(
            (BUILDS[name] / "lib/libksymres.so.1").read_bytes())
    output_of("tests/vm/run", "--no-module", "--writable", tmp_path, "--share", client.parent,
              "--", "sh", "-c", IN_GUEST, tmp_path, client)
    expected = (tmp_path / "released-on-released-module.txt").read_text().splitlines()
    assert sum("[xfs+" in line for line in expected) > 10
    answers = {path.name: path.read_text().splitlines() for path in tmp_path.glob("*-on-*.txt")}
    assert len(answers) == 8
    assert [name for name, lines in answers.items() if lines != expected] == []


def test_its_command_line_tests_pass_on_todays_tools():
    skipped = [f"--deselect=tests/cli/{name}" for name in CORRECTED]
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--rootdir=.",
               "--tb=short", "tests/cli", *skipped]
    assert subprocess.run(command, cwd=RELEASED).returncode == 0
