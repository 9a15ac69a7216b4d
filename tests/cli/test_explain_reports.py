# SPDX-License-Identifier: MIT
"""`decode --explain` on made-up reports. tests/boots/explain has real ones."""
import functools
import re
import struct
import textwrap

import pytest
from made_kernels import RELEASE, Kernel, bz_image, compressed

SLIDE = 0x1a00000
KERNEL = Kernel(shortest_function=128)
START = {name: address for address, _, name in KERNEL.rows}
TRAP = START["zed_9"] + 0x40
RIP = f"RIP: 0010:zed_9+0x40/{START['zed_10'] - START['zed_9']:#x}"


def code(slide):
    """42 bytes that load zed_3's address and call zed_20, the trap, and 20 more."""
    return (b"\x90" * 30 + b"\x48\xc7\xc7" + struct.pack("<I", START["zed_3"] + slide & 0xffffffff)
            + b"\xe8" + struct.pack("<i", START["zed_20"] - TRAP) + b"\x0f\x0b" + b"\x90" * 20)


def code_line(content):
    return f"Code: {content[:42].hex(' ')} <{content[42]:02x}> {content[43:].hex(' ')}"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    at = TRAP - 42 - KERNEL.start
    KERNEL.image[at:at + 64] = code(0)
    path = tmp_path_factory.mktemp("image") / "vmlinuz"
    path.write_bytes(bz_image(compressed("gzip", KERNEL.elf())))
    return path


def report(*middle, slide=SLIDE, end=()):
    return ["------------[ cut here ]------------",
            "Modules linked in: zed(OE) xfs idle(O) [last unloaded: gone(O)]",
            f"CPU: 1 PID: 7 Comm: Tainted: X Tainted: P        W  O       {RELEASE} #1",
            *middle,
            f"RAX: {START['zed_7'] + slide + 4:016x} RBX: dead000000000122 RCX: fffffffffffffff4",
            "Call Trace:", " one+0x1/0x10 [xfs]", " two+0x1/0x10 [zed]",
            "RIP: 0033:0x7f12345678ab", "Code: 90 <c3>", "RAX: ffffffffffffffda",
            "---[ end trace 0000000000000000 ]---", *end]


def added(ksymres, lines, *options, prefix="[    1.500000] ", newline="\n"):
    text = "".join(prefix + line + newline for line in lines)
    output = ksymres("decode", "--explain", *options, stdin=text.encode()).stdout.decode()
    pieces = output.split(newline)
    assert [line for line in pieces if not line.startswith("    ")] == text.split(newline)
    return [" ".join(line.split()) for line in pieces if line.startswith("    ")]


@pytest.mark.parametrize("slide", [0, SLIDE])
@pytest.mark.parametrize("prefix, newline", [
    ("[    1.500000] ", "\n"), ("> > Mar 04 10:11:12 hosta kernel: ", "\r\n")])
def test_a_whole_report(ksymres, image, slide, prefix, newline):
    lines = added(ksymres, report(RIP, code_line(code(slide)), slide=slide), "--vmlinux", image,
                  prefix=prefix, newline=newline)
    operand = (START["zed_3"] + slide) - 2 ** 64
    assert [line for line in lines if not line.endswith(" nop")] == [
        "taint P: a proprietary module was loaded", "taint W: a warning came earlier",
        "taint O: an out-of-tree module was loaded",
        f"+0x34 {code(slide)[30:37].hex(' ')} movq ${operand:#x}, %rdi "
        f"# zed_3+0x0/{START['zed_4'] - START['zed_3']:#x}",
        f"+0x3b {code(slide)[37:42].hex(' ')} callq zed_20", "=> +0x40 0f 0b ud2",
        f"slide: {slide:#x}, from an address in the Code: bytes",
        f"RAX: zed_7+0x4/{START['zed_8'] - START['zed_7']:#x}",
        "RBX: LIST_POISON2: the prev pointer of a deleted list entry",
        "RCX: the error pointer ERR_PTR(-ENOMEM), or the number -12",
        "out-of-tree modules in the trace above: zed"]


@pytest.mark.parametrize("middle, end, options, origin", [
    ([], [f"Kernel Offset: {SLIDE:#x} from 0xffffffff81000000"], [], "the Kernel Offset line"),
    ([f" [<{TRAP + SLIDE:x}>] {RIP.split(':')[-1]}"], [], [], "a name beside an address"),
    ([], [], ["--slide", hex(SLIDE)], "--slide")])
def test_each_origin_of_the_slide(ksymres, image, middle, end, options, origin):
    lines = added(ksymres, report(*middle, RIP, end=end), "--vmlinux", image, *options)
    assert f"slide: {SLIDE:#x}, from {origin}" in lines
    assert any(line.startswith("RAX: zed_7+0x4/") for line in lines)


