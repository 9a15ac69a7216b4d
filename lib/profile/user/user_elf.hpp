// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"
#include "lines/elfutils.hpp"

#include <memory>
#include <vector>

namespace ksr {

// A program, a library or a debug file of one, read with libelf. The views that it returns last as
// long as it does. A part that is damaged reads as absent.
class UserElf {
public:
    struct Section : GElf_Shdr {
        std::string_view name;
        Elf_Scn *handle;

        bool is_code() const { return sh_flags & SHF_EXECINSTR; }
    };
    struct Symbol {
        uint64_t start;
        uint64_t size;
        std::string_view name;
        uint8_t binding; // STB_*
        uint64_t section_end;
    };

    // These give null unless it is ELF.
    static std::unique_ptr<UserElf> open(const std::string &path);
    static std::unique_ptr<UserElf> from(std::string content);

    const std::string &path() const { return path_; }
    const std::vector<Section> &sections() const { return sections_; }
    // Empty if there is no such section.
    std::string_view content_of(std::string_view section) const;
    bool has_symtab() const;
    // In hex. Empty if it has none.
    std::string build_id() const;

    // The symbols in code, from the tables of that type.
    std::vector<Symbol> functions(uint32_t table_type) const;
    // The stubs through which it calls other files, each with the name of its target.
    std::vector<Symbol> plt_entries() const;

private:
    struct Close {
        void operator()(Elf *elf) const { loaded<Libelf>().elf_end(elf); }
    };

    bool read_headers(Elf *elf);
    std::string_view content_of(const Section &section) const;
    std::string_view string_at(size_t table, size_t offset) const;

    const Libelf &libelf_ = loaded<Libelf>();
    std::string path_;
    Fd file_;
    std::string content_;
    std::unique_ptr<Elf, Close> elf_;
    GElf_Ehdr header_{};
    std::vector<Section> sections_; // by their index in the file
};

} // namespace ksr
