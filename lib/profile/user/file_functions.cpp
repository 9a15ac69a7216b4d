// SPDX-License-Identifier: MIT
#include "profile/user/file_functions.hpp"

#include "base/decompress.hpp"
#include "base/path.hpp"
#include "oops/boot/boot.hpp"
#include "print/demangle.hpp"
#include "profile/user/build_id_paths.hpp"

#include <algorithm>
#include <tuple>

namespace ksr {
namespace {

// The places in which gdb and perf look.
std::unique_ptr<UserElf> find_debug_file(const UserElf *file, const FileFunctions::Search &search) {
    if (search.build_id.empty())
        return nullptr;
    std::vector<std::string> folders = search.debug_folders, paths;
    folders.emplace_back("/usr/lib/debug");
    for (const std::string &folder : folders)
        paths.push_back(build_id_path(folder, search.build_id) + ".debug");
    paths.push_back(perf_cache_of(search.build_id) + "/debug");
    std::string_view link = file ? file->content_of(".gnu_debuglink") : "";
    if (link = link.substr(0, link.find('\0')); !link.empty()) {
        const std::string beside = folder_of(search.path);
        folders.insert(folders.end(), {beside, beside + ".debug", "/usr/lib/debug" + beside});
        for (const std::string &folder : folders)
            paths.push_back(folder + "/" + std::string(link));
    }
    for (const std::string &path : paths)
        if (std::unique_ptr<UserElf> found = UserElf::open(path);
            found && found->has_symtab() &&
            compare_build_ids(found->build_id(), search.build_id) == BuildMatch::same)
            return found;
    return nullptr;
}

// Fedora keeps the symbols that .dynsym lacks in a compressed file within the program.
std::unique_ptr<UserElf> embedded_debug_file(const UserElf &file) try {
    constexpr size_t limit = 1 << 28;
    const std::string packed(file.content_of(".gnu_debugdata"));
    return packed.empty() ? nullptr : UserElf::from(decompress(packed, limit, ".gnu_debugdata"));
} catch (const Error &) {
    return nullptr;
}

std::string demangled(const char *name) {
    // Rust's older names are valid C++ names too.
    if (std::optional<std::string> path = demangle_rust(name))
        return std::move(*path);
    return demangle_cpp(name).value_or(name);
}

} // namespace

FileFunctions::FileFunctions(const UserElf *file, const Search &search) {
    if (file) {
        for (const UserElf::Section &section : file->sections())
            if (section.is_code())
                code_.push_back({{section.sh_offset, section.sh_size}, section.sh_addr});
        for (const UserElf::Symbol &stub : file->plt_entries())
            entries_.push_back(
                {{stub.start, stub.size}, strings_.copy(stub.name), stub.binding, true});
    }

    if (const std::unique_ptr<UserElf> debug_file = find_debug_file(file, search)) {
        if (!file)
            place_by_size(*debug_file, search.mapped);
        add_symtab(*debug_file);
        debug_path_ = debug_file->path();
    } else if (file && file->has_symtab()) {
        add_symtab(*file);
    } else if (const std::unique_ptr<UserElf> embedded =
                   file ? embedded_debug_file(*file) : nullptr) {
        add(embedded->functions(SHT_SYMTAB), false);
    }
    if (file)
        add(file->functions(SHT_DYNSYM), false);

    std::ranges::stable_sort(entries_, {}, [](const Entry &entry) {
        return std::pair(entry.range.start, ~entry.range.size);
    });
    for (size_t i = 0; i < entries_.size(); ++i)
        innermost_.add(entries_[i].range, 0, i);
    innermost_.finish();
}

// A debug file does not say where the code was in the real file. A mapping that has just as many
// pages as the code must be all of it.
void FileFunctions::place_by_size(const UserElf &debug_file, Range mapped) {
    uint64_t start = UINT64_MAX, end = 0;
    for (const UserElf::Section &section : debug_file.sections()) {
        if (section.is_code()) {
            start = std::min(start, page_of(section.sh_addr).start);
            end = std::max(end, page_of(section.sh_addr + section.sh_size - 1).end());
        }
    }
    if (mapped.start != 0 && Range::between(start, end).size == mapped.size)
        code_.push_back({mapped, start});
}

void FileFunctions::add_symtab(const UserElf &file) {
    has_symtab_ = true;
    add(file.functions(SHT_SYMTAB), true);
}

// Assembly often gives a function no size. It reaches the next symbol only if no function can be
// missing from the table, and counts only outside those that have a size.
void FileFunctions::add(std::vector<UserElf::Symbol> symbols, bool is_complete) {
    std::ranges::stable_sort(symbols, {}, [](const UserElf::Symbol &symbol) {
        return std::pair(symbol.start, symbol.size == 0);
    });
    uint64_t covered = 0;
    for (const UserElf::Symbol &symbol : symbols) {
        Range range{symbol.start, symbol.size};
        covered = std::max(covered, range.size != 0 ? range.end() : 0);
        if (range.size == 0 && is_complete && range.start >= covered) {
            const auto next =
                std::ranges::upper_bound(symbols, range.start, {}, &UserElf::Symbol::start);
            range = Range::between(
                range.start,
                std::min(symbol.section_end, next == symbols.end() ? UINT64_MAX : next->start));
        }
        if (range.size != 0)
            entries_.push_back({range, strings_.copy(symbol.name), symbol.binding, false});
    }
}

// Among aliases, perf's choice: not weak, then global, then the fewest underscores, then the
// longest.
std::string FileFunctions::best_name(uint32_t index) const {
    std::string best;
    std::tuple<bool, bool, size_t, size_t> best_rank;
    for (size_t i = index + 1;
         i-- != 0 && entries_[i].range.start == entries_[index].range.start;) {
        const Entry &entry = entries_[i];
        std::string name = demangled(entry.name) + (entry.is_plt ? "@plt" : "");
        const std::tuple rank(entry.binding != STB_WEAK, entry.binding == STB_GLOBAL,
                              ~name.find_first_not_of('_'), name.size());
        if (rank >= best_rank) {
            best = std::move(name);
            best_rank = rank;
        }
    }
    return best;
}

std::string_view FileFunctions::at(uint64_t offset) {
    const auto code = std::ranges::find_if(
        code_, [&](const Code &each) { return each.in_file.contains(offset); });
    const uint32_t index = code == code_.end()
                               ? RangeHistory::nothing
                               : innermost_.at(offset - code->in_file.start + code->address);
    if (index == RangeHistory::nothing)
        return {};
    const auto [known, is_new] = names_.try_emplace(index);
    if (is_new)
        known->second = best_name(index);
    return known->second;
}

} // namespace ksr
