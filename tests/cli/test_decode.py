# SPDX-License-Identifier: MIT
import glob
import json
import os
import subprocess

import pytest
from decoding import AFTER_CALL, CALL, OFFSET_LINE, SLIDE, added_to, fields_of, taint_line
from tiny_kernel import RELEASE, TREE, TinyKernel, at, inlined_call


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def patched(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("patched"), "-DPATCHED", '-DRELEASE="9.9.10"')


@pytest.fixture
def fields(kernel):
    return fields_of(kernel)


@pytest.fixture
def decode(ksymres, kernel):
    def run(text, *options):
        result = ksymres("decode", "--vmlinux", kernel.core.path, "--debug-dir", kernel.folder,
                         *options, stdin=text)
        assert result.stderr == ""
        return added_to(text, result.stdout)
    return run


@pytest.mark.parametrize("form", [
    " {f}", " ? {f}", "[<{slid}>] ? {f}", "[<0>] {f}", "[   12.345678][  T321]  {f}",
    "Mar 04 10:11:12 hosta kernel:  {f}", "> >\u00a0[\u00a01.234567]\u00a0{f}", "4,12,34,-; {f}",
    "[c00000000ffe3a00] [{slid}] {f}", "lr : {f}", " => {f} <{slid}>", "\x1b[1;31m{f}\x1b[0m",
    "BUG: KASAN: slab-out-of-bounds in {f}", " #0: ffff888003a1 (&lock){{+.+.}}-{{3:3}}, at: {f}",
    "...{f}", " {f} (init/main.c:14)", "kmalloc: call_site={f} ptr=00000000a1b2c3d4",
    "kmalloc: call_site={a} ptr=ffff888003a10000", "{{ call_site: {d} }} hitcount: 3",
    " [<{a}>]", " ? 0x{a}", "\ufeff {f}",
])
def test_a_return_address_is_looked_up_at_its_call(decode, fields, form):
    assert decode(form.format(**fields) + "\n") == CALL


@pytest.mark.parametrize("form", [
    "RIP: 0010:{f}", "pc : {f}", " {f} (P)", "epc : {f}", "PC is at {f}", "NIP [{slid}] {f}",
    "WARNING: CPU: 1 PID: 7 at init/main.c:42 {f}", "WARNING: init/main.c:42 at {f}, CPU#1: sh/7",
    "  sh 7 [001] 1.5: 1 cycles:  {slid} {short} ([kernel.kallsyms])", "0x{a}", "RIP: 0010:0x{a}",
])
def test_a_faulting_or_sampled_address_is_looked_up_as_it_is(decode, fields, form):
    assert decode(form.format(**fields) + "\n") == AFTER_CALL


@pytest.mark.parametrize("form", [
    "\t{slid} {short} ([kernel.kallsyms])", "\t{slid} {short} (/boot/vmlinux-9.9.9)",
    "        {decimal}", "        0x{a}", "\t{a} start_kernel ([kernel.kallsyms])",
])
def test_only_the_top_of_a_sampled_stack_is_no_return_address(decode, fields, form):
    stack = "header\n" + (form.format(**fields) + "\n") * 2
    assert decode(stack * 2) == (AFTER_CALL + CALL) * 2


def test_a_trace_can_hold_the_interrupted_instruction(decode, fields):
    repeated = "pc : {f}\nCall trace:\n {f}\n".format(**fields)
    assert decode(repeated) == AFTER_CALL * 2
    interrupted = "    asm_exc_tiny+0\n    {decimal}\n".format(**fields)
    assert decode(interrupted)[1:] == AFTER_CALL


def test_the_user_can_say_what_the_addresses_are(decode, fields):
    assert decode(f" {fields['f']}\n", "--addresses", "exact") == AFTER_CALL
    assert decode(f"0x{fields['a']}\n", "--addresses", "return") == CALL


