// SPDX-License-Identifier: MIT
#include "saved/elf/elf_file.hpp"

#include "base/byte_order.hpp"
#include "base/words.hpp"
#include "core/build_id.hpp"
#include "kernel/banner.hpp"

#include <algorithm>

namespace ksr {
namespace {

constexpr size_t section_limit = 1 << 20;
constexpr size_t notes_limit = 1 << 20;

// Takes the fields of a record in turn. The caller has checked its size.
class Fields {
public:
    Fields(const char *record, const Target &target) : next_(record), target_(target) {}

    uint8_t byte() { return *next_++; }
    uint16_t half() { return load_in_order<uint16_t>(take(2), target_.byte_order); }
    uint32_t word() { return load_in_order<uint32_t>(take(4), target_.byte_order); }
    uint64_t address() { return load_word(take(target_.word_size), target_); }

    Elf64_Shdr section() {
        return {word(),    word(), address(), address(), address(),
                address(), word(), word(),    address(), address()};
    }

    Elf64_Phdr segment() {
        if (target_.word_size == 8)
            return {word(),    word(),    address(), address(),
                    address(), address(), address(), address()};
        const Elf32_Phdr small{word(), word(), word(), word(), word(), word(), word(), word()};
        return {small.p_type,  small.p_flags,  small.p_offset, small.p_vaddr,
                small.p_paddr, small.p_filesz, small.p_memsz,  small.p_align};
    }

    [[gnu::always_inline]] Elf64_Sym symbol() {
        if (target_.word_size == 8)
            return {word(), byte(), byte(), half(), address(), address()};
        const Elf32_Sym small{word(), word(), word(), byte(), byte(), half()};
        return {small.st_name,  small.st_info,  small.st_other,
                small.st_shndx, small.st_value, small.st_size};
    }

private:
    const char *take(size_t size) { return std::exchange(next_, next_ + size); }

