# SPDX-License-Identifier: MIT
"""A sample for each row of lib/oops/text/forms.cpp, and the rules of stacks."""

import json
import re
from pathlib import Path

import pytest
from decoding import AFTER_CALL, CALL, added_to, fields_of
from tiny_kernel import TinyKernel

SP = "ffffc90000013c40"
LINES = {"c": CALL, "e": AFTER_CALL}

# The writer, the text, and for each frame whether it is looked up at the call or exactly.
SAMPLES = [
    ("arm64 unwinder", " {f} (P)\n {f} (L)", "ec"),
    ("arm unwinder", " callee from {f}", "c"),
    ("arm unwinder", "[<80100b00>] (__irq_svc) from [<8134f5c7>] ({f})", "e"),
    ("arm unwinder", " __irq_svc from {f}\n zed_read [zed_fs] from {f}", "ec"),
    ("arm unwinder", "Function entered at [<{a}>] from [<{a}>]", "c"),
    ("x86 registers", "RIP: 0010:[<{a}>]  [<{a}>] {f}", "e"),
    ("x86 registers", "EIP: {f}\nEIP is at {f}\nEIP: 0060:[<{a}>] EFLAGS: 00010246", "eee"),
    ("x86 fault in a handler", "faulting IP is at {f}\nlast faulting IP was at {f}", "ee"),
    ("x86 FPU restore", "Bad FPU state detected at {f}, reinitializing FPU registers.", "e"),
    ("x86 oops, before 4.10", "RIP  [<{a}>] {f}", "e"),
    ("x86 oops, before 4.17", "IP: [<{a}>] {f}", "e"),
    ("x86 machine check", "mce: [Hardware Error]: RIP !INEXACT! 10:<{a}> {{{f}}}", "e"),
    ("x86 machine check", "mce: [Hardware Error]: RIP 10:<{a}> {{{f}}}", "e"),
    ("x86 MSR access", "unchecked MSR access error: RDMSR from 0x10 at rIP: 0x{a} ({f})", "e"),
    ("x86 indirect branch", "traps: Missing ENDBR: {f}", "e"),
    ("arm and arm64 registers", "PC is at {f}\nLR is at {f}", "ec"),
    ("arm and arm64 registers", "pc : [<{a}>]    lr : [<{a}>]    pstate: 60000145", "ec"),
    ("arm and arm64 registers", "<7>[   12.5] lr : 0x{a}\nKernel Offset: disabled", "c"),
    ("arm64 hypervisor", "kvm [1]: nVHE hyp panic at: [<{a}>] {f}!", "e"),
    ("arm64 emulation", "zed generated an invalid instruction at {f}!", "e"),
    ("riscv and MIPS registers", "<4>[   12.5] epc   : 8134f5c7 {f}\nra    : 8134f5c7 {f}", "ec"),
    ("riscv and MIPS registers", "epc : {f}\n ra : {f}\nepc : {a} ra : {a} sp : " + SP, "ec"),
    ("riscv registers", "sepc: {f}", "e"),
    ("MIPS registers", "ErrEPC: {a} {f}", "e"),
    ("powerpc registers", "NIP:  {a} LR: {a} CTR: {a}\nNIP [{a}] {f}\nLR [{a}] {f}", "ec"),
    ("powerpc unwinder", "--- interrupt: 300 at {f}\n    LR = {f}\n--- Exception: c00 at {f}",
     "ece"),
    ("powerpc fault", "Faulting instruction address: 0x{a}", "e"),
    ("powerpc watchdog", "watchdog: CPU 1 self-detected hard LOCKUP @ {f}", "e"),
    ("powerpc xmon", "    pc: {a}: {f}\n    lr: {a}: {f}", "ec"),
    ("s390 registers", "Krnl PSW : 0704c00180000000 {a} ({f})", "e"),
    ("s390 registers", "[ 1.5] Last Breaking-Event-Address:\n[ 1.5]  [<{a}>] {f}", "e"),
    ("loongarch registers", "ERA: {a} {f}", "e"),
    ("sparc registers", "TPC: <{f}>", "e"),
    ("parisc registers", " IAOQ[0]: {f}", "e"),
    ("WARN()", "WARNING: CPU: 1 PID: 7 at init/main.c:42 {f}()", "c"),
    ("WARN()", "WARNING: CPU: 1 PID: 7 at {f}", "e"),
    ("WARN()", "WARNING: {f}, CPU#1: sh/7", "e"),
    ("BUG()", "Kernel BUG at {f} [verbose debug info unavailable]", "e"),
    ("CFI", "CFI failure at {f} (no target information)", "e"),
    ("NMI backtrace", "NMI backtrace for cpu 1 skipped: idling at {f}", "e"),
    ("code patching", "jump_label: Fatal kernel bug, unexpected op at {f} [00000000a1b2c3d4]", "e"),
    ("code patching", "can't patch static call site at {f}\nJump label code mismatch at {f}", "ee"),
    ("page table checks", "x86/mm: Found insecure W+X mapping at address {f}", ""),
    ("spinlock debugging", " lock: {f}, .magic: dead4ead", ""),
    ("KFENCE", "BUG: KFENCE: out-of-bounds read in {f}\n\n {f}\n\nallocated by:\n {f}", "eec"),
    ("KFENCE", "BUG: KFENCE: memory corruption in {f}\nBUG: KFENCE: invalid free in {f}", "cc"),
    ("KASAN and KMSAN", "BUG: KMSAN: uninit-value in {f}", "c"),
    ("KASAN", "[ 1.5] The buggy address belongs to the variable:\n[ 1.5]  {f}", ""),
    ("lockdep", " ... key      at: [<{a}>] {f}\n #0: " + SP + " (&a){{+.+.}}-{{3:3}}, at: {f}",
     "c"),
    ("lockdep", "hardirqs last  enabled at (12): [<{a}>] {f}", "c"),
    ("preemption checks", "caller is {f}", "c"),
    ("SLUB", "Allocated in {f} age=1 cpu=0 pid=7\nFreed in {f} age=1", "cc"),
    ("kretprobe events", " sh-7 [001] 1.5: zed: ({f} <- callee) arg1=0x0", "c"),
    ("kprobe events", " sh-7 [001] 1.5: zed: ({f})", "e"),
    ("ftrace stack", "=> start_kernel ({a})\n => start_kernel <{a}>\n => {a}", "ccc"),
    ("ftrace function", " sh-7 [001] 1.5: {f} <-{f}", "ec"),
    ("trace events", "a: location={a}\nb: caller={f} parent={f}\nc: ret_ip=0x{a}", "cccc"),
    ("page fault events", "page_fault_kernel: address=0x10 ip={f} error_code=0x2", "e"),
    ("ftrace histogram", "{{ call_site: [{a}] {f} }} hitcount: 3", "c"),
    ("crash bt", f" #1 [{SP}] start_kernel at {{a}}\n 2 [{SP}] {{decimal}} at {{a}}", "cc"),
    ("crash bt", "    [exception RIP: {decimal}]\n    RIP: {a}  RSP: " + SP +
     f"\n #5 [{SP}] start_kernel at {{a}}\n #6 [{SP}] start_kernel at {{a}}", "eec"),
    ("crash bt", "     PC: {a}  [{decimal}]\n     LR: {a}  [{decimal}]", "ec"),
    ("gdb and drgn", "#0  {f}\n#1  {f}\n#0  0x{a} in ?? ()\n#1  0x{a} in ?? ()", "ecec"),
    ("libbpf's tools", "\t0 [<{slid}>] {short}\n\t1 [<{slid}>] {short}", "ec"),
    ("libbpf's tools", "\t1 [<{slid}>] {short}", "c"),
    ("libbpf's tools", "  0: {short}\n  1: {short}", "ec"),
    ("dropwatch", "3 drops at start_kernel+{o:x} (0x{slid}) [software]", "c"),
    ("dropwatch", "3 drops at location 0x{a} [software]\ndrop at: {f} (0x{a})", "cc"),
    ("folded stacks", "sh;{short};{short} 12", "ce"),

    ("a trace with no names", "[ 1.5] Call trace:\n[ 1.5]  0x{a}\n[ 1.5]  0x{a}", "cc"),
    ("a trace with no names", "[   12.5] [<{a}>] 0x{a}", "c"),
    ("a trace with no names", "Call Trace:\n[" + SP + "] [{a}] 0x{a}", "c"),
    ("an interrupt", " asm_fred_entrypoint_kernel+0x0/0x1 [zed_fs]\n {f}\n {f}", "ec"),
    ("a tracer behind a prefix", "pod-1 | @[\npod-1 |     {decimal}\npod-1 |     {decimal}", "ec"),
    ("a tracer behind a prefix", "2021-03-04T10:11:12Z     {decimal}\n" * 2, "ec"),
    ("a tracer behind a prefix", "> @[\n>     {decimal}\n>     {decimal}\n> ]: 3", "ec"),
    ("a stack that lost its indentation", "{decimal}\n{decimal}", "ec"),
    ("BCC", "    b'{short}'\n    b'{short}'\n\n    {short} [kernel]\n    {short} [kernel]", "ecec"),
    ("BCC", "    [unknown]\n    {short}\n\n    {a} start_kernel\n    {a} start_kernel", "cec"),
    ("SystemTap", " 0x{a} : {f} [kernel]\n 0x{a} : {f} [kernel]", "ec"),
    ("gdb", "   0x{a} <{decimal}>:\tnop", "e"),
    ("blazesym", "{a}: start_kernel @ 0x{start}+{o:#x} init/main.c:3:1\n"
                 "                  inner @ a.h:1 [inlined]\n"
                 "{a}: start_kernel @ 0x{start}+{o:#x}", "cc"),
    ("Tetragon", "Kernel:\n   0x{a}: {short}\n   0x0: {short}", "cc"),
    ("a kernel with line tables", "RIP: 0010:{f} (init/main.c:3)\n {f} (a.c:1) (P)\n"
                                  " {f} (a.c:1) (L)\nWARNING: {f} (a.c:1), CPU#1: sh/7", "eece"),
    ("a kernel with line tables", " sh-7 [001] 1.5: {f} (a.c:1) <-{f} (a.c:1)", "ec"),
    ("perf with no stacks", "  sh 7 1.5: cycles:     {a} {short} ([kernel.kallsyms])\n" * 2, "ee"),
    ("perf with inlined calls", "\t{a} inner+0x1 (inlined)\n\t{a} {short} (/a/vmlinux)", "e"),
]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.mark.parametrize("writer, form, kinds", SAMPLES)
def test_each_frame_is_looked_up_as_its_writer_meant(ksymres, kernel, writer, form, kinds):
    text = form.format(**fields_of(kernel)) + "\n"
    result = ksymres("decode", kernel.core.path, stdin=text)
    assert added_to(text, result.stdout) == [line for kind in kinds for line in LINES[kind]]
    assert result.stderr == "" or writer == "an interrupt"