@pytest.mark.parametrize("middle", [
    [RIP], [RIP, code_line(b"\xcc" * 30 + code(SLIDE)[30:44] + b"\xcc" * 20)],
    [RIP + " [zed]", code_line(code(SLIDE))]], ids=["no code", "other code", "in a module"])
def test_no_register_is_named_without_a_slide(ksymres, image, middle):
    lines = added(ksymres, report(*middle, slide=0), "--vmlinux", image)
    assert any(line.startswith("slide: not known") for line in lines)
    assert not any("zed_7" in line or "zed_3" in line for line in lines)
    assert any(line.startswith("RBX: LIST_POISON2") for line in lines)


def test_the_running_kernel_does_not_name_the_registers_of_another_boot(ksymres, kernel_addresses):
    address = ksymres("lookup", "vmlinux:vfs_read").stdout.split()[0]
    lines = added(ksymres, ["RIP: 0010:zed+0x1/0x10 [zed]", f"RAX: {address}"])
    assert lines[0].startswith("slide: not known") and "vfs_read" not in lines[1]


def test_bytes_that_can_be_read_two_ways_are_left_out(ksymres, image):
    # From its first byte this is one mov; from its second, four pushes.
    lines = added(ksymres, [RIP + " [zed]", "Code: b8 50 51 52 53 e8 00 01 00 00 <0f> 0b 48"],
                  "--vmlinux", image)
    assert not any("push" in line or "mov" in line for line in lines)
    assert "=> +0x40 0f 0b ud2" in lines


def test_arm64(ksymres):
    lines = added(ksymres, [
        "Unable to handle kernel paging request at virtual address dead000000000108",
        "pc : zed+0x14/0x90 [zed]", "x2 : 0000000000000000 x1 : 6b6b6b6b6b6b6b6b x0 : 00000000000",
        "Code: ???????? 97fffffd 94000400 b0000001 (f9400400) "])
    assert [line.split(":")[0] for line in lines[:4]] == ["address", "slide", "x2", "x1"]
    assert "LIST_POISON1 + 0x8" in lines[0] and "POISON_FREE" in lines[3]
    assert lines[4:] == ["+0x8 97fffffd bl .-0xc", "+0xc 94000400 bl .+0x1000",
                         "+0x10 b0000001 adrp x1, this page+0x1000",
                         "=> +0x14 f9400400 ldr x0, [x0, #8]"]


def test_json_is_refused(ksymres):
    assert "explain --json" in ksymres("decode", "--explain", "--json", status=2).stderr


def test_code_of_another_architecture_is_told_of(ksymres):
    result = ksymres("decode", "--explain", stdin="EIP: zed+0x1/0x10 [zed]\nCode: 90 <0f> 0b\n")
    assert "ud2" not in result.stdout and "only below the RIP: line" in result.stderr


def test_missing_debug_files_are_told_briefly_unless_some_were_named(ksymres, image, tmp_path):
    command = "decode", "--explain", "--vmlinux", image
    text = "\n".join(report(RIP)) + "\n"
    headline, advice, for_module = ksymres(*command, stdin=text).stderr.splitlines()
    assert ".ko of zed" in for_module
    assert "no source lines for the kernel" in headline and f"linux-image-{RELEASE}-dbg" in advice
    assert "looked in" in ksymres(*command, "--debug-dir", tmp_path, stdin=text).stderr


def test_a_text_with_nothing_to_explain_is_told_of(ksymres):
    text = "Kernel panic - not syncing: sysrq triggered crash\nRIP: 0033:0x7f12345678ab\n"
    result = ksymres("decode", "--explain", stdin=text)
    assert result.stdout == text and "nothing to explain" in result.stderr
    tainted = f"CPU: 1 PID: 7 Comm: sh Tainted: G        W          {RELEASE} #1\n"
    assert ksymres("decode", "--explain", stdin=tainted + text).stderr == ""


def test_an_image_in_boot_makes_the_kernel_missing_only_once(ksymres, image, mount_namespace):
    text = (f"CPU: 1 PID: 7 Comm: sh Not tainted {RELEASE} #1\n [<{TRAP + SLIDE:x}>]\n"
            f"Kernel Offset: {SLIDE:#x} from 0xffffffff81000000\n")
    result = ksymres("decode", stdin=text, prefix=[
        *mount_namespace, "sh", "-c", f'mount --bind {image.parent} /boot && exec "$@"', "sh"])
    assert "zed_9+0x40" in result.stdout
    assert "(build ID " in result.stderr and result.stderr.count("the kernel") == 1


def test_an_unknown_value_beside_an_image_asks_for_the_slide(ksymres, image):
    command = "explain", "--vmlinux", image, hex(TRAP + SLIDE)
    assert "--slide" in ksymres(*command, status=1).stderr
    assert ksymres(*command, "--slide", hex(SLIDE)).stderr == ""


