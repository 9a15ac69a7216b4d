# SPDX-License-Identifier: MIT
import json
import os
import pty
import select
import subprocess

import pytest

SAMPLE = ("--kallsyms", "tests/data/kallsyms.txt")
READ = "0xffffffff81000117"
READ_TEXT = "vfs_read+0x17/0x90\n"


def test_a_line_for_each_address_in_order(ksymres):
    result = ksymres(*SAMPLE, READ, "ffffffffc0100010", "-2130706153", READ)
    assert result.stdout == READ_TEXT + "zed_open+0x10/0x80 [zed]\n" + READ_TEXT * 2
    assert result.stderr == ""


@pytest.mark.parametrize("form, text", [
    ("pS", "vfs_write+0x0/0x70"), ("ps", "vfs_write"), ("pB", "vfs_read+0x90/0x90")])
def test_formats(ksymres, form, text):
    assert ksymres(*SAMPLE, "--format", form, "ffffffff81000190").stdout == text + "\n"


def test_an_unknown_address_prints_in_hex(ksymres):
    assert ksymres(*SAMPLE, "0", READ, status=1).stdout == "0x0\n" + READ_TEXT


def test_json_has_null_for_what_is_not_known(ksymres):
    output = ksymres(*SAMPLE, "--json", READ, "ffffffffc0200008", "0x10", status=1).stdout
    core, module, unknown = map(json.loads, output.splitlines())
    assert core == {
        "address": READ, "resolved": True, "name": "vfs_read", "offset": 0x17, "size": 0x90,
        "module": None, "module_offset": None, "region": None, "core_offset": 0x117,
        "build_id": None, "backend": "kallsyms"}
    assert (module["module"], module["offset"], module["size"]) == ("yak", 8, None)
    assert unknown == {**dict.fromkeys(core), "address": "0x10", "resolved": False,
                       "backend": "kallsyms"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_however_it_was_saved(ksymres, encoding):
    text = f'# from dmesg\r\n{READ}, {READ};{READ}\u00a0\r\n\r\n["{READ}"]  # last\r\n[\n{READ}\n]'
    assert ksymres(*SAMPLE, stdin=text.encode(encoding)).stdout.decode() == READ_TEXT * 5


def test_bad_tokens_are_named_and_the_rest_answered(ksymres):
    result = ksymres(*SAMPLE, stdin=f"{READ}\nno\x1bpe {READ}\n1.8446744071581157e+19\n", status=2)
    assert result.stdout == READ_TEXT * 2
    assert "line 2: 'no\\x1bpe' is not an address" in result.stderr
    assert "line 3: '1.8446744071581157e+19' was rounded" in result.stderr


@pytest.mark.parametrize("pasted", [[f"RIP: 0010:{READ}"], ["RSI:", READ], [f"call_site={READ}"]])
def test_an_address_pasted_with_its_label(ksymres, pasted):
    result = ksymres(*SAMPLE, *pasted)
    assert (result.stdout, result.stderr) == (READ_TEXT, "")


@pytest.mark.parametrize("argument, advice", [
    ("vfs_read", "ksymres lookup NAME"),
    ("vfs_read+0x17/0x90", "ksymres decode FRAME"),
    ("README.md", "ksymres annotate FILE"),
    ("README.md", "ksymres stacks FILE"),
    ("fs/read_write.c:493", "ksymres lookup FILE:LINE"),
    ("docter", "type doctor"),
    (f"kernel: fault at {READ}", "pipe it to: ksymres annotate"),
])
def test_advice_fits_the_argument(ksymres, argument, advice):
    assert advice in ksymres(*SAMPLE, argument, status=2).stderr.splitlines()[0]


@pytest.mark.parametrize("count", [20, 200])
def test_advice_comes_again_after_many_bad_tokens(ksymres, count):
    assert "annotate" in ksymres(*SAMPLE, stdin="word " * count, status=2).stderr.splitlines()[-1]


def test_only_a_terminal_is_told_why_an_address_is_unknown(ksymres):
    assert ksymres(*SAMPLE, "0000000000000008", status=1).stderr == ""
    ours, terminal = pty.openpty()
    result = subprocess.run([ksymres.path, *SAMPLE, "0x8"], stdout=terminal, stderr=subprocess.PIPE)
    os.close(terminal)
    assert os.read(ours, 100) == b"0x8\r\n" and b"no symbol covers" in result.stderr
    os.close(ours)


def test_hashed_pointers_keep_their_lines(ksymres):
    result = ksymres(*SAMPLE, "(____ptrval____)", READ, "00000000a1b2c3d4", status=1)
    assert result.stdout == "(____ptrval____)\n" + READ_TEXT + "0xa1b2c3d4\n"
    assert "hashed %p" in result.stderr


def test_tags_are_stripped_on_request(ksymres):
    assert ksymres(*SAMPLE, "--strip-tags", "0x2ea9ffff81000117").stdout == READ_TEXT


def test_one_long_line_of_addresses(ksymres):
    assert ksymres(*SAMPLE, stdin=f"{READ}," * 200_000).stdout == READ_TEXT * 200_000


@pytest.mark.parametrize("command", [(), ("annotate",)])
def test_each_line_is_answered_while_input_stays_open(ksymres, command):
    with subprocess.Popen([ksymres.path, *command, *SAMPLE], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        for _ in range(2):
            process.stdin.write(READ + "\n")
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline() == READ_TEXT


@pytest.mark.parametrize("arguments, cause", [
    (("--colour",), "no option --colour"),
    (("--backend", "dwarf"), "is not auto|module"),
    (("--backend", "bpf", *SAMPLE), "only one of"),
    (("--slide", "0x200000"), "--slide goes with"),
    ((*SAMPLE, "--slide", "far"), "not a number"),
    ((*SAMPLE, "--slide", "262144000"), "write 0x262144000 or 0xfa00000"),
    (("--format", "ps", "doctor"), "no option --format"),
    (("help", "me"), "no command 'me'"),
    (("--coprocess", READ), "only the options that choose a source"),
    (("--kallsyms", "decode", READ), "decode: No such file"),
    (("--kallsyms", ""), "empty"),
    (("--kallsyms", "/no/such/file"), "No such file"),
    (("--kallsyms", "tests"), "Is a directory"),
    (("lookup", *SAMPLE), "expected [MODULE:]NAME"),
    (("modules", *SAMPLE, "b"), "unexpected argument 'b'"),
    (("annotate", *SAMPLE, f"RSI: {READ}"), "pipe it in"),
    (("snapshot", *SAMPLE), "-o FILE"),
])
def test_bad_usage(ksymres, arguments, cause):
    assert cause in ksymres(*arguments, status=2).stderr


@pytest.mark.parametrize("slide", ["0x1a00000", "1a00000", "27262976"])
def test_slide_spellings(ksymres, slide):
    assert ksymres(*SAMPLE, "--slide", slide, "ffffffff82a00117").stdout == READ_TEXT


def test_a_full_disk_is_an_error(ksymres):
    result = ksymres(*SAMPLE, READ, prefix=("sh", "-c", '"$@" >/dev/full', "sh"), status=2)
    assert "No space left" in result.stderr


def test_help_and_version(ksymres):
    assert "Examples:" in ksymres("--help").stdout
    assert "ksymres lookup" in ksymres("lookup", "--help").stdout
    version = open("dkms.conf").read().split('PACKAGE_VERSION="')[1].split('"')[0]
    assert ksymres("--version").stdout == f"ksymres {version}\n"
    assert ksymres("help").stdout == ksymres("--help").stdout
    assert ksymres("help", "decode").stdout == ksymres("decode", "--help").stdout


@pytest.mark.parametrize("options, command, operands", [
    (("--release", "6.1.0-zed", "-C", "1"), "decode", ("vfs_read+0x17/0x90",)),
    (("--release", "decode"), "decode", ("vfs_read+0x17/0x90",)),
    (("--json", *SAMPLE), "lookup", ("vfs_read",)),
    (("--backend", "kallsyms"), "lookup", ("kallsyms",)),
    (("--stats",), "run", ("echo", "lookup", "--json")),
    (("-h",), "modules", ()),
])
def test_options_may_come_before_the_command(ksymres, options, command, operands):
    usual = ksymres(command, *options, *operands, status=None)
    assert usual.returncode != 2
    moved = ksymres(*options, command, *operands, status=usual.returncode)
    assert (moved.stdout, moved.stderr) == (usual.stdout, usual.stderr)


def symbols(tmp_path, text_start, extra=""):
    width = 8 if text_start < 2**32 else 16
    lines = [(0, "_stext"), (0x100, "zed_read"), (0x200, "_etext")]
    path = tmp_path / "symbols"
    text = "".join(f"{text_start + at:0{width}x} T {name}\n" for at, name in lines)
    path.write_text(extra + text)
    return "--kallsyms", path


@pytest.mark.parametrize("text_start, signed", [
    (0xffffffc008000000, "6be732c008000110"), (0xffffffe5a8000000, "6be732e5a8000110"),
    (0xfffffe0008000000, "6be7320008000110"), (0xffffd8a408000000, "6be7d8a408000110")])
def test_tags_are_stripped_to_the_width_of_the_kernel(ksymres, tmp_path, text_start, signed):
    result = ksymres(*symbols(tmp_path, text_start), "--strip-tags", signed)
    assert result.stdout == "zed_read+0x10/0x100\n"


@pytest.mark.parametrize("spelling", [
    "c1000110", "00000000c1000110", "ffffffffc1000110", "3238002960", "-1056964336",
    "pc=c1000110", "0060:c1000110", "[<c1000110>]"])
def test_addresses_of_a_32_bit_kernel(ksymres, tmp_path, spelling):
    result = ksymres(*symbols(tmp_path, 0xc1000000), spelling)
    assert (result.stdout, result.stderr) == ("zed_read+0x10/0x100\n", "")
    result = ksymres("explain", *symbols(tmp_path, 0xc1000000), spelling)
    assert (result.stdout, result.stderr) == ("0xc1000110: zed_read+0x10/0x100\n", "")


def test_a_per_cpu_offset_is_not_called_a_hash(ksymres, tmp_path):
    source = symbols(tmp_path, 0xffffffff81000000,
                     "000000000001fb80 A current_task\n0000000000034000 A __per_cpu_end\n")
    [note] = ksymres(*source, "000000000001fb80", "000000000001fb88", status=1).stderr.splitlines()
    assert "per-CPU" in note
    assert "hashed" in ksymres(*source, "000000000004fb80", status=1).stderr


def test_a_low_address_of_s390_is_not_called_a_hash(ksymres, tmp_path):
    source = symbols(tmp_path, 0x100000)
    result = ksymres(*source, "0000000000100110")
    assert (result.stdout, result.stderr) == ("zed_read+0x10/0x100\n", "")
    assert ksymres("explain", *source, "0000000000100110").stderr == ""
    assert ksymres("explain", "--machine", "s390x", "0000000012345678", status=1).stderr == ""
    assert "hashed" in ksymres("explain", "--machine", "aarch64", "0000000012345678").stderr
