// SPDX-License-Identifier: MIT
#include "probes/missing_function.hpp"

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/host.hpp"
#include "source/open_source.hpp"

#include <algorithm>

namespace ksr {

std::string MissingFunctions::why(const std::string &module, const std::string &name) {
    if (module.empty() || module == "vmlinux")
        if (const std::string entry = as_system_call(name); !entry.empty())
            return "the system call is named " + entry + " in this kernel";
    if (module == "vmlinux" || is_loaded(module))
        return "";
    if (const std::string owner = in_unloaded_module(module, name); !owner.empty())
        return "it is in a module that is not loaded; run: sudo modprobe " + owner;
    return why_no_module(module);
}

std::string MissingFunctions::why_no_module(const std::string &module) {
    if (module.empty() || module == "vmlinux" || is_loaded(module) ||
        !words::consists_of(module, words::is_in_module))
        return "";
    read_module_lists();
    return "no module '" + module + "' is loaded" +
           (files_.contains(module) ? "; run: sudo modprobe " + module : "");
}

std::string MissingFunctions::as_system_call(std::string_view name) const {
    const auto entries = {"__x64_sys_",   "__arm64_sys_", "__riscv_sys_",
                          "__s390x_sys_", "__ia32_sys_",  "sys_"};
    for (const auto &prefixes : {entries, {"__se_sys_", "__do_sys_", "SyS_", "ksys_"}})
        if (std::ranges::any_of(prefixes,
                                [&](const char *each) { return words::skip(name, each); }))
            break;
    for (const char *prefix : entries)
        if (const auto entry = symbols_.in_core(prefix + std::string(name));
            entry && is_text_type(entry->type))
            return std::string(entry->name);
    return "";
}

bool MissingFunctions::is_loaded(std::string_view module) const {
    return !module.empty() && std::ranges::any_of(symbols_.map().images, [&](const Image &image) {
        return image.module.name == module;
    });
}

// Opening every installed module would take minutes. So it tries the one that was named, the one
// that exports the name, and those that the name starts with, as xfs_read_agf does with xfs.
std::string MissingFunctions::in_unloaded_module(const std::string &module,
                                                 const std::string &name) {
    read_module_lists();
    std::vector<std::string> candidates{module};
    if (module.empty()) {
        const std::string alias = "alias symbol:" + name + ' ';
        if (const size_t at = exports_.find(alias); at != std::string::npos) {
            std::string_view rest = std::string_view(exports_).substr(at + alias.size());
            candidates.emplace_back(take_until(rest, '\n'));
        }
        const std::string bare = name.substr(std::min(name.find_first_not_of('_'), name.size()));
        for (size_t end = bare.size(); end != 0 && end != std::string::npos;
             end = bare.rfind('_', end - 1))
            candidates.push_back(bare.substr(0, end));
    }
    for (const std::string &candidate : candidates)
        if (files_.contains(candidate) && !is_loaded(candidate) &&
            file_has_function(candidate, name))
            return candidate;
    return "";
}

void MissingFunctions::read_module_lists() {
    if (!folder_.empty())
        return;
    folder_ = "/lib/modules/" + kernel_release() + '/';
    exports_ = try_read_file(folder_ + "modules.symbols").value_or("");
    const std::string dependencies = try_read_file(folder_ + "modules.dep").value_or("");
    for (std::string_view rest = dependencies; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        const std::string_view path = take_until(line, ':');
        std::string module(stem_of(path.substr(path.rfind('/') + 1)));
        std::ranges::replace(module, '-', '_');
        files_.emplace(std::move(module), path);
    }
}

bool MissingFunctions::file_has_function(const std::string &module, std::string_view name) {
    const auto [opened, is_new] = opened_.try_emplace(module);
    try {
        if (is_new)
            opened->second = open_source({KSYMRES_BACKEND_VMLINUX, folder_ + files_.at(module)})
                                 ->map(Scope::everything());
    } catch (const Error &) {
        return false;
    }
    for (const Image &image : opened->second.images)
        for (const uint32_t index : image.symbols.starting_with(name))
            if (stem_of(image.symbols.name(index)) == stem_of(name) &&
                is_text_type(image.symbols.type(index)))
                return true;
    return false;
}

} // namespace ksr
