// SPDX-License-Identifier: MIT
#include "live/suffix_rule.hpp"

#include "host/host.hpp"

#include <algorithm>

namespace ksr {
namespace {

// How its first suffix starts. Empty if it has none.
std::string_view suffix_kind(std::string_view name) {
    // This runs for every symbol, and find_first_of() takes ten times as long.
    const size_t at = std::min(name.find('.', 1), name.find('$', 1));
    if (at == std::string_view::npos)
        return {};
    return name.substr(at).starts_with(".llvm.") ? ".llvm." : name[at] == '.' ? "." : "$";
}

} // namespace

bool may_lose_suffix(std::string_view name) {
    return !suffix_kind(name).empty() && kernel_is_built_by_clang();
}

SuffixRule::SuffixRule(const Image &core,
                       const std::function<std::string_view(uint64_t)> &kernel_name) {
    const SymbolTable &table = core.symbols;
    std::vector<std::string_view> tried{""};
    for (const Range extent : core.extents) {
        for (size_t i = table.first_above(extent.start);
             i < table.size() && extent.contains(table.address(i)); ++i) {
            const auto [address, name, type] = table.row(i);
            const std::string_view kind = suffix_kind(name);
            // Of several aliases, %pS prints only the first. Of a label, it may print nothing.
            if (std::ranges::count(tried, kind) != 0 || address == table.address(i - 1) ||
                name.starts_with('.'))
                continue;
            tried.push_back(kind);
            if (kernel_name(address) == name.substr(0, name.find(kind)))
                stripped_.push_back(kind);
        }
    }
}

std::string_view SuffixRule::apply(std::string_view name) const {
    for (const std::string_view kind : stripped_)
        name = name.substr(0, name.find(kind, 1));
    return name;
}

Image SuffixRule::apply(Image image) const {
    if (stripped_.empty())
        return image;
    std::vector<Row> rows(image.symbols.size());
    for (size_t i = 0; i < rows.size(); ++i) {
        rows[i] = image.symbols.row(i);
        rows[i].name = apply(rows[i].name);
    }
    image.symbols = SymbolTable::build(rows, image.symbols.base());
    return image;
}

} // namespace ksr
