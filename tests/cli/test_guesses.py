# SPDX-License-Identifier: MIT
"""From saved files, an answer is proven, or is unknown with a reason, or is a marked guess."""
import json
from pathlib import Path

import pytest

from made_histories import (LOST, MODULE, NEAR_CHANGE, PROGRAM, UNSEEN, changes, followed,
                            module_comes, numbers, plain, program_comes, text)

CORE = ("ffffffff81000000 T _stext\nffffffff81000100 T zed_read\nffffffff81000200 T zed_write\n"
        "ffffffff81000300 T _etext\n")
BPF = ("ffffffffc0200040 t bpf_prog_0123456789abcdef_zed\t[bpf]\n"
       "ffffffffc0208000 t bpf_prog_fedcba9876543210_yod\t[bpf]\n")
GAP, GUESS = "0xffffffffc0204000", "bpf_prog_0123456789abcdef_zed+0x3fc0 ?"
OTHER = MODULE + 0x10000


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "saved"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write


@pytest.fixture(params=["list", "snapshot", "hits"])
def bpf_source(request, ksymres, save, tmp_path):
    source = "--kallsyms", save(CORE + BPF)
    if request.param == "list":
        return source
    hits = ("--hits", "-") if request.param == "hits" else ()
    ksymres("snapshot", *source, *hits, "-o", tmp_path / "snapshot",
            stdin=f"{GAP}\n0xffffffffc0200040\n")
    return "--snapshot", tmp_path / "snapshot"


def test_bpf_code_of_unknown_length_is_named_only_at_its_start(ksymres, bpf_source):
    result = ksymres(*bpf_source, "ffffffffc0200040", GAP, "ffffffffc0200041", status=1)
    assert result.stdout.split() == ["bpf_prog_0123456789abcdef_zed+0x0", GAP, "0xffffffffc0200041"]
    assert result.stderr.count("--guess") == 1 and f"{GAP} is unknown" in result.stderr


def test_a_guess_is_marked(ksymres, bpf_source):
    result = ksymres(*bpf_source, "--guess", GAP, "ffffffffc0200040", GAP)
    assert result.stdout.splitlines() == [GUESS, "bpf_prog_0123456789abcdef_zed+0x0", GUESS]
    assert result.stderr == ""
    records = ksymres(*bpf_source, "--guess", "--json", GAP, "ffffffffc0200040").stdout
    assert [json.loads(line).get("guessed") for line in records.splitlines()] == [True, None]


def test_every_command_keeps_the_mark(ksymres, save):
    source = "--kallsyms", save(CORE + BPF)
    many = f"{GAP}\n" * 5000
    assert ksymres(*source, stdin=many, status=1).stdout == many
    assert ksymres(*source, "--guess", stdin=many).stdout == f"{GUESS}\n" * 5000
    assert ksymres("annotate", *source, stdin=f"at {GAP}\n").stdout == f"at {GAP}\n"
    assert ksymres("annotate", *source, "--guess", stdin=f"at {GAP}\n").stdout == f"at {GUESS}\n"
    assert ksymres("lookup", *source, "--guess", GUESS[:-2]).stdout == f"{GAP[2:]} {GUESS}\n"
    reply = ksymres(*source, "--guess", "--coprocess", stdin=f"resolve {GAP}\n").stdout
    assert json.loads(reply)["symbols"][0]["guessed"] is True


def test_an_older_snapshot_keeps_only_the_lengths_that_it_measured(ksymres, save):
    def span(start, reach, name):
        return numbers(start, reach, start, 0, 0, 3) + text(name) + text(b"")
    path = save(plain(span(PROGRAM, 0x400, b"up_to_next"), span(PROGRAM + 0x400, 0x61, b"measured"),
                      span(PROGRAM + 0x800, 0x1000, b"one_page")))
    addresses = [hex(PROGRAM + offset) for offset in (0x10, 0x410, 0x810)]
    assert ksymres("--snapshot", path, *addresses, status=1).stdout.splitlines() == [
        addresses[0], "measured+0x10", addresses[2]]
    assert ksymres("--snapshot", path, "--guess", *addresses).stdout.splitlines() == [
        "up_to_next+0x10 ?", "measured+0x10", "one_page+0x10 ?"]


WHOLE = CORE + ("ffffffffc0100000 t zed_open\t[zed]\nffffffffc0100800 t zed_close\t[zed]\n"
                "ffffffffc0100400 t zed_poll\t[zed]\n")


