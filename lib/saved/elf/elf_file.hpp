// SPDX-License-Identifier: MIT
#pragma once

#include "base/content.hpp"
#include "core/target.hpp"

#include <elf.h>
#include <functional>
#include <map>
#include <vector>

namespace ksr {

inline bool is_elf(std::string_view start) {
    return start.starts_with(ELFMAG);
}

// An ELF file of either word size and byte order. Opening it reads only its headers. The views that
// it returns last as long as it does. One thread uses it at a time.
//
// It does without libelf, which takes longer to load than a cached answer takes to give.
class ElfFile {
public:
    struct Section : Elf64_Shdr {
        std::string_view name;
    };
    struct Symbol {
        std::string_view name;
        uint64_t value; // without the bit that marks a Thumb function
        uint64_t size;
        uint32_t section; // an index into sections(); zero if it is undefined or absolute
        uint8_t kind;     // STT_*
        char type;        // the letter that nm prints
    };

    // EBADMSG if it is not ELF.
    explicit ElfFile(Content content);
    ElfFile(Bytes content, const std::string &path) : ElfFile(Content(std::move(content), path)) {}

    const Content &file() const { return file_; }
    const Elf64_Ehdr &header() const { return header_; }
    bool is_module() const { return header_.e_type == ET_REL; }
    Target target(uint64_t text_start = 0) const;

    // By their index in the file, so the first is the null section. None if the file is cut short.
    const std::vector<Section> &sections() const { return sections_; }
    const Section *find_section(std::string_view name) const;
    const Section *section_names() const {
        return names_ < sections_.size() ? &sections_[names_] : nullptr;
    }
    bool is_in_file(const Section &section) const;
    std::vector<Elf64_Phdr> segments() const;

    // As the file has it. Empty for a section that takes no room there, or lies outside it.
    std::string_view content(const Section &section) const;
    // Up to that many from a link-time address. A file of debug data has no such bytes.
    Bytes bytes_at(uint64_t address, size_t size) const;

    // Those of .symtab, or else of .dynsym, in the file's order. It leaves out the nameless, and
    // those that stand for sections and files.
    std::vector<Symbol> symbols() const;
    // The same, without the megabytes that a kernel's list takes.
    void for_each_symbol(const std::function<void(const Symbol &)> &visit,
                         uint64_t lowest_value = 0, uint64_t highest_value = UINT64_MAX) const;
    // The last of that name, and so the global one. Those are quick to find.
    std::optional<Symbol> find_symbol(std::string_view name) const;
    // What those can come to at most.
    struct SymbolSizes {
        size_t count = 0;
        size_t name_bytes = 0; // but names may share their ends
    };
    SymbolSizes symbol_sizes() const;
    bool has_symtab() const { return first_of_type(SHT_SYMTAB) != nullptr; }

    // Each of these is empty if the file does not say.
    std::string build_id() const;
    std::string release() const;
    struct DebugLink {
        std::string name;
        uint32_t crc = 0;
    };
    DebugLink debug_link() const;
    // A field of a module's .modinfo, such as "name".
    std::string_view module_info(std::string_view key) const;

private:
    class SymbolReader;

    void read_sections();
    const Section *first_of_type(uint32_t type) const;
    const Section *symbol_table() const;
    char type_letter(const Elf64_Sym &symbol, uint32_t section) const;

    Content file_;
    Elf64_Ehdr header_{};
    std::vector<Section> sections_;
    size_t names_ = 0; // the index of the section that has their names
    mutable std::map<std::pair<uint64_t, uint64_t>, Bytes> pieces_; // by offset and size
};

} // namespace ksr
