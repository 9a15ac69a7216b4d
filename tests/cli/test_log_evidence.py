# SPDX-License-Identifier: MIT
"""Other people's logs: what is checked, what is refused, and what is told."""

import gzip
import json
import platform
import select
import subprocess

import pytest
from decoding import AFTER_CALL, CALL, OFFSET_LINE, SLIDE, added_to, fields_of, taint_line
from tiny_kernel import RELEASE, TinyKernel, inlined_call

ZED_SYMBOLS = ("ffffffff81000000 T _stext\nffffffff81000100 T zed_read\n"
               "ffffffff81000200 T zed_write\nffffffff81000300 T _etext\n")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def fields(kernel):
    return fields_of(kernel)


@pytest.fixture
def decode(ksymres, kernel, fields):
    """The added lines, and the messages."""
    def run(form, *options):
        text = form.format(**fields)
        result = ksymres("decode", kernel.core.path, "--debug-dir", kernel.folder, *options,
                         stdin=text)
        return added_to(text, result.stdout), result.stderr
    return run


@pytest.fixture
def annotate(ksymres, kernel, fields):
    def run(form, *options):
        result = ksymres("annotate", "--vmlinux", kernel.core.path, *options,
                         stdin=form.format(**fields))
        return result.stdout, result.stderr
    return run


# Names beside addresses

def test_annotate_leaves_a_profile_of_another_kernel_alone(ksymres, tmp_path):
    (tmp_path / "symbols").write_text(ZED_SYMBOLS)
    text = ("# os release : 3.13.0-1-zed\napp 12 [000] 1.000000: cycles: \n"
            "\tffffffff81000110 yod_send ([kernel.kallsyms])\n\tffffffff81000220 [unknown] (a)\n")
    result = ksymres("annotate", "--kallsyms", tmp_path / "symbols", stdin=text)
    assert result.stdout == text
    assert "yod_send, which does not fit" in result.stderr and "3.13.0-1-zed" in result.stderr


@pytest.mark.parametrize("form", [
    "{a} yod_poll ([kernel.kallsyms])", "\t{a} callee ([kernel.kallsyms])", "[<{a}>] yod_poll",
    " #1 [ffffc90000013c40] callee at {a}", " => yod_poll ({a})", "weak_hook (0x{a})",
    "\t{a} start_kernel+0x1 ([kernel.kallsyms])",
])
def test_a_name_that_does_not_fit_its_address_gets_no_line(decode, form):
    lines, message = decode(form + "\n")
    assert lines == []
    assert message.count("ksymres: ") == 1 and "1 frame " in message and "not fit" in message


@pytest.mark.parametrize("evidence", [
    " [<{slid}>] {f}", " => {f} <{slid}>", "3 drops at start_kernel+{o:x} (0x{slid})",
    "\t{slid} start_kernel ([kernel.kallsyms])", "0x{slid} <{decimal}>:", "NIP [{slid}] {f}",
    " #1 [ffffc90000013c40] start_kernel at {slid}", OFFSET_LINE.strip(),
])
def test_evidence_gives_the_slide(annotate, decode, fields, evidence):
    text = taint_line(RELEASE) + "RAX: {slid} RBX: {a}\n" + evidence + "\n"
    assert annotate(text) == (text.replace("{slid}", "{f}", 1).format(**fields), "")
    lines, message = decode("[<{slid}>]\n" + evidence + "\n")
    assert (lines[:3], message) == (CALL, "")


def test_a_system_map_takes_the_kernel_offset(ksymres, tmp_path):
    (tmp_path / "map").write_text(ZED_SYMBOLS)
    result = ksymres("annotate", "--kallsyms", tmp_path / "map",
                     stdin=f"{0xffffffff81000110 + SLIDE:x}\n{OFFSET_LINE}")
    assert result.stdout == "zed_read+0x10/0x100\n" + OFFSET_LINE


def test_without_evidence_a_report_gets_no_names(annotate, fields):
    text = "WARNING: CPU: 1 PID: 7 at a.c:1 {f}\nRAX: {a} RBX: {slid}\n"
    output, message = annotate(text)
    assert output == text.format(**fields)
    assert "2 addresses" in message and "slide is not known" in message
    assert f"RBX: {fields['f']}" in annotate(text, "--slide", hex(SLIDE))[0]
    assert annotate("{a}\n") == (fields["f"] + "\n", "")


