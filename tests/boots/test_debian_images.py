# SPDX-License-Identifier: MIT
"""Debian's boot images and modules, and the dumps of its kernels, against those kernels booted."""

import json
import re
import subprocess
from pathlib import Path

import pytest

KERNELS = ["5.10", "6.1", "6.12", "backports", "arm64", "i386", "armhf", "s390x", "ppc64el",
           "riscv64"]
FORMATS = ["elf", "kdump", "flattened"]


def part(kernel, name):
    return Path(subprocess.check_output(["tests/vm/kernel", kernel, name], text=True).strip())


def rows_of(text):
    return [(int(address, 16), *rest) for address, *rest in map(str.split, text.splitlines())]


def in_module(rows, name):
    return [row[:3] for row in rows if row[3:] == ((f"[{name}]",) if name else ())]


def text_start(rows):
    return next(row[0] for row in rows if row[2] == "_stext")


def run_guest(kernel, folder, *arguments):
    subprocess.run(["tests/vm/run", "--kernel", kernel, "--writable", folder, *arguments],
                   check=True)


@pytest.fixture(scope="module", params=KERNELS)
def booted(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    run_guest(request.param, folder, "--bare", "--", "sh", "-c",
              f"cd {folder}; cat /proc/kallsyms >kallsyms; cat /sys/kernel/notes >notes; "
              "grep -H . /sys/module/*/sections/.text >texts")
    return request.param, folder, rows_of((folder / "kallsyms").read_text())


def test_an_image_has_the_guests_core_symbols(ksymres, booted):
    kernel, folder, rows = booted
    source = ("--vmlinux", part(kernel, "image"))
    slide = text_start(rows) - text_start(rows_of(ksymres("lookup", *source, "_stext").stdout))
    ours = rows_of(ksymres("kallsyms", *source, "--slide", hex(slide % 2**64)).stdout)
    assert len(ours) > 30_000
    assert ours == in_module(rows, None)
    described = ksymres("--coprocess", *source, stdin="kernel\n").stdout
    assert f'"{part(kernel, "release")}"' in described
    record = json.loads(ksymres(*source, "--json", hex(text_start(rows) - slide)).stdout)
    assert bytes.fromhex(record["build_id"]) in (folder / "notes").read_bytes()


def test_a_modules_file_names_its_text_as_the_guest_does(ksymres, booted):
    kernel, folder, rows = booted
    compared = 0
    for name, base in re.findall(r"module/(\w+)/.*:(\w+)", (folder / "texts").read_text()):
        [file] = part(kernel, "modules").rglob(name.replace("_", "[-_]") + ".ko*")
        theirs = {(row[0], row[2]) for row in in_module(rows, name) if row[1] in "tT"}
        result = ksymres("--vmlinux", file, "--slide", base, "--json", status=None,
                         stdin="".join(f"{address:#x}\n" for address, _ in theirs))
        named = {(int(each["address"], 16) - each["offset"], each["name"])
                 for each in map(json.loads, result.stdout.splitlines()) if each["resolved"]}
        assert named <= theirs
        compared += len(named)
    assert compared > 100


@pytest.mark.parametrize("kernel", ["s390x", "ppc64el", "riscv64"])
def test_an_image_agrees_with_its_system_map(ksymres, kernel, tmp_path):
    image = part(kernel, "image")
    if kernel == "ppc64el":
        # Its image keeps its ELF symbols. Dropping the section headers hides them.
        content = bytearray(image.read_bytes())
        content[40:48] = bytes(8)
        (image := tmp_path / "stripped").write_bytes(content)
    ours = rows_of(ksymres("kallsyms", "--vmlinux", image).stdout)
    listed = ksymres("kallsyms", "--kallsyms", part(kernel, "system-map")).stdout
    theirs = [row for row in rows_of(listed) if row[1] != "A"]
    [config] = part(kernel, "image").parent.glob("config-*")
    if "CONFIG_KALLSYMS_ALL=y" not in config.read_text():
        at = {name: address for address, _, name in theirs}
        theirs = [row for row in theirs if any(
            at[start] <= row[0] < at[end] or row[2] == end
            for start, end in (("_stext", "_etext"), ("_sinittext", "_einittext")))]
    assert len(ours) > 30_000
    assert ours == theirs


def dump_options(folder):
    return ["--memory", "384", *(f"--dump={form}={folder / form}" for form in FORMATS)]


@pytest.mark.parametrize("kernel", ["5.10", "6.1", "6.12", "backports"])
def test_a_dump_gives_the_guests_own_answers(ksymres, kernel, tmp_path):
    run_guest(kernel, tmp_path, *dump_options(tmp_path), "--", "tests/boots/record-and-panic",
              ksymres.path, tmp_path)
    answers = (tmp_path / "answers").read_text()
    assert "[xfs]" in answers and ("bpf_prog_" in answers or kernel == "5.10")
    for form in FORMATS:
        source = ("--vmcore", tmp_path / form)
        result = ksymres(*source, stdin=(tmp_path / "addresses").read_text(), status=1)
        for ours, theirs in zip(result.stdout.splitlines(), answers.splitlines(), strict=True):
            # From Linux 6.4, a dump does not show how the kernel sizes a module's data.
            assert ours == theirs or (kernel in ("6.12", "backports") and
                                      ours == re.sub(r"/0x\w+ \[", " [", theirs))
        assert rows_of(ksymres("kallsyms", *source).stdout) == [
            row for row in rows_of((tmp_path / "kallsyms").read_text())
            if "__builtin__" not in row[-1]]
        log = ksymres("decode", *source, status=None).stdout
        assert "Kernel panic" in log
        # dmesg gives no time to the later lines of a message.
        stamped = {line for line in (tmp_path / "log").read_text().splitlines() if line[:1] == "["}
        assert len(stamped) > 100 and stamped <= set(log.splitlines())
        (tmp_path / form).unlink()


def test_a_dump_of_a_kernel_that_names_no_data_has_its_modules(ksymres, tmp_path):
    run_guest("arm64", tmp_path, *dump_options(tmp_path), "--bare", "--", "sh", "-c",
              f"cat /proc/kallsyms >{tmp_path}/kallsyms; sync; echo c >/proc/sysrq-trigger")
    theirs = rows_of((tmp_path / "kallsyms").read_text())
    assert in_module(theirs, "fuse")
    for form in FORMATS:
        assert rows_of(ksymres("kallsyms", "--vmcore", tmp_path / form).stdout) == theirs
        (tmp_path / form).unlink()
