// SPDX-License-Identifier: MIT
#include "core/pattern.hpp"

#include <algorithm>
#include <fnmatch.h>

namespace ksr {
namespace {

constexpr const char *wildcards = "*?[\\";

bool matches(const std::string &glob, const char *text) {
    return glob == "*" || fnmatch(glob.c_str(), text, 0) == 0;
}

} // namespace

Pattern::Pattern(std::string_view text) {
    // A colon inside brackets belongs to a class such as [[:digit:]].
    if (const size_t colon = text.find(':');
        colon != std::string_view::npos && (colon == 0 || text[colon - 1] != '[')) {
        module_ = text.substr(0, colon);
        text.remove_prefix(colon + 1);
        // The kernel spells the module in dm-crypt.ko as dm_crypt.
        if (module_.find('[') == std::string::npos)
            std::ranges::replace(module_, '-', '_');
    }
    name_ = text;
    prefix_ = text.substr(0, text.find_first_of(wildcards));
}

bool Pattern::wants(const std::string &module) const {
    return matches(module_, module.empty() ? "vmlinux" : module.c_str());
}

Scope Pattern::scope() const {
    const auto may_start = [&](std::string_view start) {
        return prefix_.starts_with(start) || start.starts_with(prefix_);
    };
    Scope scope{.core = wants(""),
                .bpf = wants("bpf") && (may_start("bpf_") || may_start("__cfi_bpf_"))};
    scope.prefix = prefix_;
    if (module_ != "vmlinux")
        scope.module = [this](const std::string &module) { return wants(module); };
    return scope;
}

std::optional<std::string_view> Pattern::exact_name() const {
    return prefix_ == name_ ? std::optional<std::string_view>(name_) : std::nullopt;
}

int Pattern::visit_matches(const KernelMap &map, const NameIndex *index,
                           const std::function<int(const ksymres_entry &)> &visit) const {
    bool found = false;
    const auto search = [&](const std::string &prefix, const auto &accept) {
        const auto offer = [&](const Image &image, uint32_t i) {
            const SymbolTable &table = image.symbols;
            if (!accept(table.name(i)))
                return 0;
            found = true;
            return visit({table.address(i), table.name(i),
                          image.is_core() ? nullptr : image.module.name.c_str(), table.type(i)});
        };
        if (index && exact_name()) {
            for (const auto &[image, i] : index->find(name_))
                if (const int stop = wants(image->module.name) ? offer(*image, i) : 0)
                    return stop;
            return 0;
        }
        for (const Image &image : map.images)
            if (wants(image.module.name))
                for (const uint32_t i : image.symbols.starting_with(prefix))
                    if (const int stop = offer(image, i))
                        return stop;
        return 0;
    };

    if (!exact_name())
        return search(prefix_, [&](const char *name) { return matches(name_, name); });
    const int stop = search(name_, [&](const char *name) { return name == name_; });
    return found ? stop
                 : search(name_ + std::string(lto_suffix), [](const char *) { return true; });
}

} // namespace ksr
