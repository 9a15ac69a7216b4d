// SPDX-License-Identifier: MIT
#include "profile/perf/module_file.hpp"

#include "base/clock.hpp"
#include "base/decompress.hpp"
#include "profile/perf/same_boot.hpp"
#include "profile/user/build_id_paths.hpp"
#include "saved/elf/elf_file.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace ksr {
namespace {

bool is_older_than_boot(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 &&
           WallTime(duration_of(status.st_ctim)) < time_of_boot();
}

} // namespace

ModuleFile::ModuleFile(const Recording &recording, const LoadedCode &module, bool is_this_boot)
    : module_(module) {
    const auto recorded = recording.build_ids.find(module.name);
    is_confirmed_ = recorded != recording.build_ids.end() && recorded->second.size() >= 4;
    if (!is_confirmed_ && !(is_this_boot && is_older_than_boot(module.path)))
        return;
    if (read(recording, module.path) || !is_confirmed_)
        return;
    read(recording, perf_cache_of(recorded->second) + "/elf");
}

bool ModuleFile::read(const Recording &recording, const std::string &path) try {
    constexpr size_t limit = size_t{1} << 30;
    if (struct stat status{};
        stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    const ElfFile file(Bytes::from(decompress(read_file(path, limit), limit, path)), path);
    build_id_ = file.build_id();
    // Where the sections after the first went is the loader's choice.
    const auto text = std::ranges::find_if(file.sections(), [](const ElfFile::Section &section) {
        return section.sh_flags & SHF_EXECINSTR;
    });
    if ((is_confirmed_ &&
         compare_builds(recording, module_.name, build_id_.c_str()) != BuildMatch::same) ||
        text == file.sections().end() || text->name != ".text")
        return false;

    text_size_ = text->sh_size;
    for (const ElfFile::Symbol &symbol : file.symbols())
        if (symbol.section == text - file.sections().begin() && !symbol.name.starts_with(".L") &&
            !symbol.name.starts_with('$'))
            functions_.push_back({symbol.value, std::string(symbol.name)});
    // Of aliases, the kernel takes the first.
    std::ranges::stable_sort(functions_, {}, &Entry::start);
    const auto are_aliases = [](const Entry &a, const Entry &b) { return a.start == b.start; };
    functions_.erase(std::unique(functions_.begin(), functions_.end(), are_aliases),
                     functions_.end());
    return true;
} catch (const Error &) {
    return false;
}

Symbol ModuleFile::symbol_at(uint64_t address) const {
    const uint64_t offset = address - module_.range.start;
    const auto next = std::ranges::upper_bound(functions_, offset, {}, &Entry::start);
    if (next == functions_.begin() || offset >= text_size_)
        return {};
    const Entry &function = next[-1];
    return {.address = address,
            .offset = offset - function.start,
            .size = (next == functions_.end() ? text_size_ : next->start) - function.start,
            .name = function.name.c_str(),
            .module = module_.name.c_str(),
            .build_id = build_id_.c_str(),
            .image_offset = offset,
            .status = KSYMRES_STATUS_MODULE,
            .region = KSYMRES_REGION_TEXT};
}

} // namespace ksr
