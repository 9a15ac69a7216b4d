// SPDX-License-Identifier: MIT
#pragma once

#include "profile/profile.hpp"

#include <functional>

namespace ksr {

// A profile's calls as one writer shows them. Calls with the same text become one label.
class Labels {
public:
    struct Label {
        std::string text;
        // Those of the first call with this text.
        const Function *function;
        bool is_inlined;
    };
    using TextOf = std::function<std::string(const Function &function, bool is_inlined)>;

    Labels(const Profile &profile, const TextOf &text_of);

    // In the order of their texts.
    const std::vector<Label> &all() const { return labels_; }
    // Replaces `labels` with those of a stack of locations, outermost first.
    void expand(Frames locations, std::vector<uint32_t> &labels) const;
    // The profile's stacks so expanded, merged and sorted. Frames that are known only by their
    // file can make runs of a hundred alike.
    enum class Runs { kept, joined };
    StackCounts sorted_stacks(Runs runs = Runs::kept) const;

private:
    const Profile &profile_;
    std::vector<Label> labels_;
    std::vector<uint32_t> expansions_; // of each location in turn
    std::vector<uint32_t> starts_;     // of each location's, and of what would come next
};

} // namespace ksr