def hard_wrapped(line, width):
    return [line[at:at + width] for at in range(0, len(line), width)]


@pytest.mark.parametrize("prefix", ["", "[    1.500000] ", "Mar 04 10:11:12 hosta kernel: "])
@pytest.mark.parametrize("wrap", [hard_wrapped, textwrap.wrap,
                                  functools.partial(textwrap.wrap, drop_whitespace=False)])
@pytest.mark.unsanitized
def test_wrapping_loses_no_number(ksymres, image, prefix, wrap):
    registers = ["RSP: 0018:ffffc90000013e28 EFLAGS: 00010246",
                 "R13: 0000000000000000 R14: fffffffffffffff2 R15: dead000000000100",
                 "CR2: 0000000000000018 CR3: 000000007e3c4000 CR4: 00000000000006a0"]
    arm64 = ["pc : zed_9+0x4/0x10", "sp : ffff80000a5ab950",
             "x29: fffffffffffffff2 x28: dead000000000100 x9 : 0000000000000000",
             "Code: d503201f d503201f d503201f d503201f (f9400401) d503201f d503201f d503201f"]
    fault = "BUG: kernel NULL pointer dereference, address: 0000000000000018"

    def explained(width):
        text = "".join("> " + piece + "\n"
                       for line in [fault, RIP, code_line(code(SLIDE)), *registers, *arm64]
                       for piece in wrap(prefix + line, max(width, len(prefix) + 47)))
        result = ksymres("decode", "--explain", "--vmlinux", image, stdin=text)
        assert "slide is not known" not in result.stderr
        return [line.split() for line in result.stdout.splitlines() if line[0] != ">"]

    whole = explained(1000)
    assert {"address:", "RSP:", "R15:", "CR2:", "sp:", "x9:"} < {line[0] for line in whole}
    assert [line[0] for line in whole].count("=>") == 2
    for width in range(len(prefix) + 47, len(prefix) + 66):
        assert explained(width) == whole, width


def test_wrapped_taints_and_faults_are_whole(ksymres):
    lines = added(ksymres, ["CPU: 1 PID: 7 Comm: sh Tainted: G        W", f"OE      {RELEASE} #1"],
                  prefix="")
    assert [line[:7] for line in lines] == ["taint G", "taint W", "taint O", "taint E"]
    fault = ["[    1.500000] Unable to handle kernel NULL pointer dereference at",
             "virtual address 0000000000000008"]
    assert added(ksymres, fault, prefix="") == ["address: NULL + 0x8"]


def test_a_cut_code_line_is_told_of(ksymres):
    for rest, is_cut in ("48 c7 c0 0", True), ("Unable to access opcode bytes at 0x10.", False):
        result = ksymres("decode", "--explain", stdin=f"{RIP}\nCode: {rest}\n")
        assert ("was cut" in result.stderr) == is_cut


def test_a_snapshot_gives_the_slide_beside_an_image(ksymres, image, tmp_path):
    snapshot = tmp_path / "boot.ksym"
    ksymres("snapshot", "--vmlinux", image, "--slide", hex(SLIDE), "-o", snapshot)
    lines = added(ksymres, report(RIP), "--vmlinux", image, "--snapshot", snapshot)
    assert any(line.startswith("slide:") and "the snapshot" in line for line in lines), lines
    assert any(line.startswith("RAX") and "zed_7+0x4" in line for line in lines), lines


def listing(ksymres, content, offset=0x40, above=()):
    lines = added(ksymres, [*above, f"RIP: 0010:zed+{offset:#x}/0x90 [zed]", "Code: " + content])
    return [re.sub(r"^(=> )?\S+( [0-9a-f]{2})+ ", r"\1", line) for line in lines]


NOPS = "90 " * 14


@pytest.mark.parametrize("content, expected", [
    # A breakpoint has replaced the first byte of a jump, or of a five-byte nop.
    ("90 85 c0 cc <70> 48 c7 44 24 20 00 00 00 00", ["nop", "testl %eax, %eax", "=> int3"]),
    ("cc 70 48 c7 44 24 20 00 00 00 00 <0f> 0b", ["=> ud2"]),
    ("90 <0f> 0b cc 70 48 c7 44", ["nop", "=> ud2", "int3"]),
    ("c3 cc <0f> 0b", ["retq", "int3", "=> ud2"]),
    ("c3 cc cc cc <0f> 0b", ["retq", "int3", "int3", "int3", "=> ud2"]),
    ("67 0f b9 40 16 <0f> 0b", ["ud1", "=> ud2"]),
    # Capstone 4 does not know this instruction, so where the next one starts is not known.
    ("c4 e2 79 50 c1 50 <0f> 0b", ["=> ud2"]),
])
def test_only_instructions_that_are_certain_are_shown(ksymres, content, expected):
    assert listing(ksymres, NOPS + content) == expected


