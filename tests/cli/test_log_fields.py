# SPDX-License-Identifier: MIT
"""Logs as they come from the field: other tracers, log collectors and odd consoles."""

import json
import re
import string
from random import Random

import pytest
from decoding import AFTER_CALL, CALL, added_to, fields_of, taint_line
from tiny_kernel import RELEASE, TinyKernel, inlined_call, output_of


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def fields(kernel):
    return fields_of(kernel)


@pytest.fixture
def decode(ksymres, kernel, fields):
    def run(form, *options):
        return ksymres("decode", kernel.core.path, "--debug-dir", kernel.folder, *options,
                       stdin=form.format(**fields))
    return run


@pytest.fixture
def added(decode, fields):
    return lambda form, *options: added_to(form.format(**fields), decode(form, *options).stdout)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


# Return addresses

@pytest.mark.parametrize("form", ["hit at {}+{:#x} again\n", "Kernel:\n   0x0: {}+{:#x}\n"])
def test_the_code_shows_a_return_address_in_any_form(ksymres, kernel, form):
    listing = output_of("objdump", "-d", "--disassemble=start_kernel", kernel.core.path)
    rows = re.findall(r"^ *(\w{16}):\t[^\t]+\t(\w+)", listing, re.MULTILINE)
    start = kernel.core.start("start_kernel")
    places = [(int(address, 16) - start, before.startswith("call"))
              for (address, _), (_, before) in zip(rows[1:], rows)]
    assert {follows_call for _, follows_call in places} == {True, False}

    def lines(text, *options):
        return [record["frames"] for record in records(
            ksymres("decode", "--json", kernel.core.path, *options, stdin=text))]
    assert lines("".join(form.format("start_kernel", offset) for offset, _ in places)) == lines(
        "".join(f"start_kernel+{offset - follows_call:#x}\n" for offset, follows_call in places),
        "--addresses", "exact")


def test_without_the_code_the_place_in_a_stack_tells(added):
    call = inlined_call("zed_read")
    lines = added("   0x0: {m_short} [zed_fs]\n" * 2)
    assert lines[-len(call):] == call and lines[:-len(call)] not in (call, [])


@pytest.mark.parametrize("form", ["hit at {m_short} [zed_fs]\n", "handler {m} [zed_fs]\n"])
def test_if_nothing_tells_both_lines_are_shown(added, decode, form):
    exact, call = (added(form, "--addresses", kind) for kind in ("exact", "return"))
    assert exact != call
    assert added(form) == ([f"(if exact) {line}" for line in exact] +
                           [f"(if a return address) {line}" for line in call])
    record, = records(decode(form, "--json"))
    assert record["other_frames"][0][0]["function"] == "inner" != record["frames"][0]["function"]


def test_a_program_may_have_a_function_of_the_same_name(added, decode):
    for caller in "main+4", "0x7f12345678ab":
        stack = "@[\n    {decimal}\n    " + caller + "\n]: 1\n"
        assert added(stack) == [] and "may be a program's" in decode(stack).stderr
        assert added(stack, "--guess") == [line + " ?" for line in AFTER_CALL]
    assert added("    {decimal}\n    {decimal}\n    main+4\n") == AFTER_CALL + CALL


# Consoles

def test_a_record_with_several_frames_names_each(added, fields):
    assert added("4,812,7600000,-;Call Trace:\\x0a {f}\\x0a {m} [zed_fs]\n") == [
        fields["f"] + ":", *CALL, fields["m"] + " [zed_fs]:", *inlined_call("zed_read")]


def test_a_console_that_doubles_lines_gives_each_frame_once(decode):
    lines = ["[ 7.6] Call Trace:\n", "[ 7.6]  {f}\n", "[ 7.6]  {f}\n", "[ 7.7]  {m} [zed_fs]\n"]
    once = records(decode("".join(lines), "--json"))
    assert [(record["stack"], record["depth"]) for record in once] == [(0, 0), (0, 1), (0, 2)]
    assert records(decode("".join(line * 2 for line in lines), "--json")) == once
    assert records(decode("".join(f"{line}<4>{line}" for line in lines), "--json")) == once


