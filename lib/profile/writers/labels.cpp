// SPDX-License-Identifier: MIT
#include "profile/writers/labels.hpp"

#include <algorithm>

namespace ksr {

Labels::Labels(const Profile &profile, const TextOf &text_of) : profile_(profile) {
    const auto key_of = [](const Call &call) { return 2 * call.function + call.is_inlined; };
    std::vector<bool> is_used(2 * profile.functions().size());
    for (const Location &location : profile.locations())
        for (const Call &call : location.calls)
            is_used[key_of(call)] = true;

    std::multimap<std::string, size_t> keys_by_text;
    for (size_t key = 0; key < is_used.size(); ++key)
        if (is_used[key])
            keys_by_text.emplace(text_of(profile.functions()[key / 2], key % 2 != 0), key);
    std::vector<uint32_t> label_by_key(is_used.size());
    for (const auto &[text, key] : keys_by_text) {
        if (labels_.empty() || labels_.back().text != text)
            labels_.push_back({text, &profile.functions()[key / 2], key % 2 != 0});
        label_by_key[key] = labels_.size() - 1;
    }

    for (const Location &location : profile.locations()) {
        starts_.push_back(expansions_.size());
        for (auto call = location.calls.rbegin(); call != location.calls.rend(); ++call)
            expansions_.push_back(label_by_key[key_of(*call)]);
    }
    starts_.push_back(expansions_.size());
}

void Labels::expand(Frames locations, std::vector<uint32_t> &labels) const {
    labels.clear();
    for (auto location = locations.rbegin(); location != locations.rend(); ++location)
        for (uint32_t at = starts_[*location]; at < starts_[*location + 1]; ++at)
            labels.push_back(expansions_[at]);
}

StackCounts Labels::sorted_stacks(Runs runs) const {
    const auto are_one_run = [&](uint32_t a, uint32_t b) {
        return a == b && labels_[a].function->is_nameless();
    };
    StackCounts merged;
    std::vector<uint32_t> labels;
    for (const StackCounts::Stack &stack : profile_.stacks.all()) {
        expand(stack.frames(), labels);
        if (runs == Runs::joined)
            labels.erase(std::unique(labels.begin(), labels.end(), are_one_run), labels.end());
        merged.add(labels, stack.count);
    }
    merged.sort();
    return merged;
}

} // namespace ksr
