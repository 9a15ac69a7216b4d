# SPDX-License-Identifier: MIT
"""Prints a binary interface as facts, one on each line, that must stay true in later versions.

A break is then a line of the baseline that has gone, and an addition is a new line. The facts come
from the DWARF of a small unit that includes the public headers.
"""

import argparse
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

Entry = Any  # of DWARF
COMPILER = shlex.split(os.environ.get("CC", "cc"))
# These change with every addition.
UNSTABLE = re.compile(r"reserved\d*|_*KSYMRES_ATTR_(MAX|COUNT)")


def output_of(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def value_of(entry: Entry, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    value = found.value if found else None
    return value.decode() if isinstance(value, bytes) else value


def type_of(entry: Entry) -> Entry:
    return entry.get_DIE_from_attribute("DW_AT_type") if value_of(entry, "type") else None


def spell(kind: Entry) -> str:
    """Names a type by what matters to a caller, the same for every compiler."""
    if kind is None:
        return "void"
    children = list(kind.iter_children())
    match kind.tag.removeprefix("DW_TAG_"):
        case "typedef" | "const_type":
            return spell(type_of(kind))
        case "pointer_type":
            return f"{spell(type_of(kind))}*"
        case "base_type" if value_of(kind, "name") == "char":
            return "char"
        case "base_type":
            letter = {4: "f", 5: "s", 6: "s"}.get(value_of(kind, "encoding"), "u")
            return f"{letter}{8 * value_of(kind, 'byte_size')}"
        case "array_type":
            length = value_of(children[0], "count") or value_of(children[0], "upper_bound") + 1
            return f"{spell(type_of(kind))}[{length}]"
        case "subroutine_type":
            return f"{spell(type_of(kind))}({', '.join(spell(type_of(c)) for c in children)})"
        case "structure_type" | "union_type" if not value_of(kind, "name"):
            return "{" + ", ".join(map(spell_member, children)) + "}"
    return str(value_of(kind, "name"))


def spell_member(member: Entry) -> str:
    offset = value_of(member, "data_member_location")
    return f"{value_of(member, 'name')} at {offset}: {spell(type_of(member))}"


def facts_of(entry: Entry, sizes_are_fixed: bool) -> Iterator[str]:
    name = value_of(entry, "name") or ""
    parts = [part for part in entry.iter_children()
             if not UNSTABLE.fullmatch(value_of(part, "name") or "")]
    if entry.tag == "DW_TAG_variable":
        yield f"function {name.removeprefix('to_')}: {spell(type_of(type_of(entry)))}"
    elif entry.tag == "DW_TAG_structure_type" and name.startswith("ksymres_"):
        yield from (f"member {name}.{spell_member(part)}" for part in parts)
        if sizes_are_fixed:
            yield f"size of {name}: {value_of(entry, 'byte_size')}"
    elif entry.tag == "DW_TAG_enumeration_type":
        for part in parts:
            constant = value_of(part, "name").removeprefix("value_of_")
            if constant.startswith("KSYMRES_"):
                yield f"constant {constant} = {value_of(part, 'const_value') & 0xffffffff:#x}"


def header_facts(headers: list[Path], flags: list[str], functions: list[str],
                 sizes_are_fixed: bool) -> Iterator[str]:
    unit = "".join(f'#include "{header.resolve()}"\n' for header in headers)
    macros = output_of(*COMPILER, *flags, "-xc", "-E", "-dM", "-", stdin=unit)
    for name, text in re.findall(r"^#define (KSYMRES_\w+) (.+)$", macros, re.MULTILINE):
        if text.startswith('"'):
            yield f"constant {name} = {text}"
        else:
            unit += f"enum {{ value_of_{name} = {name} }};\n"
    unit += "".join(f"__typeof__({name}) *to_{name};\n" for name in functions)

    with tempfile.NamedTemporaryFile() as compiled:
        output_of(*COMPILER, *flags, "-xc", "-c", "-gdwarf-4", "-fno-eliminate-unused-debug-types",
                  "-o", compiled.name, "-", stdin=unit)
        with open(compiled.name, "rb") as stream:
            top = next(ELFFile(stream).get_dwarf_info().iter_CUs()).get_top_DIE()
            for entry in top.iter_children():
                yield from facts_of(entry, sizes_are_fixed)


def library_facts(include: Path, library: Path) -> set[str]:
    """The library's structs may grow at their ends, so their sizes are no facts."""
    symbols = output_of("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
    exported = re.findall(r"^\w+ [^A] (\S+)$", symbols, re.MULTILINE)
    sonames = re.findall(r"SONAME +(\S+)", output_of("objdump", "--private-headers", library))
    return {*(f"soname {name}" for name in sonames), *(f"symbol {name}" for name in exported),
            *header_facts(sorted(include.glob("ksymres/*.h")), [f"-I{include}"],
                          [name.split("@")[0] for name in exported], sizes_are_fixed=False)}


def uapi_facts(header: Path, bits: int = 64) -> set[str]:
    # -m32 alone would look for asm/ headers that only gcc-multilib provides.
    native = f"/usr/include/{output_of(*COMPILER, '-print-multiarch').strip()}"
    flags = ["-m32", "-idirafter", native] if bits == 32 else []
    return set(header_facts([header], flags, [], sizes_are_fixed=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--library", nargs=2, type=Path, metavar=("INCLUDE", "SHARED_LIBRARY"))
    choice.add_argument("--uapi", type=Path, metavar="HEADER")
    args = parser.parse_args()
    print("# SPDX-License-Identifier: MIT\n# Written by `make abi-baseline`.")
    print(*sorted(uapi_facts(args.uapi) if args.uapi else library_facts(*args.library)), sep="\n")


if __name__ == "__main__":
    main()