def test_a_breakpoint_at_the_start_of_a_function_is_no_padding(ksymres):
    assert listing(ksymres, NOPS + "c3 cc cc cc <1f> 44 00 00 55", offset=1) == ["=> int3"]
    assert listing(ksymres, NOPS + "c3 cc <70> 48", above=["Oops: int3: 0000 [#1]"]) == [
        "retq", "=> int3"]


def test_the_atomics_of_arm64(ksymres):
    atomics = {"b8e10002": "ldaddal w1, w2, [x0]", "b821001f": "stadd w1, [x0]",
               "f86133ff": "stsetl x1, [sp]", "38a18062": "swpab w1, w2, [x3]",
               "c8e1fc62": "casal x1, x2, [x3]", "48a17c62": "cash w1, w2, [x3]",
               "48207c82": "casp x0, x1, x2, x3, [x4]"}
    lines = added(ksymres, ["pc : zed+0x40/0x90 [zed]", f"Code: {' '.join(atomics)} (d503201f)"])
    assert [line.split(" ", 2)[1:] for line in lines[:-1]] == [*map(list, atomics.items())]


FAULTS = {
    "x86-64": (["BUG: kernel NULL pointer dereference, address: 0000000000000018",
                "RIP: 0010:zed+0x40/0x90 [zed]", f"Code: {NOPS}<49> 8b 40 18",
                "RAX: 0000000000000003 RBX: 00007f1234567000 RCX: fffffffffffffff4",
                "R08: 0000000000000000 R09: 0000000000000001 R10: 0000000000000002"],
               "through R08; R08 holds NULL", ["RCX", "R08"]),
    "arm64": (["Unable to handle kernel paging request at virtual address dead000000000108",
               "pc : zed+0x40/0x90 [zed]", "x1 : 0000000000000001 x0 : dead000000000100",
               "Call trace:", "Code: d503201f (f9400400)"],
              "through x0; x0 holds LIST_POISON1: the next pointer of a deleted list entry",
              ["x0"]),
}


@pytest.mark.parametrize("machine", FAULTS)
def test_the_cause_comes_first_and_plain_numbers_are_left_out(ksymres, machine):
    text, cause, registers = FAULTS[machine]
    lines = added(ksymres, text)
    assert lines[0] == "cause: a bad access in zed+0x40 [zed] " + cause
    assert re.findall(r"^(R\w\w|x\d+): ", "\n".join(lines), re.MULTILINE) == registers


def test_a_register_that_does_not_give_the_address_is_not_blamed(ksymres):
    text = [line.replace("R08: 00000", "R08: 00001") for line in FAULTS["x86-64"][0]]
    assert added(ksymres, text)[0] == "address: NULL + 0x18"


def test_without_code_the_cause_blames_no_register(ksymres):
    text = [line for line in FAULTS["x86-64"][0] if not line.startswith("Code")]
    lines = added(ksymres, text)
    assert lines[:2] == ["cause: a bad access in zed+0x40 [zed]", "address: NULL + 0x18"]
    assert "R08: NULL" in lines and not any(line.startswith("RBX") for line in lines)


@pytest.mark.unsanitized
def test_a_report_may_lie_across_two_blocks(ksymres, tmp_path):
    text = "\n".join([*FAULTS["x86-64"][0], "---[ end trace 0000000000000000 ]---", "x" * 300, ""])
    (tmp_path / "log").write_text(text * 2000)
    assert ksymres("decode", "--explain", tmp_path / "log").stdout.count("cause: ") == 2000


@pytest.mark.parametrize("cr4, words", [("00000000003716f0", "in the kernel's address space"),
                                        ("00000000003706f0", "non-canonical, so not an address")])
def test_cr4_shows_the_paging_mode(ksymres, cr4, words):
    lines = added(ksymres, ["BUG: unable to handle page fault for address: ff11000004a1c0c8",
                            "RIP: 0010:zed+0x40/0x90 [zed]", "RAX: ff11000004a1c0c8",
                            f"CR2: ff11000004a1c0c8 CR3: 000000007e3c4000 CR4: {cr4}"])
    assert (lines[1], lines[3]) == (f"address: {words}", f"RAX: {words}")


@pytest.mark.parametrize("bits, words", [(39, "non-canonical"), (48, "a user-space address")])
def test_arm64_tells_the_size_of_its_addresses(ksymres, bits, words):
    lines = added(ksymres, [
        "Unable to handle kernel paging request at virtual address 0000ffff12345678",
        f"user pgtable: 4k pages, {bits}-bit VAs, pgdp=0000000101234000"])
    assert lines[0].split(",")[0] == f"address: {words}"