def test_a_release_in_parentheses(ksymres):
    for line in ("CPU: 0    Not tainted  (3.4.90+ #1)", "CPU: 0    Tainted: G   W   (3.4.90+ #1)",
                 "REGS: c7845d20 TRAP: 0300   Not tainted  (3.4.90+)"):
        message = ksymres("decode", stdin=f"{line}\n kfree+0x10/0x120\n").stderr
        assert "vmlinux-3.4.90+" in message and "assumed" not in message


def test_the_kernels_own_source_line_hides_no_module(added):
    for form in " {m} [zed_fs] (fs/zed.c:12)\n", " {m} (fs/zed.c:12) [zed_fs]\n":
        assert added(form) == inlined_call("zed_read")


def test_a_module_may_be_listed_as_out_of_tree_after_its_frames(ksymres, kernel):
    text = taint_line(RELEASE) + " yod_poll+0x1/0x10 [yod]\nModules linked in: xfs yod(OE)\n"
    message = ksymres("decode", kernel.core.path, stdin=text).stderr
    assert ".ko" in message and "linux-image" not in message


# Prefixes

REPORT = """BUG: unable to handle page fault for address: dead000000000130
CPU: 1 PID: 7 Comm: sh Tainted: G        W          %s #1
RIP: 0010:{f}
Code: 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 90 <48> 8b 40 0e 0f 0b
RSP: 0018:ffffc90000013c40 EFLAGS: 00010246
RAX: dead000000000122 RBX: fffffffffffffff4 RCX: 0000000000000000
Call Trace:
 <IRQ>
 {f}
 asm_exc_tiny+0x0/0x1 [zed_fs]
 </IRQ>
 <TASK>
 {f}
 [<{a}>] {f}
 0x{a}
 </TASK>
pc : {f}
x1 : 6b6b6b6b6b6b6b6b x0 : fffffffffffffff2
Code: d503201f (f9400401)
---[ end trace 0000000000000000 ]---""" % RELEASE

# 9 is a number that changes from line to line, and L is a level.
PREFIXES = [
    "10.0.0.2: kern: L: [2024-03-04T10:11:9.9Z]: ", "[    9.9] hosta kernel: ",
    "9.9 hosta kernel: ", "03-04 10:11:9.9     0     0 L         : ", "L/KERNEL  (    9): ",
    "<4>[  9.9]  (1)[9:kworker/1:0]", "[  9.9]  [1:  swapper/1:    0] ", "[ 9.9] c1     9 ",
    "(d1) [ 9.9] ", "vm-1  | [ 9.9] ", "2024-03-04T10:11:9.9Z stdout F ", "kern.log.1:9:[ 9.9] ",
    "     9\t", "[2024-03-04 10:11:9] [   9.9] ", "Mon 2024-03-04 10:11:9 UTC hosta kernel: ",
    "Mon Mar  4 10:11:9 2024 kern.L kernel: [ 9.9] ", "vm-test # [ 9.9] ", "+ ", "// ", " * ",
    "<4>1 2024-03-04T10:11:9Z hosta kernel - - - ", "Mar  4 10:11:9 hosta kernel[0]: ",
    "10:11:9.9 <9> ", "serial0> ", "9 [ 9.9] ",
]


def random_prefix(chance):
    def field():
        word = "".join(chance.choices(string.ascii_lowercase[6:], k=chance.randrange(1, 9)))
        return chance.choice(["%s", "[%s]", "(%s)", "%s:", "%s |", "%s,"]) % chance.choice(
            [word, word, "9", "9.9", "9:9:9", f"{word}-9", f"{word}/9"])
    return " ".join(field() for _ in range(chance.randrange(1, 7))) + " "