@pytest.mark.parametrize("text, cause", [
    ("[<{slid}>] {f}\n[<{a}>] {f}\nat {a}\n", "several boots"),
    ("[<{a}>] {f}\nat {slid}\n" + OFFSET_LINE, "another slide than its Kernel Offset"),
    ("at {a}\nKernel Offset: 0x1a0>\n", "slide is not known"),
])
def test_evidence_that_disagrees_names_nothing(annotate, fields, text, cause):
    output, message = annotate(text)
    assert output == text.format(**fields)
    assert cause in message


def test_old_perf_prints_offsets_in_the_file(decode, fields):
    in_file = fields["d"] - 0xffffffff81000000 + 0x200000
    assert decode(f"sh 1 1.5: cycles:\n\t{in_file:16x} start_kernel (/lib/build/vmlinux)\n") == (
        AFTER_CALL, "")


# Numbers that were cut or rounded

@pytest.mark.parametrize("form", [
    "start_kernel+0x1>", " start_kernel+0x1\u2026", "[ 1.5]  start_kernel+0x1", " start_kernel+0x",
    "RIP: 0010:start_kernel+0x1", " start_kernel+0x1/0", " {m} [ze>", " start_k...el+0x1/0x20",
    "\t{a} {short} ([kernel.k>", "Call Trace:\n start_ke>", " [<ffffffff8100>",
])
def test_a_cut_frame_gets_no_line_and_a_reason(decode, form):
    lines, message = decode(form + "\n")
    assert lines == []
    assert "1 frame " in message and "cut short" in message


def test_a_wrapped_frame_is_put_together(decode, fields):
    for at in range(2, len(fields["f"]) + 1):
        text = f" {fields['f']}"
        assert decode(f"{text[:at]}\n{text[at:]}\n") == (CALL, ""), at


@pytest.mark.unsanitized
def test_a_wrap_may_lie_between_two_blocks(ksymres, kernel, fields, tmp_path):
    text = f" start_kernel+0x0\n{fields['f'].split('+0x')[1]}\n" * 30_000
    (tmp_path / "log").write_text(text)
    for result in (ksymres("decode", kernel.core.path, tmp_path / "log"),
                   ksymres("decode", kernel.core.path, stdin=text)):
        assert result.stdout.count(CALL[0]) == 30_000


def test_a_rounded_decimal_is_not_named(annotate, fields):
    rounded = fields["d"] // 1000 * 1000 + 1000
    output, message = annotate(f'{{{{"ip":{rounded}}}}}\n')
    assert output == f'{{"ip":{rounded}}}\n'
    assert "if a spreadsheet or JavaScript rounded them" in message


# Frames that were skipped

@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a compiler for i386")
def test_a_32_bit_kernel(ksymres, tmp_path):
    small = TinyKernel(tmp_path, "-m32", "-mcmodel=32", text=0x80100000)
    fields = fields_of(small)
    text = ("[ 1.5] PC is at 0x{a}\n[ 1.5] Function entered at [<80100000>] from [<{a}>]\n"
            "[ 1.5] [<{a}>] 0x{a}\n\n\t        {a} {short} ([kernel.kallsyms])\n"
            "\t        {a} start_kernel ([kernel.kallsyms])\n"
            "\t        b7f39559 {short} (/lib/c.so)\n").format(**fields)
    result = ksymres("decode", small.core.path, stdin=text)
    exact = ksymres("decode", small.core.path, fields["f"]).stdout
    exact = added_to(fields["f"], exact)
    assert (added_to(text, result.stdout), result.stderr) == (exact * 2 + CALL + exact + CALL, "")

    text = "[<{a}>] r4 : {a} 0x{a} took 80100010 ns\n"
    assert ksymres("annotate", "--vmlinux", small.core.path, stdin=text.format(**fields)).stdout \
        == text.replace("0x", "").replace("{a}", fields["f"])
    ksymres("snapshot", "--vmlinux", small.core.path, "--hits", "-", "-o", tmp_path / "hits",
            stdin=f"[<{fields['a']}>]\n")
    assert ksymres("--snapshot", tmp_path / "hits", fields["a"]).stdout == fields["f"] + "\n"


