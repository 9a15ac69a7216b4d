// SPDX-License-Identifier: MIT
#include "live/kmod/module_table_cache.hpp"

#include "live/suffix_rule.hpp"

namespace ksr {
namespace {

// Copying a table costs about this many scans.
constexpr size_t lookups_before_copy = 32;

} // namespace

void ModuleTableCache::clear_if_changed(uint64_t generation) {
    if (std::exchange(generation_, generation) == generation)
        return;
    tables_by_text_.clear();
    lookups_.clear();
}

void ModuleTableCache::count(std::span<const Answer> answers) {
    for (const Answer &answer : answers)
        if (answer.status == KSYMRES_STATUS_MODULE &&
            ++lookups_[std::string(answer.module)] == lookups_before_copy)
            worth_copying_.emplace_back(answer.module);
}

std::vector<std::string> ModuleTableCache::take_worth_copying() {
    return std::exchange(worth_copying_, {});
}

void ModuleTableCache::add(const Image &image) {
    if (const Region *text = image.module.complete ? image.module.text() : nullptr)
        tables_by_text_.insert_or_assign(text->range.start, image);
}

const Image *ModuleTableCache::table_of(const Module &module) const {
    const Region *text = module.complete ? module.text() : nullptr;
    const auto known = text ? tables_by_text_.find(text->range.start) : tables_by_text_.end();
    return known != tables_by_text_.end() && known->second.module.name == module.name
               ? &known->second
               : nullptr;
}

std::optional<Answer> ModuleTableCache::find(uint64_t address) const {
    auto above = tables_by_text_.upper_bound(address);
    if (above == tables_by_text_.begin())
        return std::nullopt;
    const Image &image = (--above)->second;
    const Range text = image.module.text()->range;
    if (!text.contains(address))
        return std::nullopt;
    Answer answer = image.find(address, text);
    if (may_lose_suffix(answer.name))
        return std::nullopt;
    answer.lifetime = Lifetime::modules;
    answer.generation = generation_;
    return answer;
}

} // namespace ksr
