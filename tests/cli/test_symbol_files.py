# SPDX-License-Identifier: MIT
import json
import subprocess
from pathlib import Path

import pytest

from made_kernels import Kernel
from tiny_kernel import TinyKernel

SAMPLE = Path("tests/data/kallsyms.txt")
ADDRESSES = ("ffffffff81000117", "ffffffffc0100010")
NAMES = "vfs_read+0x17/0x90\nzed_open+0x10/0x80 [zed]\n"


def packed(program, content):
    return subprocess.run([program, "-1"], input=content, capture_output=True, check=True).stdout


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "spaces": lambda text: text.expandtabs().replace("\n", "  \n").encode(),
    "no-break": lambda text: text.replace("\t", " ").replace(" ", "\u00a0").encode(),
    "pasted": lambda text: f"$ sudo cat /proc/kallsyms\n\n{text}$ ".encode(),
    "two-gzip-members": lambda text: b"".join(
        packed("gzip", part.encode()) for part in (text[:100], text[100:])),
    **{program: lambda text, program=program: packed(program, text.encode())
       for program in ("gzip", "xz", "zstd", "bzip2")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(ksymres, tmp_path, form):
    (tmp_path / "symbols").write_bytes(FORMS[form](SAMPLE.read_text()))
    assert ksymres("--kallsyms", tmp_path / "symbols", *ADDRESSES).stdout == NAMES


@pytest.mark.parametrize("program", ["gzip", "xz", "zstd", "bzip2"])
def test_a_cut_archive_is_refused(ksymres, program):
    content = packed(program, SAMPLE.read_bytes())[:-9]
    assert b"cut short" in ksymres("--kallsyms", "/dev/stdin", "0", stdin=content, status=2).stderr


def test_limits(ksymres, tmp_path):
    huge = tmp_path / "huge"
    with huge.open("w") as file:
        file.truncate(1 << 40)
    assert "limit of 256 MiB" in ksymres("--kallsyms", huge, "0", status=2).stderr
    huge.write_bytes(packed("zstd", bytes(1 << 20)) * 10_000)
    assert "unpacks to more than" in ksymres("--kallsyms", huge, "0", status=2).stderr


def test_hidden_addresses_are_a_matter_of_permission(ksymres):
    result = ksymres("--kallsyms", "/dev/stdin", "0", stdin="0000000000000000 T a\n", status=3)
    assert "as root" in result.stderr


def test_names_stay_text(ksymres, tmp_path):
    path = tmp_path / "symbols"
    path.write_bytes(b'ffffffff81000000 t a\x1b[2J"\\;\xff\nffffffff81000010 t b\n')
    source = ("--kallsyms", path)
    assert ksymres(*source, "ffffffff81000000").stdout == 'a\\x1b[2J"\\;\\xff+0x0/0x10\n'
    for arguments in (("ffffffff81000000",), ("lookup", "a*")):
        record = json.loads(ksymres(*source, "--json", *arguments).stdout)
        assert record["name"] == 'a\x1b[2J"\\;\ufffd'
    annotated = ksymres("annotate", *source, stdin='{"at": "0xffffffff81000000"}').stdout
    assert json.loads(annotated)["at"] == 'a\\x1b[2J"\\\\x3b\\xff+0x0/0x10'


def test_lookup_and_listing(ksymres):
    source = ("--kallsyms", SAMPLE)
    assert ksymres("kallsyms", *source).stdout == SAMPLE.read_text()
    result = ksymres(*source, "lookup", "zed:helper", "vfs_raed", "[v]fs_w[r]it[e]", status=1)
    assert result.stdout == "ffffffffc0100100 t helper\t[zed]\nffffffff81000190 T vfs_write\n"
    assert "no symbol matches 'vfs_raed'; near it: vfs_read" in result.stderr


def test_a_snapshot_of_hits_from_any_text(ksymres, tmp_path):
    (tmp_path / "hits").write_text("app;0xffffffff81000117 3\n-1072693232\n")
    saved = tmp_path / "saved"
    ksymres("snapshot", "--kallsyms", SAMPLE, "--hits", tmp_path / "hits", "-o", saved)
    result = ksymres("--snapshot", saved, *ADDRESSES, "ffffffff81000190", status=1)
    assert result.stdout == NAMES + "0xffffffff81000190\n"


def test_a_failed_save_keeps_the_old_snapshot(ksymres, tmp_path):
    saved = tmp_path / "saved"
    saved.write_text("old")
    result = ksymres("snapshot", "--kallsyms", SAMPLE, "-o", saved,
                     prefix=("prlimit", "--fsize=100"), status=2)
    assert "File too large" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_vmlinux_reads_as_its_nm_output_does(ksymres, tmp_path):
    subprocess.run(["tests/data/tiny_kernel/build", tmp_path], check=True)
    vmlinux = tmp_path / "vmlinux"
    listed = subprocess.run(["nm", "-n", vmlinux], capture_output=True, text=True, check=True,
                            env={"LC_ALL": "C", "PATH": "/usr/bin"}).stdout
    from_elf = ksymres("kallsyms", "--vmlinux", vmlinux).stdout
    assert "ffffffff81000000 T _stext\n" in from_elf
    assert from_elf == ksymres("kallsyms", "--kallsyms", "/dev/stdin", stdin=listed).stdout

    (tmp_path / "packed").write_bytes(packed("xz", vmlinux.read_bytes()))
    record = json.loads(ksymres("--vmlinux", tmp_path / "packed", "--slide", "0x200000", "--json",
                                "ffffffff81200000").stdout)
    notes = subprocess.run(["readelf", "-n", vmlinux], capture_output=True, text=True).stdout
    assert record["core_offset"] == 0 and f"Build ID: {record['build_id']}\n" in notes

    subprocess.run(["strip", vmlinux], check=True)
    assert "stripped" in ksymres("--vmlinux", vmlinux, "0", status=2).stderr


def test_annotate_reads_a_whole_file_before_trusting_it(ksymres, tmp_path):
    log = tmp_path / "log"
    log.write_text("at ffffffff81000117\n" + "filler\n" * 100_000
                   + "Kernel Offset: 0x1a00000 from 0xffffffff81000000\n")
    result = ksymres("annotate", "--kallsyms", SAMPLE, log)
    assert result.stdout == log.read_text()
    assert "Kernel Offset of 0x1a00000" in result.stderr and "--slide 0x1a00000" in result.stderr


CORE = """ffffffff81000000 T _stext
ffffffff81000100 T zed_print
ffffffff81000180 T zed_fast
ffffffff81400200 T zed_read
ffffffff81400300 T _etext
ffffffff81800000 D zed_task
ffffffff81810000 B _end
"""
MODULE = "ffffffffc0100000 t yod_show\t[yod]\nffffffffc0100040 t yod_more\t[yod]\n"
ANSWERS = {"ffffffff81000110": "zed_print+0x10/0x80", "ffffffff81400210": "zed_read+0x10/0x100",
           "ffffffff81800020": "zed_task+0x20/0x10000", "ffffffffb0000000": "0xffffffffb0000000",
           "ffffffffc0100010": "yod_show+0x10/0x40 [yod]",
           "ffffffffc0000110": "wye_open+0x10/0x100 [wye]"}
OTHER = "".join(f"ffffffffc0000{i}00 t wye_{name}\t[wye]\n"
                for i, name in enumerate(("first", "open", "last")))


@pytest.mark.parametrize("foreign", [
    ["ffffffff81000100 u zed_print", "ffffffffc0000100 u wye_open", "0000000000000000 a yod.c"],
    ["ffffffff81000100 u zed_print", "ffffffff81000180 w zed_fast",
     "ffffffff81400200 ? .klp.sym.vmlinux.zed_read,0"],
    ["ffffffff81800018 A yod_count", "ffffffff81400208 a yod_local"],
    ["ffffffffc0100000 \0 $x"],
], ids=["live patch", "weak reference", "per-CPU", "NUL type"])
def test_a_module_does_not_hold_all_that_it_lists(ksymres, tmp_path, foreign):
    listing = tmp_path / "symbols"
    listing.write_text(CORE + "".join(f"{line}\t[yod]\n" for line in foreign) + MODULE + OTHER)
    ksymres("snapshot", "--kallsyms", listing, "-o", tmp_path / "saved")
    for source in ("--kallsyms", listing), ("--snapshot", tmp_path / "saved"):
        assert ksymres(*source, *ANSWERS, status=1).stdout.splitlines() == [*ANSWERS.values()]


def test_an_old_snapshot_of_a_live_patch_names_the_core(ksymres):
    result = ksymres("--snapshot", "tests/data/version1-live-patch.ksym", "ffffffff81000110",
                     "ffffffff81400210", "ffffffffc0100010")
    assert result.stdout == "zed_print+0x10/0x80\nzed_read+0x10/0x100\nyod_show+0x10/0x40 [yod]\n"


def test_init_text_may_lie_below_the_text(ksymres):
    listing = ("ffffffff80000000 T _sinittext\nffffffff80000100 T zed_setup\n"
               "ffffffff80000200 T _einittext\n" + CORE)
    addresses = ["ffffffff80000110", "ffffffff80000210", "ffffffff81000110"]
    result = ksymres("--kallsyms", "/dev/stdin", *addresses, stdin=listing, status=1)
    assert result.stdout == "zed_setup+0x10/0x100\n0xffffffff80000210\nzed_print+0x10/0x80\n"


def test_null_is_a_hidden_address(ksymres):
    listing = "  (null) T _stext\n  (null) t zed_open\t[zed]\n"
    assert "as root" in ksymres("--kallsyms", "/dev/stdin", "0", stdin=listing, status=3).stderr


def test_freed_init_text_does_not_stretch_a_module(ksymres):
    listing = CORE + ("ffffffffc0100000 t zed_open\t[zed]\nffffffffc0100040 t zed_close\t[zed]\n"
                      "ffffffffc0200000 t yod_open\t[yod]\nffffffffc0180000 T zed_init\t[zed]\n")
    result = ksymres("--kallsyms", "/dev/stdin", "ffffffffc0100010", "ffffffffc0140000",
                     "ffffffffc0180020", stdin=listing, status=1)
    assert result.stdout == "zed_open+0x10/0x40 [zed]\n0xffffffffc0140000\n0xffffffffc0180020\n"


@pytest.mark.parametrize("data", ["", "c0600000 R __start_rodata\n"])
def test_init_text_may_lack_its_first_marker(ksymres, data):
    listing = ("c0008000 T _stext\nc0008100 T zed_read\nc0500000 T _etext\n" + data
               + "c0700000 t zed_setup\nc0700100 T start_kernel\nc0700200 T _einittext\n")
    result = ksymres("--kallsyms", "/dev/stdin", "c0700010", "c0700110", "c0600010", "c0700210",
                     stdin=listing, status=1)
    assert result.stdout.split() == ["zed_setup+0x10/0x100", "start_kernel+0x10/0x100",
                                     "0xc0600010", "0xc0700210"]


def test_no_encoding_is_guessed(ksymres):
    content = SAMPLE.read_text().encode("utf-16-le")
    result = ksymres("--kallsyms", "/dev/stdin", "0", stdin=content, status=2)
    assert b"without a byte order mark" in result.stderr


def test_lists_that_were_joined_keep_their_marks(ksymres):
    listing = (CORE + "\ufeff" + MODULE).encode("utf-8-sig")
    assert ksymres("kallsyms", "--kallsyms", "/dev/stdin", stdin=listing).stdout.decode() == (
        CORE + MODULE)


OPTIONS = "--kallsyms", "--vmlinux", "--vmcore", "--snapshot"


def test_every_option_takes_every_kind_of_file(ksymres, tmp_path):
    ksymres("snapshot", "--kallsyms", SAMPLE, "-o", tmp_path / "snapshot")
    snapshot = (tmp_path / "snapshot").read_bytes()
    for kind, content in (("kallsyms", SAMPLE.read_bytes()),
                          ("kallsyms", packed("xz", SAMPLE.read_text().encode("utf-16"))),
                          ("snapshot", snapshot), ("snapshot", packed("bzip2", snapshot)),
                          ("vmlinux", Kernel().elf()), ("vmcore", Kernel().dump())):
        (tmp_path / "file").write_bytes(content)
        address = ksymres("lookup", f"--{kind}", tmp_path / "file", "_stext").stdout.split()[0]
        right = ksymres(f"--{kind}", tmp_path / "file", "--json", address).stdout
        assert json.loads(right)["backend"] == kind
        for option in OPTIONS:
            assert ksymres(option, tmp_path / "file", "--json", address).stdout == right
        if kind != "vmcore":
            piped = ksymres("--kallsyms", "/dev/stdin", "--json", address, stdin=content)
            assert piped.stdout.decode() == right


def test_a_modules_file_means_the_same_after_every_option(ksymres, tmp_path):
    module = TinyKernel(tmp_path).module.path
    slide = "--slide", "0xffffffffc0100000"
    answers = {ksymres(option, module, *slide, "--lines", "ffffffffc0100000").stdout
               for option in OPTIONS}
    assert len(answers) == 1 and "[zed_fs]: " in answers.pop()


def test_many_names_get_the_answers_of_each_alone(ksymres):
    names = ["helper", "zed:helper", "inner", "vfs_read", "vfs_*", "vfs_read+0x10", "zed_open",
             "yak:zed_open", "vfs_read.llvm.77", "vfs", "helper", "bpf:*"]
    for form in (), ("--json",):
        alone = [ksymres("lookup", "--kallsyms", SAMPLE, *form, name, status=None)
                 for name in names]
        together = ksymres("lookup", *names[:5], "--kallsyms", SAMPLE, *form, *names[5:], status=1)
        assert together.stdout == "".join(each.stdout for each in alone)
        assert together.stderr == "".join(each.stderr for each in alone)


def test_a_page_of_kprobe_slots_in_the_core_hides_no_symbol(ksymres, tmp_path):
    (tmp_path / "symbols").write_text(
        "c000000000000000 T _stext\nc000000000054aa0 T optinsn_slot\n"
        "c000000000064aa0 T optprobe_template_entry\nc000000000064b70 D _etext\n"
        "c000000000054aa0 t kprobe_optinsn_page\t[__builtin__kprobes]\n")
    addresses = "c000000000054aa0", "c000000000064aa4"
    names = "optinsn_slot+0x0/0x10000\noptprobe_template_entry+0x4/0xd0\n"
    assert ksymres("--kallsyms", tmp_path / "symbols", *addresses).stdout == names
    ksymres("snapshot", "--kallsyms", tmp_path / "symbols", "-o", tmp_path / "saved")
    assert ksymres("--snapshot", tmp_path / "saved", *addresses).stdout == names
