// SPDX-License-Identifier: MIT
#include "live/procfs/kallsyms_copy.hpp"

#include "live/procfs/kallsyms_file.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace ksr {
namespace {

constexpr size_t most_readings = 10;

using Group = Listing::Group;

// The modules at one moment. A module's size shrinks as it drops its init symbols.
class ModuleList {
public:
    ModuleList() {
        for (ListedModule &module : read_proc_modules())
            entries_[module.name] = {module, module_instance(module.name)};
    }

    bool operator==(const ModuleList &) const = default;

    bool has(std::string_view name) const { return entries_.contains(name); }

    bool is_unchanged_since(const ModuleList &earlier, std::string_view name) const {
        return has(name) ? earlier.has(name) &&
                               entries_.find(name)->second == earlier.entries_.find(name)->second
                         : !earlier.has(name);
    }

    // One that is shown as live may still have its init symbols.
    std::vector<ListedModule> with_settled_as_live() const {
        std::vector<ListedModule> modules;
        for (const auto &[name, entry] : entries_)
            modules.emplace_back(entry.module).live &=
                module_has_settled(name) || entry.instance == 0;
        return modules;
    }

private:
    struct Entry {
        ListedModule module;
        uint64_t instance = 0;
        bool operator==(const Entry &) const = default;
    };
    std::map<std::string, Entry, std::less<>> entries_;
};

bool repeats_a_row(std::vector<Row> rows) {
    // Lock classes take no room without lockdep, so two of one name may share an address. riscv's
    // labels do too, but they are most of its rows, so a second reading must settle those.
    std::erase_if(rows, [](const Row &row) { return row.name.find("__key") != row.name.npos; });
    std::ranges::sort(rows, {}, [](const Row &row) { return std::pair(row.address, row.name); });
    return std::ranges::adjacent_find(rows) != rows.end();
}

// A module that came and went between two polls leaves its own lines, or repeats others'.
bool has_transient_module(const Listing &listing, const ModuleList &loaded) {
    return std::ranges::any_of(listing.modules, [&](const Group &group) {
        return !is_label_name(group.module) &&
               (!loaded.has(group.module) || group.scattered || repeats_a_row(group.rows));
    });
}

// Readings of which any may be torn.
class Readings {
public:
    const Listing &add(std::string text) {
        const Listing &listing = listings_.emplace_back(
            parse_listing(texts_.emplace_back(std::move(text)), KallsymsFile::path));
        for (const Group &group : listing.modules) {
            if (is_label_name(group.module))
                continue;
            std::vector<const Group *> &earlier = versions_[group.module];
            if (!group.scattered &&
                std::ranges::any_of(earlier, [&](const Group *other) { return *other == group; }))
                agreed_[group.module] = &group;
            earlier.push_back(&group);
        }
        return listing;
    }

    size_t count() const { return listings_.size(); }
    bool has_listed(std::string_view module) const { return versions_.contains(module); }
    bool agree_on(std::string_view module) const { return agreed_.contains(module); }

    // The latest, in its order, with the modules that are agreed on in place of its own.
    Listing agreed() const {
        Listing listing = listings_.back();
        auto unplaced = agreed_;
        std::erase_if(listing.modules, [&](const Group &group) {
            return !is_label_name(group.module) && !agree_on(group.module);
        });
        for (Group &group : listing.modules)
            if (const auto entry = unplaced.extract(group.module))
                group = *entry.mapped();
        for (const auto &[module, group] : unplaced)
            listing.modules.insert(listing.modules.begin(), *group);
        return listing;
    }

private:
    std::deque<std::string> texts_;
    std::deque<Listing> listings_;
    std::map<std::string_view, std::vector<const Group *>> versions_;
    std::map<std::string_view, const Group *> agreed_;
};

} // namespace

KallsymsCopy copy_kallsyms(const std::function<std::string()> &read_text) {
    const ModuleList first;
    std::vector<ListedModule> first_modules = first.with_settled_as_live();
    std::vector<ListedModule> modules = first_modules;
    Readings readings;
    for (ModuleList before = first;; modules = before.with_settled_as_live()) {
        const Listing &listing = readings.add(read_text());
        ModuleList after;
        if (after == before && !has_transient_module(listing, after))
            return {to_map(listing, 0), std::move(modules)};

        std::set<std::string_view> unconfirmed;
        for (const ListedModule &module : first_modules)
            unconfirmed.insert(module.name);
        for (const Group &group : listing.modules)
            unconfirmed.insert(group.module);
        std::erase_if(unconfirmed, [&](std::string_view name) {
            return is_label_name(name) || readings.agree_on(name) ||
                   !after.is_unchanged_since(first, name);
        });
        if (readings.count() == most_readings || (readings.count() > 1 && unconfirmed.empty())) {
            // One that no reading lists has no symbols.
            const bool complete = std::ranges::none_of(
                unconfirmed, [&](std::string_view name) { return readings.has_listed(name); });
            for (ListedModule &module : first_modules)
                module.live &= after.is_unchanged_since(first, module.name);
            return {to_map(readings.agreed(), 0), std::move(first_modules), complete};
        }
        before = std::move(after);
    }
}

} // namespace ksr
