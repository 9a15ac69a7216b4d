# SPDX-License-Identifier: MIT
"""`decode --explain` on a real warning and a real NULL dereference, both in the core kernel."""
import re
import subprocess

import pytest


def kernel_part(boot, part):
    return subprocess.check_output(["tests/vm/kernel", boot.name, part], text=True).strip()


@pytest.fixture(params=["vmlinuz", "debug package"])
def image(request, boot):
    if request.param == "vmlinuz":
        return kernel_part(boot, "image")
    if boot.name not in ("6.1", "arm64"):
        pytest.skip("one debug package for each architecture is enough")
    return f"{kernel_part(boot, 'dbg')}/usr/lib/debug/boot/vmlinux-{kernel_part(boot, 'release')}"


def console(boot):
    """From the warning on, and the slide that the panic at its end printed."""
    text = (boot / "console").read_text()
    return text[text.index("refcount_t: "):], re.search(r"Kernel Offset: (\w+)", text)[1]


def added(ksymres, text, *source):
    """What was added to the warning, and to the oops."""
    output = ksymres("decode", "--explain", *source, stdin=text).stdout
    assert [line for line in output.splitlines() if line[:1] != " "] == text.splitlines()
    reports = re.split("NULL pointer dereference", output, maxsplit=1)
    return ["\n".join(" ".join(line.split()) for line in report.splitlines() if line[:1] == " ")
            for report in reports]


def test_with_the_kernel_offset(ksymres, boot, image):
    text, slide = console(boot)
    warning, oops = added(ksymres, text, "--vmlinux", image)
    for report in warning, oops:
        assert report.count(f"slide: {slide}, from the Kernel Offset line") == 1
        assert "taint O: an out-of-tree module was loaded" in report
        assert "out-of-tree modules in the trace above: ksymres_pointers\n" in report + "\n"
    assert "taint W" in oops and "taint W" not in warning
    assert "address: NULL + 0x8\n" in oops
    assert ("d_path at fs/d_path.c:" in oops) == ("vmlinux-" in image)

    offset = re.search(r"(?:RIP: 0010:|pc : )d_path(\+\w+)/", text)[1]
    trap, = re.findall(r"^=> (\S+) (.*)", oops, re.MULTILINE)
    assert trap[0] == offset
    if boot.name == "arm64":
        assert re.search(r"ldr x\d+, \[x0, #8\]", trap[1]) and "\nx0: NULL\n" in oops
        # Without KALLSYMS_ALL only code has names, and the call left its target in a register.
        assert re.search(r"^x\d+: d_path\+0x0/", oops, re.MULTILINE)
    else:
        assert re.search(r"movq 8\(%r\w+\), ", trap[1]) and "\nRDI: NULL\n" in oops
        assert re.search(r"^R\w\w: init_task\+0x0/", oops, re.MULTILINE)
        assert re.search(r"^=> .* ud[12]", warning, re.MULTILINE)


def test_without_it(ksymres, boot, image):
    text, slide = console(boot)
    warning, oops = added(ksymres, text[:text.rindex("\n", 0, text.index("Kernel panic"))] + "\n",
                          "--vmlinux", image)
    if boot.name in ("6.1", "6.12"):
        assert f"slide: {slide}, from an address in the Code: bytes" in warning
        assert "callq __warn_printk\n=> " in warning
        assert "init_task+0x0" in oops
    else:
        # Neither arm64's code nor that of newer warnings has an absolute address.
        assert "slide: not known" in warning and "slide: not known" in oops
        assert not re.search(r"^\w+: \w+\+0x", warning + oops, re.MULTILINE)
    assert "address: NULL + 0x8\n" in oops and "\n=> " in oops


def test_a_dump_shows_the_stack(ksymres, boot):
    _, oops = added(ksymres, console(boot)[0], "--vmcore", boot / "vmcore")
    assert re.search(r"^(RSP|sp): in the dump, offset \w+ in the 16 KiB stack of .*record",
                     oops, re.MULTILINE)
