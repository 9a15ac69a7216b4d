// SPDX-License-Identifier: MIT
//
// perf gives an address to the nearest symbol below it, chooses among aliases by their types and
// names, and ends a symbol where the next begins. So each hit needs every symbol at the address
// below it and at the address above.
#include "profile/perf/sparse_kallsyms.hpp"

#include "base/failure.hpp"
#include "base/hex.hpp"
#include "print/symbol_writer.hpp"
#include "profile/perf/same_boot.hpp"

#include <algorithm>

namespace ksr {
namespace {

class Table {
public:
    explicit Table(const Symbolizer &symbols) {
        // Pages that are never touched cost nothing, and growing would copy megabytes.
        lines_.reserve(1 << 19);
        names_.reserve(1 << 24);
        symbols.lookup(nullptr, [&](const ksymres_entry &entry) {
            if (const std::string_view module = entry.module ? entry.module : "";
                modules_.empty() || modules_.back() != module)
                modules_.emplace_back(module);
            lines_.push_back({entry.address, static_cast<uint32_t>(names_.size()),
                              static_cast<uint32_t>(modules_.size() - 1), entry.type});
            names_.append(entry.name, std::strlen(entry.name) + 1);
        });
        // The core's symbols are in order already.
        const auto unsorted = std::ranges::is_sorted_until(lines_, {}, &Line::address);
        std::ranges::sort(unsorted, lines_.end(), {}, &Line::address);
        std::ranges::inplace_merge(lines_, unsorted, {}, &Line::address);
    }

    bool has_module(const std::string &name) const {
        return std::ranges::find(modules_, name) != modules_.end();
    }

    // Returns the address of the core symbol, or zero.
    uint64_t keep_named(const std::string &name) {
        const auto line = std::ranges::find_if(lines_, [&](const Line &each) {
            return std::strcmp(&names_[each.name], name.c_str()) == 0 &&
                   modules_[each.module].empty();
        });
        if (line == lines_.end())
            return 0;
        keep_around(line->address);
        return line->address;
    }

    void keep_around(uint64_t address) {
        const size_t above =
            std::ranges::upper_bound(lines_, address, {}, &Line::address) - lines_.begin();
        if (above == last_above_)
            return;
        last_above_ = above;
        keep_from(above - 1, -1);
        keep_from(above, 1);
    }

    // perf takes the bounds of the kernel and of each module from their outermost symbols.
    void keep_bounds() {
        for (size_t i = 0; i < lines_.size(); ++i) {
            if (i == 0 || lines_[i - 1].module != lines_[i].module)
                keep_from(i, 1);
            if (i + 1 == lines_.size() || lines_[i + 1].module != lines_[i].module)
                keep_from(i, -1);
        }
    }

    // In the order of /proc/kallsyms, on which the choice among aliases depends.
    void put_kept(Output &output) {
        std::erase_if(lines_, [](const Line &line) { return !line.kept; });
        std::ranges::sort(lines_, {}, &Line::name);
        for (const Line &line : lines_) {
            const std::string &module = modules_[line.module];
            put_entry_line(output, {line.address, &names_[line.name],
                                    module.empty() ? nullptr : module.c_str(), line.type});
        }
    }

private:
    struct Line {
        uint64_t address;
        uint32_t name; // a position in names_
        uint32_t module;
        char type;
        bool kept = false;
    };

    bool perf_reads(const Line &line) const {
        return std::strchr("tTwWdDbB", line.type) && names_[line.name] != '$';
    }

    // Newer versions of perf skip these too.
    bool is_label(const Line &line) const {
        const std::string_view name = &names_[line.name];
        return name.starts_with(".L") || name.starts_with("L0") || name.starts_with(".klp.sym.");
    }

    // Keeps the nearest symbol in one direction, the nearest that some version of perf reads, and
    // the nearest that all do. An index that wraps below zero ends the search like one past the
    // end.
    void keep_from(size_t index, int direction) {
        keep_with_aliases(index);
        while (index < lines_.size() && !perf_reads(lines_[index]))
            index += direction;
        keep_with_aliases(index);
        while (index < lines_.size() && (!perf_reads(lines_[index]) || is_label(lines_[index])))
            index += direction;
        keep_with_aliases(index);
    }

    void keep_with_aliases(size_t index) {
        if (index >= lines_.size() || lines_[index].kept)
            return;
        const uint64_t address = lines_[index].address;
        for (auto alias = std::ranges::lower_bound(lines_, address, {}, &Line::address);
             alias != lines_.end() && alias->address == address; ++alias)
            alias->kept = true;
    }

    std::vector<Line> lines_;
    std::string names_;
    std::vector<std::string> modules_;
    size_t last_above_ = SIZE_MAX;
};

// Only the modules that were hit matter.
void check_modules(const Recording &recording, std::span<const uint64_t> addresses,
                   const Symbolizer &symbols, const Table &table) {
    std::map<std::string, uint64_t> starts;
    for (const LoadedCode &code : recording.code.all()) {
        const auto hit = std::ranges::lower_bound(addresses, code.range.start);
        if (code.kind != LoadedCode::Kind::module || hit == addresses.end() ||
            !code.range.contains(*hit))
            continue;
        if (!table.has_module(code.name))
            refuse_other_boot("the module " + code.name + " is no longer loaded");
        starts[code.name] = code.range.start;
    }
    // From kallsyms text, where a module starts is only a guess.
    if (starts.empty() || !symbols.kernel().boot_id)
        return;
    for (const Module &module : symbols.modules()) {
        const auto recorded = starts.find(module.name);
        if (recorded == starts.end())
            continue;
        require_same_build(recording, module.name, module.build_id.c_str());
        if (const Region *text = module.text(); text && text->range.start != recorded->second)
            refuse_other_boot("the module " + module.name + " was at " + hex(recorded->second) +
                              ", not " + hex(text->range.start));
    }
}

} // namespace

void put_sparse_kallsyms(Output &output, const Recording &recording,
                         std::span<const uint64_t> addresses, const Symbolizer &symbols) {
    if (!recording.knows_kernel() && !addresses.empty())
        throw Failure(exit_bad_input, "the recording does not say where the kernel was, so its "
                                      "boot cannot be told; record with sudo");
    require_same_kernel(recording, symbols.kernel());

    Table table(symbols);
    if (recording.knows_kernel())
        require_same_address(recording, table.keep_named(recording.reference_name));
    check_modules(recording, addresses, symbols, table);

    for (const char *marker : {"_stext", "_etext"})
        table.keep_named(marker);
    table.keep_bounds();
    for (const uint64_t address : addresses)
        table.keep_around(address);
    table.put_kept(output);
}

} // namespace ksr
