# SPDX-License-Identifier: MIT
import ctypes
import errno
import json
import os
import struct

import pytest
from made_kernels import Kernel


def explain(ksymres, *args, status=None, stdin=""):
    output = ksymres("explain", "--json", *args, status=status, stdin=stdin).stdout
    return [json.loads(line) for line in output.splitlines()]


NUMBERS = {
    "x86_64": [
        ("0", {"kind": "null", "offset": 0}, "NULL"),
        ("0xfff", {"kind": "null", "offset": 4095}, "NULL + 0xfff"),
        ("0x1a48", {"kind": "user"}, "NULL + 0x1a48"),
        ("-12", {"kind": "errno", "errno": 12, "name": "ENOMEM"}, "ERR_PTR(-ENOMEM)"),
        ("-517", {"kind": "errno", "name": "EPROBE_DEFER"}, "-517"),
        ("-4095", {"kind": "errno", "errno": 4095, "name": None}, "ERR_PTR(-4095)"),
        ("-4096", {"kind": "unknown"}, "kernel"),
        ("0xfffffff4", {"kind": "user"}, "-ENOMEM"),
        ("dead000000000100", {"kind": "poison", "name": "LIST_POISON1"}, "deleted list entry"),
        ("dead000000000122", {"kind": "poison", "name": "LIST_POISON2"}, "prev"),
        ("dead000000000108", {"kind": "poison", "name": None}, "LIST_POISON1 + 0x8"),
        ("dead00000000011a", {"kind": "poison", "name": None}, "LIST_POISON2 - 0x8"),
        ("6b6b6b6b6b6b6b83", {"kind": "poison", "name": "POISON_FREE"}, "+ 0x18"),
        ("a56b6b6b6b6b6b6b", {"kind": "poison", "name": "POISON_FREE"}, "the end of"),
        ("7fffffffffff", {"kind": "user"}, "user"),
        ("800000000000", {"kind": "unknown"}, "5-level"),
        ("0100000000000000", {"kind": "non-canonical"}, "not an address"),
        ("dffffc0000000003", {"kind": "non-canonical"}, "shadow of 0x18"),
        ("ffff888004a1c0c8", {"kind": "unknown"}, "kernel"),
        ("fffffe0000001000", {"kind": "unknown"}, "CPU entry area"),
    ],
    "aarch64": [
        ("ffffffffffff", {"kind": "user"}, "user"),
        ("000f000000000000", {"kind": "unknown"}, "52 bits"),
        ("b400007a12345678", {"kind": "non-canonical"}, "tag"),
        ("ffff000004a1c0c8", {"kind": "unknown"}, "kernel"),
    ],
    "ppc64le": [
        ("5deadbeef0000122", {"kind": "poison", "name": "LIST_POISON2"}, ""),
        ("c000000004a1c0c8", {"kind": "unknown"}, "kernel"),
    ],
    "riscv64": [("3fffffffff", {"kind": "user"}, ""),
                ("4000000000", {"kind": "unknown"}, "paging")],
    "s390x": [("0x4a1c0c8", {"kind": "unknown"}, "")],
    "mips64": [("-12", {"name": "ENOMEM"}, ""), ("-95", {"errno": 95, "name": None}, "")],
    "armv7l": [
        ("0xfffffff4", {"kind": "errno", "name": "ENOMEM"}, ""),
        ("-12", {"kind": "errno", "name": "ENOMEM"}, ""),
        ("0x122", {"kind": "null"}, "LIST_POISON2"),
        ("0x6b6b6b6b", {"kind": "poison"}, ""),
        ("0x1ffffffff", {"kind": "non-canonical"}, "too large"),
    ],
}


@pytest.mark.parametrize("machine", NUMBERS)
def test_what_the_number_shows(ksymres, machine):
    cases = NUMBERS[machine]
    answers = explain(ksymres, "--machine", machine, stdin="\n".join(case[0] for case in cases))
    assert len(answers) == len(cases)
    for (value, keys, words), answer in zip(cases, answers):
        assert {key: answer.get(key) for key in keys} == keys, value
        assert words in answer["description"], value


@pytest.fixture
def symbols(tmp_path):
    path = tmp_path / "System.map"
    path.write_text("ffff800008010000 T _stext\nffff800008010100 T one\n"
                    "ffff800008010200 T _etext\n")
    return path


def test_symbols_come_from_the_source(ksymres, symbols):
    assert explain(ksymres, "--kallsyms", symbols, "ffff800008010110", status=0) == [{
        "address": "0xffff800008010110", "kind": "symbol", "description": "one+0x10/0x100",
        "symbol": "one", "offset": 16, "size": 256}]


def test_arm64_text_shows_the_layout_and_names_a_signed_pointer(ksymres, symbols):
    direct, signed = explain(ksymres, "--kallsyms", symbols, "--machine", "aarch64",
                             "ffff000004a1c0c8", "12a4800008010110")
    assert direct["kind"] == "direct-map"
    assert signed["kind"] == "non-canonical" and signed["description"].endswith("one+0x10/0x100")


@pytest.mark.parametrize("text_start, kind", [
    (0xffffffc008010000, "non-canonical"), (0xffffff8008081000, "non-canonical"),
    (0xffffe00008010000, "unknown"), (0xffff800008010000, "direct-map")])
def test_arm64_addresses_need_not_have_48_bits(ksymres, tmp_path, text_start, kind):
    (tmp_path / "map").write_text(f"{text_start:x} T _stext\n{text_start + 256:x} T _etext\n")
    kernel, user = explain(ksymres, "--kallsyms", tmp_path / "map", "--machine", "aarch64",
                           "ffff000004a1c0c8", "ffff12345678")
    assert kernel["kind"] == kind
    assert (user["kind"] == "non-canonical") == (kind == "non-canonical")
    assert ("only if addresses have 48 bits" in user["description"]) == (kind == "unknown")