@pytest.mark.parametrize("form", [
    " {m} [zed_fs]", " {m} [zed_fs {id}]", " {m}\u00a0[zed_fs]", " {m} [zed_fs+0x20]",
    "\tffffffffc0001000 {m_short} (/lib/modules/9.9.9/kernel/zed-fs.ko.xz)",
    "\tffffffffc0001000 {m_short} ([zed_fs])",
])
def test_module_frames(decode, fields, form):
    assert decode(form.format(**fields) + "\n", "--addresses", "return") == inlined_call("zed_read")


def test_a_snapshot_tells_the_module_of_a_bpftrace_frame(ksymres, kernel, tmp_path):
    (tmp_path / "kallsyms").write_text(
        "ffffffff81000000 T _stext\nffffffff81001000 T _etext\n"
        "ffffffffc0000000 t zed_init\t[zed_fs]\nffffffffc0000100 t zed_read\t[zed_fs]\n")
    ksymres("snapshot", "--kallsyms", tmp_path / "kallsyms", "-o", tmp_path / "snapshot")
    for option in "kallsyms", "snapshot":
        result = ksymres("decode", f"--{option}", tmp_path / option, "--debug-dir", kernel.folder,
                         stdin="    zed_init+0\n    main+4\n\n0xffffffffc0000000\n")
        assert result.stdout.count(at("zed_init")) == 2


def test_what_is_no_kernel_frame_is_left_alone(decode, fields):
    assert decode("""RIP: 0033:0x7f12345678ab
RAX: {a} RBX: 0000000000000000 RCX: {a}
{a}: 00 00 fc fc
 {a} {a} 0000000000000000
app;0x{a};0x{a} 12
\t    7f12345678ab {short} (/usr/lib/libc.so.6)
\t    7f12345678ab {short}
we saw {decimal} of them, in C++ and 1+0x2
The buggy address belongs to the variable: counter+0x0/0x4
 bpf_prog_0123456789abcdef_zed+0x10/0x40
{{"MESSAGE":"no frame"}}
back\\slash\t  \x07
""".format(**fields)) == []


def test_weak_and_assembly_functions_have_lines(decode, kernel):
    for name in "weak_hook", "asm_exc_tiny":
        offset = kernel.core.offset_after(name, name)
        assert decode(f" {name}+{offset:#x}/{kernel.core.size(name):#x}\n") == [
            f"{name} at {at(name)}"]


def test_namesakes_are_told_apart_or_all_shown(decode, kernel):
    core = kernel.core
    assert decode(f"RIP: 0010:cousin+0x0/{core.size('cousin', 1):#x}\n") == [
        f"cousin at {at('cousin two')}"]
    twin = f"twin+0x1/{core.size('twin'):#x}"
    assert decode(f" {twin}\n") == [f"(1 of 2) twin at {at('twin one')}",
                                    f"(2 of 2) twin at {at('twin two')}"]
    assert decode(f" [<{core.start('twin', 1) + SLIDE + 1:x}>] {twin}\n") == [
        f"twin at {at('twin two')}"]


@pytest.mark.parametrize("option", ["--vmlinux", "--debug-dir"])
def test_each_boot_has_its_own_kernel_offset(ksymres, kernel, fields, tmp_path, option):
    text = (taint_line(RELEASE) + f" [<{fields['slid']}>]\n" + OFFSET_LINE
            + taint_line(RELEASE) + f" [<{fields['a']}>]\nKernel Offset: disabled\n")
    (tmp_path / "log").write_text(text)
    result = ksymres("decode", option, kernel.core.path, tmp_path / "log")
    assert (added_to(text, result.stdout), result.stderr) == (CALL * 2, "")


def test_raw_addresses_of_another_kernel_are_not_guessed(ksymres, fields):
    text = taint_line(RELEASE) + f" [<{fields['slid']}>]\n"
    result = ksymres("decode", stdin=text)
    assert result.stdout == text
    assert "--slide" in result.stderr


