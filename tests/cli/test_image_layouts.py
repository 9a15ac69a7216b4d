# SPDX-License-Identifier: MIT
"""A table of symbols is read exactly in any layout, and is refused if its addresses are wrong."""

import random

import pytest
from made_kernels import EM_386, EM_AARCH64, EM_ARM, EM_MIPS, EM_PPC64, Kernel

MACHINES = [
    {}, {"start": 0xffffff8008080000, "machine": EM_AARCH64},
    {"start": 0xc000000000000000, "machine": EM_PPC64, "order": ">"},
    {"start": 0xc1000000, "machine": EM_386, "word": 4},
    {"start": 0xc0008220, "machine": EM_ARM, "word": 4},
    {"start": 0x80060400, "machine": EM_MIPS, "word": 4, "order": ">"}]


def random_traits(seed):
    """Any mix of what scripts/kallsyms.c and its patches have written."""
    choose = random.Random(seed).choice
    layout = choose(["3.0", "4.6", "4.6", "6.2", "6.4", "7.0"])
    traits = {"layout": layout, "count": choose(range(513, 1100)), **choose(MACHINES),
              "plain_names": choose([False, False, True]),
              "before_table": choose([b"\0", b"\xff", b"\1\0\0\0"]) * choose(range(40))}
    if layout <= "4.6":
        traits |= {"alignment": choose([0, 16, 256]), "long_counts": choose([False, True])}
    if "machine" not in traits and layout != "7.0":
        traits["per_cpu"] = choose([False, True])
    if traits.get("machine") == EM_AARCH64 and layout != "7.0":
        traits["relocated"] = choose([False, True])
    if not traits.get("relocated") and traits.get("machine") != EM_PPC64:
        traits["first_offset"] = choose([0, 0x220, 0x8000])
    return traits


def listed(ksymres, content):
    result = ksymres("kallsyms", "--vmlinux", "/dev/stdin", stdin=bytes(content), status=None)
    return [(int(address, 16), kind, name) for address, kind, name
            in map(str.split, result.stdout.decode().splitlines())] or result.stderr.decode()


@pytest.mark.parametrize("first_seed", range(0, 160, 20))
@pytest.mark.unsanitized
def test_any_layout_is_read_exactly(ksymres, first_seed):
    for seed in range(first_seed, first_seed + 20):
        kernel = Kernel(**(traits := random_traits(seed)))
        # With no header, offsets from their own place need the image to start at a round address.
        is_flat = seed % 2 and kernel.layout != "7.0"
        assert listed(ksymres, kernel.image if is_flat else kernel.elf()) == kernel.rows, traits


@pytest.mark.parametrize("first_seed", range(0, 60, 20))
def test_a_table_that_the_pointers_contradict_is_refused(ksymres, first_seed):
    for seed in range(first_seed, first_seed + 20):
        kernel = Kernel(**(traits := random_traits(seed)))
        error = (4, 0x1000, 0x100000)[seed % 3]
        pointers = kernel.words(*(row[0] + error for row in kernel.rows[3:200]))
        at = kernel.places["pointers"]
        kernel.image[at:at + len(pointers)] = pointers
        assert "not confirmed" in listed(ksymres, kernel.elf()), traits


@pytest.mark.parametrize("count", range(700, 704))
def test_offsets_are_not_taken_for_addresses(ksymres, count):
    """With the base as a last entry, these offsets are in order too."""
    kernel = Kernel("4.6", 0xc0008220, EM_ARM, 4, count=count, first_offset=0x220)
    assert listed(ksymres, kernel.image) == kernel.rows


def test_pointers_to_thumb_code_confirm_a_table(ksymres):
    kernel = Kernel("4.6", 0xc0008000, EM_ARM, 4)
    at = kernel.places["pointers"]
    pointers = kernel.words(*(row[0] | 1 for row in kernel.rows[3:200]))
    kernel.image[at:at + len(pointers)] = pointers
    assert listed(ksymres, kernel.image) == kernel.rows
