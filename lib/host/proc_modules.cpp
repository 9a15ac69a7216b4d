// SPDX-License-Identifier: MIT
#include "host/proc_modules.hpp"

#include "base/file.hpp"
#include "base/folder.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <sys/stat.h>
#include <utility>

namespace ksr {
namespace {

uint64_t parse_address_line(std::string_view text) {
    return parse_hex(text.substr(0, text.find('\n'))).value_or(0);
}

// Only root may read these.
std::vector<Section> read_sections(const std::string &module) {
    std::vector<Section> sections;
    const std::string folder = "/sys/module/" + module + "/sections/";
    for (const FolderEntry &entry : list_folder(folder)) {
        const auto address = try_read_file(folder + entry.name);
        if (!address)
            return {};
        sections.push_back({entry.name, parse_address_line(*address)});
    }
    return sections;
}

// sysfs goes on listing these after the memory is freed; the per-CPU one is no address at all.
bool is_outside_regions(const Section &section) {
    const std::string &name = section.name;
    return name.starts_with(".init") || name == ".symtab" || name == ".strtab" ||
           name == ".data..percpu";
}

// sysfs has no section flags, so only sections with well-known names can be placed.
ksymres_region region_by_name(std::string_view name) {
    if (name.starts_with(".text") || name.ends_with(".text") || name.starts_with(".altinstr_"))
        return KSYMRES_REGION_TEXT;
    if (name.starts_with(".rodata") || name.starts_with(".note") || name.starts_with(".orc_") ||
        name == "__ksymtab_strings")
        return KSYMRES_REGION_RODATA;
    // These hold pointers, so they are writable where modules are position-independent, as on s390.
    if (name.starts_with("__ksymtab") || name == "__param") {
        const Architecture architecture = running_target().architecture;
        return architecture == Architecture::x86 || architecture == Architecture::arm
                   ? KSYMRES_REGION_RODATA
                   : KSYMRES_REGION_NONE;
    }
    if (name == ".data..ro_after_init" || name == "__jump_table")
        return KSYMRES_REGION_RO_AFTER_INIT;
    if (name.starts_with(".data") || name.starts_with(".bss") || name.ends_with(".data") ||
        name == ".gnu.linkonce.this_module")
        return KSYMRES_REGION_DATA;
    return KSYMRES_REGION_NONE;
}

std::vector<ListedModule> list_once() {
    std::vector<ListedModule> modules;
    const std::string content = try_read_file("/proc/modules").value_or("");
    for (std::string_view rest = content; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        ListedModule &module = modules.emplace_back();
        module.name = take_until(line, ' ');
        module.size = parse_number(take_until(line, ' ')).value_or(0);
        take_until(line, ' '); // references
        take_until(line, ' '); // users
        module.live = take_until(line, ' ') == "Live";
        module.base = parse_address_line(take_until(line, ' '));
    }
    return modules;
}

} // namespace

// The kernel finds each page of the file by counting, so a change in between skips or repeats
// lines.
std::vector<ListedModule> read_proc_modules() {
    std::vector<ListedModule> modules = list_once();
    while (!modules.empty()) {
        const std::vector<ListedModule> earlier = std::exchange(modules, list_once());
        if (std::ranges::equal(earlier, modules, {}, &ListedModule::name, &ListedModule::name))
            break;
    }
    return modules;
}

uint64_t module_instance(const std::string &name) {
    struct stat status {};
    return stat(("/sys/module/" + name).c_str(), &status) == 0 ? status.st_ino : 0;
}

bool module_is_gone(const std::string &name, uint64_t instance) {
    return try_read_file("/sys/module/" + name + "/initstate") == "going\n" ||
           module_instance(name) != instance;
}

bool module_has_settled(const std::string &name) {
    return try_read_file("/sys/module/" + name + "/initstate") == "live\n" &&
           try_read_file("/sys/module/" + name + "/initsize") == "0\n";
}

Module describe_module(const ListedModule &listed, bool contiguous) {
    return infer_regions(listed, read_sections(listed.name), contiguous);
}

Module infer_regions(const ListedModule &listed, std::vector<Section> sections, bool contiguous) {
    Module module{.name = listed.name};
    if (listed.base == 0)
        return module;
    module.regions.push_back({KSYMRES_REGION_TEXT, {listed.base, 0}});
    std::erase_if(sections, is_outside_regions);
    if (!listed.live || sections.empty())
        return module;

    // A region starts on a page boundary, with a section, after the last known one of another.
    std::ranges::sort(sections, {}, &Section::address);
    uint64_t boundary = 0;
    module.complete = true;
    for (const Section &section : sections) {
        if (boundary == 0 && section.address % page_size == 0)
            boundary = section.address;
        const ksymres_region kind = region_by_name(section.name);
        if (kind == KSYMRES_REGION_NONE)
            continue;
        if (std::ranges::find(module.regions, kind, &Region::kind) == module.regions.end()) {
            if (boundary != 0)
                module.regions.push_back({kind, {boundary, 0}});
            else
                module.complete = false;
        }
        boundary = 0;
    }

    const Range whole{listed.base, listed.size};
    if (contiguous && module.complete && whole.contains(sections.front().address) &&
        whole.contains(sections.back().address)) {
        uint64_t end = whole.end();
        for (auto region = module.regions.rbegin(); region != module.regions.rend(); ++region) {
            region->range.size = end - region->range.start;
            end = region->range.start;
        }
    }
    std::ranges::sort(module.regions, {}, &Region::kind);
    return module;
}

} // namespace ksr
