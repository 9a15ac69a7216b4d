// SPDX-License-Identifier: MIT
#include "profile/user/user_elf.hpp"

#include "base/byte_order.hpp"
#include "base/words.hpp"
#include "core/build_id.hpp"

#include <algorithm>
#include <fcntl.h>
#include <map>
#include <sys/stat.h>

namespace ksr {

std::unique_ptr<UserElf> UserElf::open(const std::string &path) {
    // A recording names devices too, and opening one can have effects.
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return nullptr;
    auto file = std::make_unique<UserElf>();
    file->path_ = path;
    file->file_ = Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    Elf *elf = file->libelf_.elf_begin(file->file_.get(), ELF_C_READ, nullptr);
    return file->read_headers(elf) ? std::move(file) : nullptr;
}

std::unique_ptr<UserElf> UserElf::from(std::string content) {
    auto file = std::make_unique<UserElf>();
    file->content_ = std::move(content);
    Elf *elf = file->libelf_.elf_memory(file->content_.data(), file->content_.size());
    return file->read_headers(elf) ? std::move(file) : nullptr;
}

bool UserElf::read_headers(Elf *elf) {
    elf_.reset(elf);
    size_t names = 0;
    if (!libelf_.gelf_getehdr(elf, &header_) || libelf_.elf_getshdrstrndx(elf, &names) != 0)
        return false;
    sections_.emplace_back();
    for (Elf_Scn *handle = nullptr; (handle = libelf_.elf_nextscn(elf, handle));) {
        Section &section = sections_.emplace_back();
        if (!libelf_.gelf_getshdr(handle, &section))
            return false;
        section.name = string_at(names, section.sh_name);
        section.handle = handle;
    }
    return true;
}

std::string_view UserElf::string_at(size_t table, size_t offset) const {
    const char *text = libelf_.elf_strptr(elf_.get(), table, offset);
    return text ? text : "";
}

std::string_view UserElf::content_of(const Section &section) const {
    const Elf_Data *data = libelf_.elf_rawdata(section.handle, nullptr);
    if (!data || !data->d_buf)
        return {};
    return {static_cast<const char *>(data->d_buf), data->d_size};
}

std::string_view UserElf::content_of(std::string_view name) const {
    const auto section = std::ranges::find(sections_, name, &Section::name);
    return section == sections_.end() ? "" : content_of(*section);
}

bool UserElf::has_symtab() const {
    return std::ranges::count(sections_, SHT_SYMTAB, &Section::sh_type) != 0;
}

std::string UserElf::build_id() const {
    std::string id;
    for (const Section &section : sections_)
        if (id.empty() && section.sh_type == SHT_NOTE)
            id = find_build_id(content_of(section));
    return id;
}

std::vector<UserElf::Symbol> UserElf::functions(uint32_t table_type) const {
    std::vector<Symbol> functions;
    const auto table = std::ranges::find(sections_, table_type, &Section::sh_type);
    Elf_Data *data =
        table == sections_.end() ? nullptr : libelf_.elf_getdata(table->handle, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; libelf_.gelf_getsym(data, i, &symbol); ++i) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx >= sections_.size() || !sections_[symbol.st_shndx].is_code() ||
            (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
            continue;
        const Section &section = sections_[symbol.st_shndx];
        const std::string_view name = string_at(table->sh_link, symbol.st_name);
        // On 32-bit ARM, bit 0 marks a Thumb function.
        const uint64_t start = symbol.st_value & ~uint64_t{header_.e_machine == EM_ARM};
        if (!name.empty() && !(type == STT_NOTYPE && (name[0] == '$' || name.starts_with(".L"))))
            functions.push_back({start, symbol.st_size, name,
                                 static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info)),
                                 section.sh_addr + section.sh_size});
    }
    return functions;
}

// The order of the entries need not be that of the relocations, so each entry's jump is decoded.
std::vector<UserElf::Symbol> UserElf::plt_entries() const {
    const auto symbols = std::ranges::find(sections_, SHT_DYNSYM, &Section::sh_type);
    if (header_.e_machine != EM_X86_64 || symbols == sections_.end())
        return {};
    Elf_Data *symbol_data = libelf_.elf_getdata(symbols->handle, nullptr);
    std::map<uint64_t, std::string_view> targets; // by the address of their slot in the GOT
    for (const std::string_view name : {".rela.plt", ".rela.dyn"}) {
        const auto section = std::ranges::find(sections_, name, &Section::name);
        Elf_Data *data =
            section == sections_.end() ? nullptr : libelf_.elf_getdata(section->handle, nullptr);
        GElf_Rela relocation{};
        GElf_Sym symbol{};
        for (int i = 0; libelf_.gelf_getrela(data, i, &relocation); ++i)
            if (const auto type = GELF_R_TYPE(relocation.r_info);
                (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
                libelf_.gelf_getsym(symbol_data, GELF_R_SYM(relocation.r_info), &symbol))
                targets[relocation.r_offset] = string_at(symbols->sh_link, symbol.st_name);
    }

    std::vector<Symbol> entries;
    for (const std::string_view name : {".plt", ".plt.sec", ".plt.got"}) {
        const auto section = std::ranges::find(sections_, name, &Section::name);
        const std::string_view code = section == sections_.end() ? "" : content_of(*section);
        const size_t size = !code.empty() && section->sh_entsize == 8 ? 8 : 16;
        for (size_t at = 0; at + size <= code.size(); at += size) {
            // endbr64; bnd jmp *SLOT(%rip), of which the first two are optional.
            std::string_view rest = code.substr(at, size);
            words::skip(rest, "\xf3\x0f\x1e\xfa");
            words::skip(rest, "\xf2");
            if (!words::skip(rest, "\xff\x25") || rest.size() < sizeof(int32_t))
                continue;
            const uint64_t next = section->sh_addr + (rest.data() - code.data()) + sizeof(int32_t);
            const auto distance = load_in_order<uint32_t>(rest.data(), std::endian::little);
            if (const auto target = targets.find(next + static_cast<int32_t>(distance));
                target != targets.end())
                entries.push_back({section->sh_addr + at, size, target->second, STB_GLOBAL});
        }
    }
    return entries;
}

} // namespace ksr
