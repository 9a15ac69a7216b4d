// SPDX-License-Identifier: MIT
#include "oops/text/known_modules.hpp"

#include "base/words.hpp"
#include "oops/text/frame_syntax.hpp"

namespace ksr {

using namespace words;

void KnownModules::read_line(string_view message) {
    if (const size_t list = message.find("Modules linked in:"); list != npos) {
        in_list_ = true;
        message.remove_prefix(message.find(':', list) + 1);
    }
    if (in_list_)
        read_list(message);
}

void KnownModules::read_list(string_view message) {
    while (!(message = trim_front(message)).empty()) {
        const string_view name = take(message, is_in_module);
        const string_view taints = take(message, [](char c) { return !is_blank(c); });
        if (name.empty() || (!taints.empty() && taints[0] != '(')) {
            in_list_ = false;
            return;
        }
        if (modules_.size() < most_modules)
            modules_[std::string(name)] |= contains(taints, "O");
    }
}

void KnownModules::complete(TextFrame &frame, string_view after) {
    in_list_ = false;
    if (after = trim(after); frame.module.empty() && frame.has_offset && skip(after, "[")) {
        const string_view start = take(after, is_in_module);
        const bool is_whole = skip(after, " ");
        take(after, is_hex);
        if (!after.empty() && !is_cut_mark(after))
            return;
        auto known = modules_.lower_bound(start);
        const auto fits = [&](auto each) {
            return each != modules_.end() && each->first.starts_with(start);
        };
        if (is_whole)
            frame.module = start;
        else if (frame.size != 0 && fits(known) && !fits(std::next(known)))
            frame.module = known->first;
        else
            frame.defect = FrameDefect::cut;
    } else if (frame.size == 0 && after.starts_with('(') && !contains(after, ")")) {
        frame.defect = FrameDefect::cut;
    }
    if (!frame.module.empty() && modules_.size() < most_modules && !modules_.contains(frame.module))
        modules_.emplace(frame.module, frame.is_out_of_tree);
}

} // namespace ksr