    const char *next_;
    Target target_;
};

template <class Small, class Large>
size_t record_size(const Target &target) {
    return target.word_size == 4 ? sizeof(Small) : sizeof(Large);
}

// Empty unless a NUL ends it.
std::string_view string_at(std::string_view table, size_t offset) {
    const size_t end = table.find('\0', offset);
    return end == std::string_view::npos ? "" : table.substr(offset, end - offset);
}

} // namespace

ElfFile::ElfFile(Content content) : file_(std::move(content)) {
    const Bytes start = file_.read(0, sizeof header_);
    if (!is_elf(start.view))
        throw Error(EBADMSG, file_.path() + " is not an ELF file");
    start.view.copy(reinterpret_cast<char *>(header_.e_ident), EI_NIDENT);
    const auto is_one_or_two = [&](int at) { return header_.e_ident[at] - 1U < 2; };
    if (start.view.size() < sizeof header_ || !is_one_or_two(EI_CLASS) || !is_one_or_two(EI_DATA))
        throw Error(EBADMSG, file_.path() + " has a damaged ELF header");

    Fields fields(&start.view[EI_NIDENT], target());
    header_.e_type = fields.half();
    header_.e_machine = fields.half();
    header_.e_version = fields.word();
    for (uint64_t *field : {&header_.e_entry, &header_.e_phoff, &header_.e_shoff})
        *field = fields.address();
    header_.e_flags = fields.word();
    for (uint16_t *field : {&header_.e_ehsize, &header_.e_phentsize, &header_.e_phnum,
                            &header_.e_shentsize, &header_.e_shnum, &header_.e_shstrndx})
        *field = fields.half();
    read_sections();
}

void ElfFile::read_sections() {
    const Target kind = target();
    const size_t size = record_size<Elf32_Shdr, Elf64_Shdr>(kind);
    const Bytes first = file_.read(header_.e_shoff, size);
    if (header_.e_shoff == 0 || first.view.size() < size)
        return;
    // The null section holds the numbers that are too large for the header.
    const Elf64_Shdr null = Fields(first.view.data(), kind).section();
    const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : null.sh_size;
    names_ = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : null.sh_link;
    const Bytes table =
        count <= section_limit ? file_.read(header_.e_shoff, count * size) : Bytes{};
    if (table.view.size() / size != count)
        return;

    sections_.resize(count);
    for (size_t i = 1; i < count; ++i)
        sections_[i] = {Fields(&table.view[i * size], kind).section()};
    const std::string_view strings = names_ < count ? content(sections_[names_]) : "";
    for (Section &section : sections_)
        section.name = string_at(strings, section.sh_name);
}

Target ElfFile::target(uint64_t text_start) const {
    return Target::of_elf(header_.e_machine, header_.e_ident[EI_CLASS], header_.e_ident[EI_DATA],
                          text_start);
}

const ElfFile::Section *ElfFile::find_section(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found != sections_.end() ? &*found : nullptr;
}

const ElfFile::Section *ElfFile::first_of_type(uint32_t type) const {
    const auto found = std::ranges::find(sections_, type, &Section::sh_type);
    return found != sections_.end() ? &*found : nullptr;
}

std::vector<Elf64_Phdr> ElfFile::segments() const {
    const size_t size = record_size<Elf32_Phdr, Elf64_Phdr>(target());
    const Bytes table = file_.read(header_.e_phoff, header_.e_phnum * size);
    std::vector<Elf64_Phdr> segments;
    for (size_t at = 0; at + size <= table.view.size(); at += size)
        segments.push_back(Fields(&table.view[at], target()).segment());
    return segments;
}

bool ElfFile::is_in_file(const Section &section) const {
    return section.sh_type != SHT_NOBITS && section.sh_offset <= file_.size() &&
           section.sh_size <= file_.size() - section.sh_offset;
}

std::string_view ElfFile::content(const Section &section) const {
    if (!is_in_file(section))
        return {};
    Bytes &piece = pieces_[{section.sh_offset, section.sh_size}];
    if (piece.view.empty())
        piece = file_.read(section.sh_offset, section.sh_size);
    return piece.view;
}

Bytes ElfFile::bytes_at(uint64_t address, size_t size) const {
    const auto read = [&](uint64_t start, uint64_t length, uint64_t offset) {
        return file_.read(offset + (address - start),
                          std::min<uint64_t>(size, start + length - address));
    };
    for (const Section &section : sections_)
        if ((section.sh_flags & SHF_ALLOC) && section.sh_type != SHT_NOBITS &&
            address - section.sh_addr < section.sh_size)
            return read(section.sh_addr, section.sh_size, section.sh_offset);
    if (sections_.empty())
        for (const Elf64_Phdr &segment : segments())
            if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
                return read(segment.p_vaddr, segment.p_filesz, segment.p_offset);
    return {};
}

char ElfFile::type_letter(const Elf64_Sym &symbol, uint32_t section) const {
    const unsigned binding = ELF64_ST_BIND(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF)
        return 'U';
    if (binding == STB_WEAK)
        return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT ? 'V' : 'W';
    const Section &home = sections_[section];
    const char letter = section == 0                    ? 'a'
                        : !(home.sh_flags & SHF_ALLOC)  ? 'n'
                        : home.sh_flags & SHF_EXECINSTR ? 't'
                        : !(home.sh_flags & SHF_WRITE)  ? 'r'
                        : home.sh_type == SHT_NOBITS    ? 'b'
                                                        : 'd';
    return binding == STB_LOCAL ? letter : static_cast<char>(letter - 'a' + 'A');
}

// Null unless it and its names can be read.
const ElfFile::Section *ElfFile::symbol_table() const {
    const Section *table = first_of_type(has_symtab() ? SHT_SYMTAB : SHT_DYNSYM);
    return table && is_in_file(*table) && table->sh_link < sections_.size() &&
                   is_in_file(sections_[table->sh_link])
               ? table
               : nullptr;
}

ElfFile::SymbolSizes ElfFile::symbol_sizes() const {
    const Section *table = symbol_table();
    if (!table)
        return {};
    return {table->sh_size / record_size<Elf32_Sym, Elf64_Sym>(target()),
            sections_[table->sh_link].sh_size};
}

// Reads the table in pieces that stay in the processor's cache.
class ElfFile::SymbolReader {
public:
    explicit SymbolReader(const ElfFile &elf) : elf_(elf), table_(elf.symbol_table()) {
        if (!table_)
            return;
        count_ = table_->sh_size / entry_size_;
        names_ = elf.content(elf.sections_[table_->sh_link]);
        if (const Section *overflow = elf.first_of_type(SHT_SYMTAB_SHNDX))
            large_indexes_ = elf.content(*overflow);
    }

    size_t count() const { return count_; }

    [[gnu::always_inline]] Elf64_Sym entry(size_t index) {
        if (index / piece_size != piece_)
            read_piece(index / piece_size);
        Elf64_Sym entry =
            Fields(&entries_.view[index % piece_size * entry_size_], machine_).symbol();
        if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && elf_.header_.e_machine == EM_ARM)
            entry.st_value &= ~uint64_t{1};
        return entry;
    }