def test_every_writer_in_the_table_has_a_sample():
    table = (Path(__file__).parents[2] / "lib/oops/text/forms.cpp").read_text()
    writers = set(re.findall(r'^    \{"([^"]+)", +"', table, re.MULTILINE))
    assert len(writers) > 40
    assert writers <= {writer for writer, _, _ in SAMPLES}


def records(ksymres, kernel, form):
    text = form.format(**fields_of(kernel))
    return [json.loads(line) for line in
            ksymres("decode", "--json", kernel.core.path, stdin=text).stdout.splitlines()]


def test_a_warning_that_is_raised_by_a_call(ksymres, kernel):
    found = records(ksymres, kernel, "WARNING: CPU: 1 PID: 7 at a.c:1 {f}\n"
                                     " warn_slowpath_fmt from {f}\n")
    assert [record.get("return_address") for record in found] == [True, True]


def test_s390_has_passed_the_instruction_of_a_warning(ksymres, kernel):
    found = records(ksymres, kernel,
                    "WARNING: CPU: 1 PID: 7 at a.c:1 zed+0x5c/0x80\n"
                    "Krnl PSW : 0704c00180000000 00000000001482fe (zed+0x60/0x80)\n"
                    "Call Trace:\n [<00000000001482fe>] zed+0x60/0x80\n")
    assert [record.get("return_address") for record in found] == [None, True, True]


def test_the_function_after_a_call_that_never_returns_is_not_the_caller(ksymres, kernel):
    size = kernel.core.size("callee")
    text = f" dump_stack from panic+0x8/0x10\n panic from callee+0x0/{size:#x}\n"
    result = ksymres("decode", kernel.core.path, stdin=text)
    assert result.stdout == text
    assert "never returns" in result.stderr


def test_records_tell_their_stack_and_depth(ksymres, kernel):
    found = records(ksymres, kernel, "RIP: 0010:{f}\nCall Trace:\n <IRQ>\n {f}\n </IRQ>\n {f}\n"
                                     " </TASK>\n@[\n    {decimal}\n    [unknown]\n    {decimal}\n"
                                     "]: 1\n@[\n    {decimal}\n]: 2\n")
    assert [(record["stack"], record["depth"]) for record in found] == [
        (0, 0), (1, 0), (1, 1), (2, 0), (2, 2), (3, 0)]
