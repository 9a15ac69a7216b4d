# SPDX-License-Identifier: MIT
import json
import subprocess
from pathlib import Path

import pytest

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
    subprocess.run(["tests/tiny_kernel/build", tmp_path], check=True)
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