    bool name_starts_with(const Elf64_Sym &entry, std::string_view start) const {
        return entry.st_name < names_.size() && names_.substr(entry.st_name).starts_with(start);
    }

    // Nothing for those that are left out.
    std::optional<Symbol> symbol(size_t index, const Elf64_Sym &entry) const {
        const uint8_t kind = ELF64_ST_TYPE(entry.st_info);
        const std::string_view name = string_at(names_, entry.st_name);
        if (name.empty() || kind == STT_SECTION || kind == STT_FILE)
            return std::nullopt;
        uint32_t section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0;
        if (entry.st_shndx == SHN_XINDEX && index < large_indexes_.size() / 4)
            section = Fields(&large_indexes_[4 * index], machine_).word();
        if (section >= elf_.sections_.size())
            section = 0;
        return Symbol{name,    entry.st_value, entry.st_size,
                      section, kind,           elf_.type_letter(entry, section)};
    }

private:
    static constexpr size_t piece_size = 4096;

    void read_piece(size_t piece) {
        const size_t first = piece * piece_size;
        entries_ = elf_.file_.read(table_->sh_offset + first * entry_size_,
                                   std::min(piece_size, count_ - first) * entry_size_);
        piece_ = piece;
    }

    const ElfFile &elf_;
    const Section *table_;
    Target machine_ = elf_.target();
    size_t entry_size_ = record_size<Elf32_Sym, Elf64_Sym>(machine_);
    size_t count_ = 0;
    std::string_view names_;
    std::string_view large_indexes_;
    size_t piece_ = SIZE_MAX;
    Bytes entries_;
};

void ElfFile::for_each_symbol(const std::function<void(const Symbol &)> &visit,
                              uint64_t lowest_value, uint64_t highest_value) const {
    SymbolReader table(*this);
    for (size_t i = 1; i < table.count(); ++i)
        if (const Elf64_Sym entry = table.entry(i);
            entry.st_value - lowest_value <= highest_value - lowest_value)
            if (const std::optional<Symbol> symbol = table.symbol(i, entry))
                visit(*symbol);
}

std::optional<ElfFile::Symbol> ElfFile::find_symbol(std::string_view name) const {
    SymbolReader table(*this);
    for (size_t i = table.count(); i-- > 1;)
        if (const Elf64_Sym entry = table.entry(i); table.name_starts_with(entry, name))
            if (const auto symbol = table.symbol(i, entry); symbol && symbol->name == name)
                return symbol;
    return std::nullopt;
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
    std::vector<Symbol> symbols;
    symbols.reserve(symbol_sizes().count);
    for_each_symbol([&](const Symbol &symbol) { symbols.push_back(symbol); });
    return symbols;
}

std::string ElfFile::build_id() const {
    const auto find_in = [&](uint64_t offset, uint64_t size) {
        return find_build_id(file_.read(offset, std::min<uint64_t>(size, notes_limit)).view,
                             target().byte_order);
    };
    std::string id;
    for (const Section &section : sections_)
        if (id.empty() && section.sh_type == SHT_NOTE)
            id = find_in(section.sh_offset, section.sh_size);
    if (sections_.empty())
        for (const Elf64_Phdr &segment : segments())
            if (id.empty() && segment.p_type == PT_NOTE)
                id = find_in(segment.p_offset, segment.p_filesz);
    return id;
}

std::string ElfFile::release() const {
    if (is_module())
        return release_at(module_info("vermagic"));
    if (!has_symtab()) {
        const Section *constants = find_section(".rodata");
        return constants ? find_release(content(*constants)) : "";
    }
    const std::optional<Symbol> banner = find_symbol("linux_banner");
    return banner ? release_in_banner(bytes_at(banner->value, banner_start_size).view) : "";
}

ElfFile::DebugLink ElfFile::debug_link() const {
    const Section *section = find_section(".gnu_debuglink");
    const std::string_view link = section ? content(*section) : "";
    if (link.size() < 4)
        return {};
    return {std::string(string_at(link, 0)), Fields(&link[link.size() - 4], target()).word()};
}

std::string_view ElfFile::module_info(std::string_view key) const {
    const Section *info = find_section(".modinfo");
    for (std::string_view rest = info ? content(*info) : ""; !rest.empty();) {
        std::string_view field = take_until(rest, '\0');
        if (take_until(field, '=') == key)
            return field;
    }
    return {};
}

} // namespace ksr
