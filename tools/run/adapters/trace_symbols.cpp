// SPDX-License-Identifier: MIT
//
// A trace holds no boot ID, but it does hold that boot's kallsyms text. If the core symbols there
// are the running kernel's, line for line, the running kernel can name them. Modules and BPF
// programs may have gone since, so their names always come from the text.
#include "run/adapters/entry_points.hpp"
#include "run/adapters/kallsyms_lines.hpp"
#include "run/adapters/service.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>

namespace preload {
namespace {

constexpr const char *core_symbols = "vmlinux:*";

// The formats of events use these by name, as in `_stext + REC->caller_offs`.
constexpr const char *names_in_formats[] = {"vmlinux:_stext",           "vmlinux:_text",
                                            "vmlinux:jiffies",          "vmlinux:vmemmap_base",
                                            "vmlinux:page_offset_base", "vmlinux:memstart_addr"};

// libtraceevent lists aliases in the order that it got them, so all names of an address go
// together.
std::string core_lines(bool named_in_formats) {
    std::set<uint64_t> named;
    for (const char *name : names_in_formats)
        lasting_resolver().lookup(name,
                                  [&](const ksymres_entry &entry) { named.insert(entry.address); });

    KallsymsLines lines;
    lasting_resolver().lookup(core_symbols, [&](const ksymres_entry &entry) {
        if (named.contains(entry.address) == named_in_formats)
            lines.add(entry);
    });
    return std::string(lines.text());
}

// Returns the lines that follow the core's.
std::string_view skip_running_core(std::string_view text) {
    const auto require = [](bool same) {
        if (!same)
            throw std::runtime_error("the trace is from another boot");
    };
    const ksymrespp::Resolver &resolver = lasting_resolver();
    KallsymsLines line;
    // This settles most foreign traces before the index is opened.
    line.add({resolver.kernel().text_start, "_stext", nullptr, 'T'});
    require(text.find(line.text()) != std::string_view::npos);

    resolver.lookup(core_symbols, [&](const ksymres_entry &entry) {
        line.clear();
        line.add(entry);
        require(text.starts_with(line.text()));
        text.remove_prefix(line.text().size());
    });
    require(text.empty() || text.substr(0, text.find('\n')).ends_with(']'));
    return text;
}

// The lines of a trace that have a [module].
class ModuleSymbols {
public:
    struct Symbol {
        uint64_t address;
        const char *name;
        const char *module;
    };

    explicit ModuleSymbols(std::string_view text) : text_(text) {}
    const std::string &text() const { return text_; }

    // The text has no sizes, so a symbol ends at the next, as libtraceevent has it.
    const Symbol *find(uint64_t address) {
        if (words_.empty())
            parse();
        const auto above = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
        if (above == symbols_.begin() || (above == symbols_.end() && above[-1].address != address))
            return nullptr;
        return &*std::ranges::lower_bound(symbols_, above[-1].address, {}, &Symbol::address);
    }

private:
    void parse() {
        words_ = text_;
        char *lines = nullptr;
        for (char *line = strtok_r(words_.data(), "\n", &lines); line;
             line = strtok_r(nullptr, "\n", &lines)) {
            char *rest = nullptr;
            const uint64_t address = std::strtoull(line, &rest, 16);
            const char *type = strtok_r(rest, " ", &rest);
            const char *name = type ? strtok_r(nullptr, "\t", &rest) : nullptr;
            if (name && *name != '$' && *type != 'a' && *type != 'A')
                symbols_.push_back({address, name, strtok_r(nullptr, "[]", &rest)});
        }
        std::ranges::stable_sort(symbols_, {}, &Symbol::address);
    }

    std::string text_;
    std::string words_; // the text, cut into the strings that the symbols point to
    std::vector<Symbol> symbols_;
};

std::map<tep_handle *, ModuleSymbols> &traces() {
    static auto *const adopted = new std::map<tep_handle *, ModuleSymbols>;
    return *adopted;
}

} // namespace

const char *adopt_trace(tep_handle *trace, const char *kallsyms) {
    // A second text adds to the first, which only libtraceevent can do.
    if (traces().contains(trace))
        return nullptr;
    return serve<const char *>(trace_tables, nullptr, [&] {
        const std::string_view loaded_code = skip_running_core(kallsyms);
        static const std::string *const own_lines = new std::string(core_lines(true));
        traces().emplace(trace, loaded_code);
        return own_lines->c_str();
    });
}

const char *trace_function(tep_handle *trace, uint64_t *address, const char **module) {
    return serve<const char *>(trace_addresses, nullptr, [&]() -> const char * {
        if (const ksymres_symbol core = lasting_resolver().resolve(*address);
            core.status == KSYMRES_STATUS_CORE) {
            *address -= core.offset;
            return core.name;
        }
        const ModuleSymbols::Symbol *symbol = traces().at(trace).find(*address);
        if (!symbol)
            return nullptr;
        *address = symbol->address;
        *module = symbol->module;
        return symbol->name;
    });
}

char *trace_text(tep_handle *trace) {
    const auto adopted = traces().find(trace);
    if (adopted == traces().end())
        return nullptr;
    try {
        return strdup((core_lines(false) + adopted->second.text()).c_str());
    } catch (const std::exception &) {
        return nullptr;
    }
}

void forget_trace(tep_handle *trace) {
    traces().erase(trace);
}

} // namespace preload
