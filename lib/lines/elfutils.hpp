// SPDX-License-Identifier: MIT
//
// libelf and libdw, loaded on first use: loaded<Libelf>().elf_begin(...). Loading them takes longer
// than an answer from an index does.
#pragma once

#include "base/shared_library.hpp"

#include <elfutils/libdw.h>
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
};

} // namespace ksr