def test_a_pipe_of_frames_with_no_size_is_waited_for_only_once(ksymres, kernel, fields, tmp_path):
    command = ["strace", "-e", "trace=poll,ppoll", "-o", tmp_path / "calls", ksymres.path, "decode",
               "--json", "--vmlinux", kernel.core.path, "--slide", "0"]
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}) as process:
        for _ in range(4):
            print(f" {fields['short']}", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["frames"]
    polls = [line for line in (tmp_path / "calls").read_text().splitlines() if "fd=0," in line]
    waits = [line for line in polls if ", 1, 0)" not in line and "tv_sec=0, tv_nsec=0}" not in line]
    assert (len(polls), len(waits)) == (4, 1)


def test_each_report_gets_the_debug_file_of_its_release(ksymres, kernel, patched):
    text = "".join(f"BUG: KASAN: oob in {each.core.return_frame('start_kernel')}\n"
                   + taint_line(release) for each, release in ((kernel, RELEASE),
                                                               (patched, "9.9.10")))
    result = ksymres("decode", "--debug-dir", patched.folder, "--debug-dir", kernel.folder,
                     stdin=text)
    assert (added_to(text, result.stdout), result.stderr) == (CALL * 2, "")


def test_the_wrong_vmlinux_is_noticed(ksymres, kernel, patched, fields):
    def complaint(text):
        result = ksymres("decode", "--vmlinux", patched.core.path, stdin=text)
        assert result.stdout == text
        return result.stderr

    frame = f" {fields['f']}\n"
    assert complaint(frame * 2).count(f"bytes long in it, not {fields['f'].split('/')[1]}") == 1
    assert "has no .nowhere" in complaint(" .nowhere+0x1/0x10\n")
    assert f"is for 9.9.10, but the symbols are from {RELEASE}" in complaint(
        taint_line(RELEASE) + frame)
    assert f"build ID is {patched.core.build_id}, not {kernel.core.build_id}" in complaint(
        taint_line("9.9.10", kernel.core.build_id) + " callee+0x1/0x10\n")


def test_without_debug_files_there_is_one_message(ksymres, fields):
    text = taint_line(RELEASE) + " {f}\n {m} [zed_fs]\n {f}\n".format(**fields)
    result = ksymres("decode", stdin=text)
    assert result.stdout == text
    assert result.stderr.count("ksymres: ") == 1
    assert f"/usr/lib/debug/boot/vmlinux-{RELEASE}" in result.stderr
    assert f"linux-image-{RELEASE}-dbg" in result.stderr


def test_says_when_it_assumed_the_running_kernel(ksymres):
    frame = " no_such_function+0x1/0x10 [no_such_module]\n"
    assert "--release" not in ksymres("decode", stdin=taint_line(RELEASE) + frame).stderr
    message = ksymres("decode", stdin=frame).stderr
    assert "for module no_such_module" in message
    has_package = glob.glob(f"/usr/lib/debug/**/*{os.uname().release}", recursive=True)
    assert ("package is installed" if has_package else "give --release") in message


def test_a_mask_is_no_frame(ksymres):
    text = taint_line(RELEASE) + "clocksource: tsc: mask: 0xffffffffffffffff max_cycles: 0x2\n"
    result = ksymres("decode", stdin=text)
    assert (result.stdout, result.stderr) == (text, "")


def test_a_boot_image_is_named_as_such(ksymres, tmp_path):
    (tmp_path / "vmlinuz-6.1").write_bytes(b"MZ" + bytes(1000))
    result = ksymres("decode", "--vmlinux", tmp_path / "vmlinuz-6.1", status=2)
    assert "debug package" in result.stderr


def test_frames_as_arguments(ksymres, kernel, fields):
    result = ksymres("decode", kernel.core.path, fields["f"], fields["decimal"])
    assert added_to(f"{fields['f']}\n{fields['decimal']}\n", result.stdout) == AFTER_CALL * 2
    for arguments in ([kernel.module.path, "zed_init+0x0"],
                      ["--debug-dir", kernel.folder, "zed_init+0x0", "[zed_fs]"]):
        assert at("zed_init") in ksymres("decode", *arguments).stdout
    assert "no such function" in ksymres("decode", kernel.core.path, "nil+0x1", status=1).stderr
    assert "does not fit" in ksymres("decode", kernel.core.path, "callee+0x999", status=1).stderr


def test_source_text(decode, fields):
    number = int(at("inner").split(":")[1])
    lines = decode(f" {fields['f']}\n", "--context", "1")
    assert lines[:4] == [CALL[0], f"{number - 1} | {{",
                         f"> {number} |         callee(value); /* at: inner */",
                         f"{number + 1} | }}"]


def test_source_text_from_another_folder_stays_text(ksymres, tmp_path):
    moved = TinyKernel(tmp_path / "moved", f"-fdebug-prefix-map={TREE}=/gone")
    assert "--source-dir" in ksymres("decode", moved.core.path, "-C0", "callee+0x0").stderr
    (tmp_path / "init").mkdir()
    (tmp_path / "init/main.c").write_text("\x1b[2J\n" * 30)
    shown = ksymres("decode", moved.core.path, "-C0", "--source-dir", tmp_path, "callee+0x0")
    assert shown.stdout.endswith("| \\x1b[2J\n")


@pytest.mark.parametrize("folder", ["\x1b", "abcd\x1b", "\x1b" + "a" * 40, "a" * 16 + "\x1b"])
def test_names_from_debug_files_stay_text(ksymres, tmp_path, folder):
    (tmp_path / "a.c").write_text(f'#line 1 "{folder}/a.c"\nvoid zed(void) {{}}\n')
    subprocess.run(["gcc", "-g", "-c", "a.c", "-o", "a.ko"], check=True, cwd=tmp_path)
    shown = ksymres("decode", tmp_path / "a.ko", "zed+0x0").stdout
    assert shown.endswith(f"zed at {folder}/a.c:1\n".replace("\x1b", "\\x1b"))
    record = json.loads(ksymres("decode", "--json", tmp_path / "a.ko", "zed+0x0").stdout)
    assert record["frames"][0]["file"] == f"{folder}/a.c"


def test_json_gives_a_record_for_each_frame(ksymres, kernel, fields):
    result = ksymres("decode", "--json", kernel.core.path,
                     stdin=f"text\n {fields['f']}\n twin+0x1/{kernel.core.size('twin'):#x}\n")
    call, twin = map(json.loads, result.stdout.splitlines())
    assert (call["address"], call["name"], call["return_address"]) == (None, "start_kernel", True)
    assert [frame["function"] for frame in call["frames"]] == ["inner", "outer", "start_kernel"]
    assert twin["frames"][0]["file"] == "fs/one.c"
    assert twin["other_frames"][0][0]["file"] == "fs/two.c"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(ksymres, kernel, fields, encoding):
    text = f"RIP: 0010:{fields['f']}\r\n {fields['f']}"
    output = ksymres("decode", kernel.core.path, stdin=text.encode(encoding)).stdout
    assert added_to(text, output.decode("utf-8-sig")) == AFTER_CALL * 2
    assert output.count(b"\r\n") == 1 + len(AFTER_CALL)


def test_lines_that_end_in_a_carriage_return(ksymres, kernel, fields):
    text = f"RIP: 0010:callee+0x0/{kernel.core.size('callee'):#x}\n {fields['f']}\n".encode()
    clean, saved = (ksymres("decode", kernel.core.path, stdin=each).stdout
                    for each in (text, text.replace(b"\n", b"\r")))
    assert saved == clean.replace(b"\n", b"\r")


def test_binary_text_and_huge_lines_pass_through(ksymres, kernel):
    text = b"\xff\x00\xc2+0x\n" + b"callee+0x1 " * 300_000 + b"x" * 5000 + b"\n"
    assert ksymres("decode", kernel.core.path, stdin=text).stdout == text


def test_bad_usage_names_its_cause(ksymres):
    for arguments, cause in ((["absent.txt"], "absent.txt"), (["vfs_read"], "vfs_read+0x0"),
                             (["--debug-dir", "absent"], "absent"), (["-C", "x"], "number"),
                             (["--vmlinux", __file__], "not an ELF"), (["a+b"], "nor a frame"),
                             (["--slide", "0"], "--vmlinux")):
        assert cause in ksymres("decode", *arguments, status=2).stderr
