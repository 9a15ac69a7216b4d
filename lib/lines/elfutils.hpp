// SPDX-License-Identifier: MIT
//
// libelf and libdw, loaded on first use: loaded<Libelf>().elf_begin(...). Loading them takes longer
// than an answer from an index does.
#pragma once

#include "base/shared_library.hpp"

#include <elfutils/libdwfl.h>
#include <gelf.h>

namespace ksr {

// Open files with ELF_C_READ. If a mapped file is rewritten, reading it raises SIGBUS.
struct Libelf : SharedLibrary {
    Libelf() : SharedLibrary("libelf.so.1", "libelf1") { elf_version(EV_CURRENT); }
    KSYMRES_IMPORT(elf_version);
    KSYMRES_IMPORT(elf_begin);
    KSYMRES_IMPORT(elf_memory);
    KSYMRES_IMPORT(elf_end);
    KSYMRES_IMPORT(elf_errmsg);
    KSYMRES_IMPORT(elf_getscn);
    KSYMRES_IMPORT(gelf_update_shdr);
    KSYMRES_IMPORT(elf_nextscn);
    KSYMRES_IMPORT(elf_getdata);
    KSYMRES_IMPORT(elf_getshdrstrndx);
    KSYMRES_IMPORT(elf_strptr);
    KSYMRES_IMPORT(gelf_getshdr);
    KSYMRES_IMPORT(elf_rawdata);
    KSYMRES_IMPORT(gelf_getehdr);
    KSYMRES_IMPORT(gelf_getrela);
    KSYMRES_IMPORT(gelf_getsym);
};

struct Libdw : SharedLibrary {
    Libdw() : SharedLibrary("libdw.so.1", "libdw1") {}
    KSYMRES_IMPORT(dwarf_begin_elf);
    KSYMRES_IMPORT(dwarf_end);
    KSYMRES_IMPORT(dwarf_errmsg);
    KSYMRES_IMPORT(dwarf_attr);
    KSYMRES_IMPORT(dwarf_child);
    KSYMRES_IMPORT(dwarf_cu_info);
    KSYMRES_IMPORT(dwarf_cuoffset);
    KSYMRES_IMPORT(dwarf_dieoffset);
    KSYMRES_IMPORT(dwarf_filesrc);
    KSYMRES_IMPORT(dwarf_formref_die);
    KSYMRES_IMPORT(dwarf_formstring);
    KSYMRES_IMPORT(dwarf_formudata);
    KSYMRES_IMPORT(dwarf_get_units);
    KSYMRES_IMPORT(dwarf_getelf);
    KSYMRES_IMPORT(dwarf_getsrcfiles);
    KSYMRES_IMPORT(dwarf_getsrclines);
    KSYMRES_IMPORT(dwarf_line_file);
    KSYMRES_IMPORT(dwarf_lineaddr);
    KSYMRES_IMPORT(dwarf_lineendsequence);
    KSYMRES_IMPORT(dwarf_lineno);
    KSYMRES_IMPORT(dwarf_nextcu);
    KSYMRES_IMPORT(dwarf_offdie);
    KSYMRES_IMPORT(dwarf_onesrcline);
    KSYMRES_IMPORT(dwarf_ranges);
    KSYMRES_IMPORT(dwarf_setalt);
    KSYMRES_IMPORT(dwarf_siblingof);
    KSYMRES_IMPORT(dwarf_tag);
    KSYMRES_IMPORT(dwfl_begin);
    KSYMRES_IMPORT(dwfl_end);
    KSYMRES_IMPORT(dwfl_errmsg);
    KSYMRES_IMPORT(dwfl_module_getdwarf);
    KSYMRES_IMPORT(dwfl_module_info);
    KSYMRES_IMPORT(dwfl_report_module);
};

} // namespace ksr
