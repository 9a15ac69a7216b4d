# SPDX-License-Identifier: MIT
"""Traces that were carried, wrapped and cut at random: each line is right or absent."""

import json
from random import Random

import pytest
from carriers import CARRIERS, cut_by_pager, cut_without_mark, wrap_anywhere, wrap_between_words
from decoding import SLIDE
from tiny_kernel import RELEASE, TinyKernel

ROUNDS = 40
# One name ends as another does, and one starts so.
NAMES = ["sys_write", "__x64_sys_write", "ksys_write", "vfs_write", "vfs_write_iter",
         "kernfs_fop_write_iter_with_a_long_name", "asm_sysvec_timer", "el1h_64_irq", "__irq_svc"]

# As the kernel and the tracers write them. {0} and so on are frames.
KERNELS = {
    "x86-64": """------------[ cut here ]------------
WARNING: CPU: 1 PID: 7 at fs/read_write.c:42 {0.f}
Modules linked in: zed_fs(OE)
CPU: 1 PID: 7 Comm: sh Tainted: G           OE      {release} #1
RIP: 0010:{0.f}
RAX: {1.a} RBX: 0000000000000000 RCX: ffff888003a10000
Call Trace:
 <IRQ>
 ? {0.f}
 {1.f}
 {m} [zed_fs]
 </IRQ>
 {6.f}
RIP: 0010:{2.f}
 {3.f}
 {5.f}
---[ end trace 0000000000000000 ]---""",
    "arm64": """pc : {5.f}
lr : {1.f}
Call trace:
 {5.f}
 {1.f}
 {7.f}
 {2.f}
 {4.f}""",
    "arm": """PC is at {5.f}
LR is at {1.f}
[<{8.a}>] (__irq_svc) from [<{2.a}>] ({2.f})
[<{2.a}>] (ksys_write) from [<{3.a}>] ({3.f})""",
    "powerpc": """NIP [{5.a}] {5.f}
LR [{1.a}] {1.f}
Call Trace:
[c00000000ffe3a00] [{2.a}] {2.f}
[c00000000ffe3a80] [{3.a}] {3.f}""",
    "KFENCE": """BUG: KFENCE: out-of-bounds read in {5.f}

Out-of-bounds read at 0x00000000a1b2c3d4 (1B left of kfence-#72):
 {5.f}
 {2.f}""",
}
TRACERS = {
    "perf": """sh 7 [001] 1.500000: 1 cycles:
\t{5.a} {5.short} ([kernel.kallsyms])
\t{1.a} {1.short} ([kernel.kallsyms])
\t{6.a} {6.short} ([kernel.kallsyms])
\t{2.a} {2.short} ([kernel.kallsyms])
\t{4.a} {4.short} ([kernel.kallsyms])
\t    7f12345678ab {3.short} (/usr/lib/libc.so.6)""",
    "bpftrace": "@[\n    {5.decimal}\n    {1.decimal}\n    {2.decimal}\n    {4.decimal}\n]: 12",
    "crash": """    [exception RIP: {5.decimal}]
 #1 [ffffc90000013c40] {1.name} at {1.a}
 #2 [ffffc90000013c80] {2.name} at {2.a}""",
}
PREFIXES = ["", "[   12.345678] ", "Mar 04 10:11:12 hosta kernel: ", "<4>[   12.345678][  T321] "]


class Frame:
    """At the start of a statement, so that the byte before it has another line."""

    def __init__(self, kernel, name, chance):
        offset, size = 10 * chance.randrange(2, 390), kernel.core.size(name)
        self.name = name
        self.a = f"{kernel.core.start(name) + offset + SLIDE:x}"
        self.short = f"{name}+{offset:#x}"
        self.decimal = f"{name}+{offset}"
        self.f = f"{self.short}/{size:#x}"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    statement = 'asm volatile(".skip 10");\n'
    (folder / "long.c").write_text("".join(
        f'__attribute__((section(".text.z"))) void {name}(void) {{\n{statement * (400 + 3 * i)}}}\n'
        for i, name in enumerate(NAMES)))
    return TinyKernel(folder, str(folder / "long.c"), "-Wl,--sort-section=name")


def traces_for(kernel, chance, forms):
    traces = []
    for form in list(forms.values()) * ROUNDS:
        text = form.format(*(Frame(kernel, name, chance) for name in NAMES), release=RELEASE,
                           m=kernel.module.return_frame("zed_read"))
        prefix = chance.choice(PREFIXES) if form in KERNELS.values() else ""
        traces.append("".join(f"{prefix}{line}\n" for line in text.splitlines()))
    return traces


def lines_of(ksymres, kernel, traces):
    """For each trace, the source of each frame that got one."""
    between = "\n---[ end trace ]---\nAllocated in callee+0x0\n\n"
    result = ksymres("decode", "--json", kernel.core.path, "--debug-dir", kernel.folder,
                     stdin=(between.join(traces) + between).encode())
    assert b"another build" not in result.stderr
    found = [[]]
    for record in map(json.loads, result.stdout.splitlines()):
        if record["name"] == "callee":
            found.append([])
        elif record["frames"]:
            found[-1].append([(frame["function"], frame["line"]) for frame in record["frames"]])
    assert len(found) == len(traces) + 1
    return found[:-1]


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.unsanitized
def test_a_carrier_changes_no_line(ksymres, kernel, carrier):
    chance = Random(carrier)
    traces = traces_for(kernel, chance, KERNELS | TRACERS)
    carried = [CARRIERS[carrier](trace, chance) for trace in traces]
    clean = lines_of(ksymres, kernel, traces)
    assert [len(lines) for lines in clean[:8]] == [9, 7, 4, 4, 3, 5, 4, 3]
    for text, got, right in zip(carried, lines_of(ksymres, kernel, carried), clean):
        assert got == right, text


@pytest.mark.parametrize("damage, forms, least_found", [
    (wrap_anywhere, KERNELS | TRACERS, 0.9), (wrap_between_words, KERNELS | TRACERS, 0.9),
    (cut_by_pager, KERNELS | TRACERS, 0.3),
    # Nothing can show that bpftrace's foo+12 was foo+123.
    (cut_without_mark, KERNELS | {"perf": TRACERS["perf"]}, 0.3),
])
@pytest.mark.parametrize("carrier", [None, "mail", "colour"])
@pytest.mark.unsanitized
def test_damage_gives_no_wrong_line(ksymres, kernel, damage, forms, least_found, carrier):
    chance = Random(f"{damage.__name__} {carrier}")
    traces = traces_for(kernel, chance, forms)
    damaged = [damage(trace, chance) for trace in traces]
    if carrier:
        damaged = [CARRIERS[carrier](trace, chance) for trace in damaged]
    clean, found = lines_of(ksymres, kernel, traces), lines_of(ksymres, kernel, damaged)
    for text, got, right in zip(damaged, found, clean):
        rest = iter(right)
        assert all(lines in rest for lines in got), f"{text}\n{got}\n{right}"
    assert sum(map(len, found)) >= least_found * sum(map(len, clean))