def test_s390_has_low_addresses(ksymres, tmp_path):
    (tmp_path / "symbols").write_text(ZED_SYMBOLS.replace("ffffffff81000", "0000000000100"))
    result = ksymres("annotate", "--kallsyms", tmp_path / "symbols",
                     stdin="Krnl GPRS: 0000000000100110 0000000000000110\n")
    assert result.stdout == "Krnl GPRS: zed_read+0x10/0x100 0000000000000110\n"


def test_a_module_is_found_from_its_base(decode, kernel):
    offset = kernel.module.start("zed_read") + kernel.module.offset_after("zed_read")
    frame = f"[ 1.5]  {0xffffffffc0100000 + offset:#x} [zed_fs@%s+0x2000]\n"
    assert decode(frame % "ffffffffc0100000") == (inlined_call("zed_read"), "")
    for hashed in "00000000a1b2c3d4", "(____ptrval____)":
        lines, message = decode(frame % hashed)
        assert lines == [] and "hashed" in message


def test_the_journal_stays_json(ksymres, kernel, fields):
    entries = [{"PRIORITY": "4", "MESSAGE": f" {fields['f']}"}, {"MESSAGE": "no frame"},
               {"log": f"RIP: 0010:{fields['f']}\n lr : {fields['f']}\n"}]
    text = "".join(json.dumps(entry) + "\n" for entry in entries)
    call, plain, both = map(json.loads, ksymres("decode", kernel.core.path,
                                                stdin=text).stdout.splitlines())
    assert [frame["function"] for frame in call.pop("frames")] == ["inner", "outer", "start_kernel"]
    assert [call, plain] == entries[:2]
    assert (both["frames"][0]["function"], both["later_frames"][0][0]["function"]) == (
        "outer", "inner")
    pretty = ksymres("decode", kernel.core.path, stdin=json.dumps(entries[0], indent=4)).stdout
    assert json.loads(pretty)["frames"][0]["function"] == "inner"


def test_colour_from_grep(decode):
    assert decode("\x1b[01;31m\x1b[K{f}\x1b[m\x1b[K\n") == (CALL, "")


@pytest.mark.parametrize("carried, named", [
    ("#011{a}", "#011{f}"), ("ip=3D{a}", "ip=3D{f}"), ("&lt;{a}&gt;", "&lt;{f}&gt;"),
    ("\x1b[31m\x1b[Kffff\x1b[m{low}", "\x1b[31m\x1b[K{f}\x1b[m"), ("at ffff=\n{low}", "at {f}=\n"),
    ("[<{a}>] start\\_kernel+{o:#x}", "[<{a}>] start\\_kernel+{o:#x}"),
])
def test_annotate_and_snapshot_see_through_carriers(ksymres, kernel, annotate, fields, tmp_path,
                                                    carried, named):
    carried = carried.replace("{low}", fields["a"][4:]) + "\n"
    assert annotate(carried) == (named.format(**fields) + "\n", "")
    ksymres("snapshot", "--vmlinux", kernel.core.path, "--hits", "-", "-o", tmp_path / "hits",
            stdin=carried.format(**fields))
    assert ksymres("--snapshot", tmp_path / "hits", fields["a"]).stdout == fields["f"] + "\n"


def test_several_files_are_one_text(ksymres, kernel, fields, tmp_path):
    texts = [f" [<{fields['slid']}>]", OFFSET_LINE]
    files = [tmp_path / "log.1.gz", tmp_path / "log"]
    files[0].write_bytes(gzip.compress(texts[0].encode()))
    files[1].write_text(texts[1])
    assert added_to("\n".join(texts), ksymres("decode", kernel.core.path, *files).stdout) == CALL
    assert ksymres("annotate", "--vmlinux", kernel.core.path, *files).stdout == \
        f" [<{fields['f']}>]\n{OFFSET_LINE}"