class KernelWithNoTypes(Kernel):
    """Its BTF is empty, so none of its allocators can be read."""

    def add_table(self):
        names = {"zed_10": "__start_BTF", "zed_20": "__stop_BTF", "zed_30": "init_uts_ns"}
        self.rows = [(address, kind, names.get(name, name)) for address, kind, name in self.rows]
        self.rows += [(self.start + 0x800000, "D", "__init_begin"),
                      (self.start + 0x900000, "D", "__init_end")]
        at = next(row[0] for row in self.rows if row[2] == "__start_BTF") - self.start
        self.image[at:at + 25] = self.pack("HBB5IB", 0xeb9f, 1, 0, 24, 0, 0, 0, 1, 0)
        super().add_table()


def test_only_what_was_searched_is_ruled_out(ksymres, tmp_path):
    ppc64 = 21
    kernel = KernelWithNoTypes(machine=ppc64, start=0xc000000000000000)
    (tmp_path / "dump").write_bytes(kernel.dump())
    heap, init = explain(ksymres, "--vmcore", tmp_path / "dump", "c000000004a1c0c8",
                         "c000000000800010", status=1)
    assert "no allocation" not in heap["description"] + init["description"]
    assert "slabs" in heap["description"].split("could not be searched")[1]
    assert "init memory" in init["description"]


def test_a_guess_is_given_only_on_request(ksymres, tmp_path):
    (tmp_path / "kallsyms").write_text(
        "ffffffff81000000 T _stext\nffffffff81000100 T _etext\n"
        "ffffffffc0200000 t bpf_trampoline_1\t[bpf]\nffffffffc0208000 t bpf_trampoline_2\t[bpf]\n")
    question = "--kallsyms", tmp_path / "kallsyms", "ffffffffc0200040"
    assert explain(ksymres, *question, status=1)[0]["kind"] == "unknown"
    answer, = explain(ksymres, *question, "--guess")
    assert answer["guessed"] and answer["description"].endswith(" ?")


def test_error_numbers_have_the_c_librarys_names(ksymres):
    numbers = sorted(errno.errorcode)
    answers = explain(ksymres, "--machine", "x86_64", *(f"-{number}" for number in numbers))
    # Some numbers have two names, so this compares the numbers.
    assert [getattr(errno, answer["name"]) for answer in answers] == numbers


def test_text_and_exit_statuses(ksymres):
    arm = "explain", "--machine", "aarch64"
    assert ksymres(*arm, "0", "-12").stdout == (
        "0x0: NULL\n0xfffffffffffffff4: the error pointer ERR_PTR(-ENOMEM), or the number -12\n")
    ksymres(*arm, "ffff000004a1c0c8", status=1)
    mixed = ksymres(*arm, "0", "nonsense", "1", status=2)
    assert "nonsense" in mixed.stderr and mixed.stdout.count("NULL") == 2
    assert "x86_64" in ksymres("explain", "--machine", "vax", "0", status=2).stderr
    ksymres("explain", "--vmlinux", "/nonexistent", "0", status=2)


@pytest.mark.parametrize("argument, advice", [
    ("vfs_read", "lookup NAME"), ("vfs_read+0x10/0x40", "decode FRAME"),
    (__file__, "decode --explain FILE"), ("BUG: unable to handle", "pipe it to")])
def test_what_is_no_value_gets_the_command_that_reads_it(ksymres, argument, advice):
    assert advice in ksymres("explain", "--machine", "x86_64", argument, status=2).stderr


def test_a_withheld_pointer_keeps_its_line(ksymres):
    values = "--machine", "x86_64", "0", "(____ptrval____)", "1"
    lines = ksymres("explain", *values, status=1).stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["0x0", "(____ptrval____)", "0x1"]
    assert [answer["kind"] for answer in explain(ksymres, *values)] == ["null", "unknown", "null"]


def test_the_running_kernel(ksymres, kernel_addresses):
    with open("/proc/kallsyms") as lines:
        address = next(line.split()[0] for line in lines if line.endswith(" vfs_read\n"))
    answer, = explain(ksymres, address, status=0)
    assert answer["kind"] == "symbol" and answer["description"] == ksymres(address).stdout.strip()


def own_task():
    """From an eBPF program that is attached to nothing."""
    syscall, sleepable, get_current_task = 31, 16, 35
    code = b"".join(struct.pack("<BBhi", *instruction) for instruction in [
        (0xbf, 0x16, 0, 0), (0x85, 0, 0, get_current_task), (0x7b, 0x06, 0, 0), (0xb7, 0, 0, 0),
        (0x95, 0, 0, 0)])
    libbpf = ctypes.CDLL("libbpf.so.1")
    program = libbpf.bpf_prog_load(syscall, b"task", b"GPL", code, 5,
                                   struct.pack("Ni3I", 24, 0, 0, 0, sleepable))
    if program < 0 or not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("needs eBPF and BTF")
    task = ctypes.c_uint64()
    options = struct.pack("N2P2I2P2I", 56, 0, 0, 0, 0, ctypes.addressof(task), 0, 8, 0)
    assert libbpf.bpf_prog_test_run_opts(program, ctypes.create_string_buffer(options, 256)) == 0
    os.close(program)
    return task.value


def test_a_task_of_the_running_kernel(ksymres, kernel_addresses):
    task = own_task()
    answer, = explain(ksymres, hex(task + 24))
    assert (answer["kind"], answer["start"], answer["offset"]) == ("slab", hex(task), 24)
    assert answer["cache"] == "task_struct"