@pytest.mark.unsanitized
def test_a_list_cut_within_a_line_gives_no_wrong_name(ksymres, save):
    addresses = [line.split()[0][:-1] + last for line in WHOLE.splitlines() for last in "08"]
    right = ksymres("--kallsyms", save(WHOLE), *addresses, status=None).stdout.splitlines()
    for size in range(len(CORE) // 2, len(WHOLE)):
        if "\n" in WHOLE[size - 1:size + 1]:
            continue
        result = ksymres("--kallsyms", save(WHOLE[:size]), *addresses, status=None)
        assert "cut short" in result.stderr, WHOLE[:size]
        for address, answer, expected in zip(addresses, result.stdout.splitlines(), right):
            assert answer in (expected, "0x" + address), WHOLE[:size]


def test_a_cut_line_is_noticed_though_a_newline_was_added(ksymres, save):
    path = save(WHOLE[:-9] + "\n")
    assert "line 7 is cut short" in ksymres("--kallsyms", path, "0", status=2).stderr


@pytest.mark.parametrize("whole", [CORE, WHOLE, CORE + BPF, CORE + "ffffffff83000000 B _end\n",
                                   Path("tests/data/kallsyms.txt").read_text()],
                         ids=["core", "module", "bpf", "data", "sample"])
@pytest.mark.parametrize("ending", ["", "\nroot@host:~# ", "\n7 lines\n"])
def test_a_whole_last_line_needs_no_newline(ksymres, save, whole, ending):
    assert ksymres("kallsyms", "--kallsyms", save(whole[:-1] + ending)).stdout == whole


@pytest.mark.parametrize("data", ["", "ffffffffc0102000 d __this_module\t[zed]\n"
                                      "ffffffffc0102400 r __ksymtab_zed_export\t[zed]\n"])
def test_freed_init_rows_right_after_their_module_are_dropped(ksymres, save, data):
    own = CORE + "ffffffffc0100000 t zed_open\t[zed]\n" + data
    own += "ffffffffc0101000 T zed_export\t[zed]\n"
    path = save(own + "ffffffffc0104000 T zed_init\t[zed]\n" + BPF)
    assert ksymres("kallsyms", "--kallsyms", path).stdout == own + BPF
    ksymres("--kallsyms", path, "ffffffffc0104010", status=1)


HELD_IN_TURN = {
    "data of a second load": followed(
        changes(10, [module_comes(1, 10, b"nbd", b"nbd_open", OTHER)]),
        changes(12, [module_comes(2, 12, b"nbd", b"nbd_open", OTHER, data=MODULE)], [(1, 11)]),
        changes(14, [module_comes(3, 14, b"loop", b"loop_exit")], [(2, 13)])),
    "withdrawn load": followed(
        changes(10, [program_comes(1, 10, b"bpf_prog_0_brief", MODULE, 0x20)]),
        changes(14, [module_comes(2, 14, b"loop", b"loop_exit")], [(1, 0)])),
}


@pytest.mark.parametrize("case", HELD_IN_TURN)
def test_an_address_held_in_turn_needs_a_time(ksymres, save, case):
    source = "--snapshot", save(HELD_IN_TURN[case])
    assert "--at" in ksymres(*source, hex(MODULE + 4), status=1).stderr
    assert ksymres(*source, "--at", "14", hex(MODULE + 4)).stdout.startswith("loop_exit+0x4")


@pytest.mark.parametrize("unrecorded", [
    changes(12, gaps=[(UNSEEN, 11, 12)]), changes(12, gaps=[(LOST, 11, 12)]),
    changes(12, [module_comes(2, 12, b"dummy", b"dummy_xmit", OTHER + 0x10000)],
            gaps=[(NEAR_CHANGE, 11, 12)])], ids=["unseen", "lost", "init text"])
def test_code_that_came_after_unrecorded_code_is_a_guess(ksymres, save, unrecorded):
    source = "--snapshot", save(followed(
        changes(10, [module_comes(1, 10, b"nbd", b"nbd_open", OTHER)]), unrecorded,
        changes(14, [module_comes(3, 14, b"loop", b"loop_exit")])))
    assert ksymres(*source, hex(OTHER), hex(MODULE), status=1).stdout.splitlines() == [
        "nbd_open+0x0/0x1000 [nbd]", hex(MODULE)]
    assert ksymres(*source, "--guess", hex(MODULE)).stdout == "loop_exit+0x0/0x1000 [loop] ?\n"


def test_a_module_that_returns_to_its_place_is_named(ksymres, save):
    path = save(followed(
        changes(10), changes(11, [module_comes(1, 11, b"nbd", b"nbd_open")],
                             gaps=[(NEAR_CHANGE, 10, 11)]),
        changes(14, [module_comes(2, 14, b"nbd", b"nbd_open")], [(1, 12)],
                [(NEAR_CHANGE, 12, 14)])))
    assert ksymres("--snapshot", path, hex(MODULE)).stdout == "nbd_open+0x0/0x1000 [nbd]\n"


def test_a_decimal_that_may_have_been_rounded_is_a_guess(ksymres, save):
    source = "--kallsyms", save(CORE.replace("81000300 T _etext", "81001000 T _etext"))
    rounded, exact = "18446744071578846000", "18446744071578845463"
    result = ksymres(*source, "ffffffff81000100", rounded, status=1)
    assert result.stdout.split() == ["zed_read+0x0/0x100", rounded] and "--guess" in result.stderr
    assert ksymres(*source, "--guess", stdin=f"ffffffff81000100 {rounded}").stdout == (
        "zed_read+0x0/0x100\nzed_write+0x130/0xe00 ?\n")
    for result in ksymres(*source, rounded, exact), ksymres(*source, stdin=f"{rounded}\n{exact}\n"):
        assert result.stdout == "zed_write+0x130/0xe00\nzed_read+0x17/0x100\n" and not result.stderr


def test_the_map_of_a_kernel_before_6_1_keeps_the_names_of_exports(ksymres, save):
    listing = "0000000000001234 a zed.c\n" + CORE.replace("zed_read", "vmacache_find") + (
        "ffffffff82000000 R __start_rodata\nffffffff82000100 r __kstrtab_zed_write\n"
        "ffffffff82000110 B _end\n")
    assert ksymres("--kallsyms", save(listing), "ffffffff82000104").stdout == (
        "__kstrtab_zed_write+0x4/0x10\n")