def prefixed(prefix, chance):
    def fill(found):
        return (str(chance.randrange(10 ** chance.randrange(1, 6))) if found[0] == "9" else
                chance.choice(["warning", "alert", "W"]))
    return "".join(re.sub(r"9|\bL\b", fill, prefix) + line + "\n" for line in REPORT.splitlines())


def test_no_prefix_changes_what_is_added(added, decode):
    chance = Random(1)
    prefixes = PREFIXES + [random_prefix(chance) for _ in range(200)]
    plain = added(REPORT + "\n", "--explain")
    assert {"cause:", "address:", "taint", "=>", "RAX:", "x1:"} <= {
        line.split()[0] for line in plain}
    texts = [prefixed(prefix, chance) for prefix in prefixes]
    lines = added("".join(texts), "--explain")
    for number, text in enumerate(texts):
        assert lines[number * len(plain):][:len(plain)] == plain, text

    def frames(text):
        return [(each["depth"], each["frames"]) for each in records(decode(text, "--json"))]
    assert frames("".join(texts)) == frames(REPORT + "\n") * len(texts)


# annotate

def test_a_marked_kernel_frame_of_a_folded_stack(ksymres, kernel, fields, tmp_path):
    text = "sh;main;0x{a}_[k];{a}_[k] 3\n".format(**fields)
    assert ksymres("annotate", "--vmlinux", kernel.core.path, "--format", "ps",
                   stdin=text).stdout == "sh;main;start_kernel_[k];start_kernel_[k] 3\n"
    ksymres("snapshot", "--vmlinux", kernel.core.path, "--hits", "-", "-o", tmp_path / "hits",
            stdin=text)
    assert ksymres("--snapshot", tmp_path / "hits", fields["a"]).stdout == fields["f"] + "\n"


def test_a_tracers_named_addresses_stay(ksymres, kernel, fields):
    text = "{a}: start_kernel @ 0x{start}+{o:#x}\n   0x{a}: {short}\n".format(**fields)
    assert ksymres("annotate", "--vmlinux", kernel.core.path, stdin=text).stdout == text


def test_json_is_changed_only_at_its_addresses(ksymres, kernel, fields):
    form = '{{"a\\"":"\\\\", "b" : %s,"c":"\\u00e9, %s, \\"","d":[1.50,%s]}}\n'
    assert ksymres("annotate", "--vmlinux", kernel.core.path,
                   stdin=(form % (("{d}",) * 3)).format(**fields)).stdout == (
        form % ('"{f}"', "{f}", '"{f}"')).format(**fields)


def test_a_report_of_another_boot_gets_no_names_from_this_one(ksymres, kernel_addresses):
    address = hex(int(ksymres("lookup", "vmlinux:vfs_read").stdout.split()[0], 16) + 7)
    if not ksymres("lookup", "vmlinux:*kaslr*", status=None).stdout:
        pytest.skip("needs a kernel with KASLR")
    text = f"WARNING: CPU: 1 PID: 7 at a.c:1\nRAX: {address}\n"
    result = ksymres("annotate", stdin=text)
    assert result.stdout == text and "--guess" in result.stderr
    guessed = ksymres("annotate", "--guess", stdin=text).stdout
    assert re.search(r"RAX: vfs_read\+0x7/\w+ \?$", guessed)


def test_a_system_map_has_no_slide(ksymres, tmp_path):
    (tmp_path / "map").write_text("ffffffff81000000 T _stext\nffffffff81000100 T zed_read\n"
                                  "ffffffff81000300 T _etext\n")
    command = "annotate", "--kallsyms", tmp_path / "map"
    text = "WARNING: CPU: 1 PID: 7 at a.c:1\nRAX: ffffffff81000110\n"
    result = ksymres(*command, stdin=text)
    assert result.stdout == text and "slide is not known" in result.stderr
    assert "zed_read+0x10" in ksymres(*command, "--slide", "0", stdin=text).stdout