@pytest.mark.parametrize("command", [["decode"], ["annotate"], ["snapshot", "-o", "no", "--hits"]])
@pytest.mark.parametrize("start, advice", [
    (b"PERFILE2", "ksymres stacks"), (b"KDUMP   ", "--vmcore"),
    (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x04\x00", "--vmcore"),
])
def test_recordings_and_dumps_are_refused(ksymres, kernel, tmp_path, command, start, advice):
    (tmp_path / "file").write_bytes(start + bytes(100))
    result = ksymres(*command, tmp_path / "file", "--vmlinux", kernel.core.path, status=2)
    assert result.stdout == "" and advice in result.stderr


def test_one_summary_counts_each_reason(decode):
    lines, message = decode(" {f}\n callee+0x1>\n callee+0x2>\n\n\tcallee ([kernel.kallsyms])\n"
                            "[<ffffffffc0001000>]\n")
    assert lines == CALL
    assert message.count("ksymres: ") == 1
    assert [line.split()[0] for line in message.replace("ksymres:", "").splitlines()] == [
        "4", "2", "1", "1"]


@pytest.mark.parametrize("stack", [" => start_kernel\n => callee\n", "    start_kernel\n    a_b\n"])
def test_a_stack_of_names_alone_is_counted(decode, stack):
    lines, message = decode(stack)
    assert lines == [] and "2 frames" in message and "neither an offset nor an address" in message


def through_open_pipe(command, first, rest):
    """The rest is written only after the first line has come out."""
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        print(first, end="", file=process.stdin, flush=True)
        answer = process.stdout.readline()
        print(rest, end="", file=process.stdin, flush=True)
        process.stdin.close()
        return answer + process.stdout.read(), process.stderr.read()


@pytest.mark.parametrize("command", ["annotate", "decode"])
def test_an_address_is_not_named_before_its_kernel_offset_can_come(ksymres, kernel, fields,
                                                                   command):
    # The symbols have a name for this address, but the text will show that it is another's.
    line = f" [<{fields['a']}>]\n"
    output, messages = through_open_pipe([ksymres.path, command, "--vmlinux", kernel.core.path],
                                         line, OFFSET_LINE)
    assert output == line + OFFSET_LINE
    assert "may yet come through the pipe" in messages and "--slide" in messages


@pytest.mark.parametrize("option, mark", [("--slide=0", ""), ("--guess", " ?")])
def test_an_open_pipe_is_answered_with_a_slide_or_as_a_guess(ksymres, kernel, fields, annotate,
                                                             option, mark):
    command = [ksymres.path, "annotate", "--vmlinux", kernel.core.path, option]
    named = annotate("{a}")[0]
    assert "+0x" in named
    assert through_open_pipe(command, f"{fields['a']}\n", "") == (f"{named}{mark}\n", "")


def test_an_open_pipe_is_answered_after_its_kernel_offset(ksymres, kernel, fields, annotate):
    command = [ksymres.path, "annotate", "--vmlinux", kernel.core.path]
    output, messages = through_open_pipe(command, OFFSET_LINE, f"{fields['slid']}\n")
    assert (output.splitlines()[1], messages) == (annotate("{a}")[0], "")


def test_a_short_pipe_is_read_to_its_end_first(annotate):
    output, messages = annotate("{slid}\n" + "filler\n" * 100_000 + OFFSET_LINE)
    assert (output.splitlines()[0], messages) == (annotate("{a}")[0], "")


@pytest.mark.parametrize("prefix", [
    "[   12.345678] ", "<4>[   12.345678] ", "[Thu Mar  4 10:11:12 2021] ", "4,12,34567,-;",
    "Mar 04 10:11:12 hosta kernel: ", "My log has this:\n\n> [   12.345678] "])
def test_an_excerpt_of_a_kernels_log_needs_its_slide(annotate, fields, prefix):
    text = f"{prefix}zed: callback {fields['a']}\n"
    output, messages = annotate(text)
    assert output == text and "slide is not known" in messages
    assert "+0x" in annotate(text, "--slide", "0")[0]


@pytest.mark.parametrize("prefix", ["[10:11:12] ", "2021-03-04T10:11:12 ", "[003] 12.345678: "])
def test_a_tracers_own_time_is_no_sign_of_a_kernels_log(annotate, prefix):
    output, messages = annotate(prefix + "{a}\n")
    assert "+0x" in output and messages == ""


def test_the_summary_does_not_wait_for_the_end_of_a_pipe(ksymres, kernel):
    with subprocess.Popen([ksymres.path, "decode", kernel.core.path], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE) as process:
        print(" callee+0x999", file=process.stdin, flush=True)
        assert select.select([process.stderr], [], [], 60)[0]
        assert "does not fit" in process.stderr.readline()


def test_a_newline_in_a_record_stays_within_its_message(ksymres):
    record = {"resolved": True, "name": "a", "offset": 0, "module": "zed\nksymres: forged"}
    assert "\nksymres: forged" not in ksymres("decode", stdin=json.dumps(record)).stderr


def test_the_vmlinux_is_opened_once_for_all_boots(ksymres, kernel, fields, tmp_path):
    def opens(boots):
        text = "".join(f"Linux version {RELEASE} (a@b)\n {fields['f']}\nLinux version {RELEASE} "
                       f"(a@b)\n [<{fields['d'] + (number << 21):x}>]\nKernel Offset: "
                       f"{number << 21:#x} from 0xffffffff81000000\n" for number in range(boots))
        result = ksymres("decode", "--vmlinux", kernel.core.path, stdin=text,
                         prefix=["strace", "-f", "-e", "trace=openat", "-o", tmp_path / "calls"])
        assert result.stdout.count(CALL[0]) == 2 * boots
        return (tmp_path / "calls").read_text().count(f'"{kernel.core.path}"')
    assert opens(20) <= opens(1)


# Blame

@pytest.mark.parametrize("form", [
    " {m} \\[zed\\_fs\\]", "> [ 1.5]  {m}\n> [zed_fs]", " {m} [zed_\nfs]",
    "Modules linked in: zed_fs(OE) xfs\nMar 04 10:11:12 hosta kernel:  {m} [ze>",
])
def test_a_module_that_was_escaped_wrapped_or_cut(decode, form):
    assert decode(form + "\n") == (inlined_call("zed_read"), "")


def test_markdown_in_a_name(decode, fields):
    assert decode(fields["f"].replace("_", "\\_") + "\n") == (CALL, "")


def test_a_lost_module_is_not_another_build(decode):
    lines, message = decode(" {m}\n")
    assert lines == [] and "zed_read" in message and "another build" not in message


def test_cfi_hides_its_hash(ksymres, tmp_path):
    hashed = "start_kernel$" + "0123456789abcdef" * 2
    built = TinyKernel(tmp_path)
    frame = built.core.return_frame("start_kernel")
    subprocess.run(["objcopy", f"--redefine-sym=start_kernel={hashed}", built.core.path],
                   check=True)
    result = ksymres("decode", built.core.path, stdin=f" {frame}\n")
    assert (added_to(f" {frame}", result.stdout), result.stderr) == (CALL, "")


def test_an_out_of_tree_module_is_in_no_package(ksymres, kernel):
    text = taint_line(RELEASE) + "Modules linked in: xfs yod(OE)\n yod_poll+0x1/0x10 [yod]\n"
    message = ksymres("decode", kernel.core.path, stdin=text).stderr
    assert "yod" in message and ".ko" in message and "linux-image" not in message


def test_rust_names_are_readable_in_added_lines(ksymres, tmp_path):
    mangled = "_RNvCs1234_6kernel4init"
    (tmp_path / "a.c").write_text(f"void {mangled}(void) {{}}\n")
    subprocess.run(["gcc", "-g", "-c", "a.c", "-o", "a.ko"], check=True, cwd=tmp_path)
    shown = ksymres("decode", tmp_path / "a.ko", f"{mangled}+0x0").stdout.splitlines()
    assert shown[0].startswith(mangled) and shown[1].split()[0] == "kernel::init"
    record = json.loads(ksymres("decode", "--json", tmp_path / "a.ko", f"{mangled}+0x0").stdout)
    assert record["name"] == record["frames"][0]["function"] == mangled


def test_only_a_register_is_passed_over_in_a_list(ksymres, kernel, fields):
    source = ("--vmlinux", kernel.core.path)
    for label in "RIP:", "CR2:", "x19:", "R08:", "pc:", "GPR04:":
        assert ksymres(*source, label, fields["a"]).stdout == fields["f"] + "\n"
    assert "'BUG:'" in ksymres(*source, "BUG:", fields["a"], status=2).stderr
