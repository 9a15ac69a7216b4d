// SPDX-License-Identifier: MIT
//
// @name[comm,
//     inner+23
//     outer+7
// ]: 12
#include "base/number.hpp"
#include "base/words.hpp"
#include "profile/text/text_forms.hpp"

namespace ksr {
namespace {

using std::string_view;

// The name of the map whose entry starts in this line, or nothing.
string_view map_name(string_view text) {
    string_view rest = text;
    if (!words::skip(rest, "@"))
        return {};
    words::take(rest, words::is_word);
    return rest.starts_with('[') ? text.substr(0, text.size() - rest.size()) : string_view();
}

// bpftrace does not say whether a map counts or sums, but a script's author often does.
std::string unit_of_map(string_view name) {
    for (words::skip(name, "@"); !name.empty();) {
        const string_view word = take_until(name, '_');
        if (word == "bytes" || word == "samples")
            return std::string(word);
        for (const auto &[letter, prefix] :
             {std::pair('n', "nano"), {'u', "micro"}, {'m', "milli"}})
            for (const std::string ending : {"s", "sec", "secs"})
                if (word == letter + ending)
                    return prefix + std::string("seconds");
    }
    return "counts";
}

class Bpftrace final : public TextForm {
public:
    Bpftrace(std::set<std::string> maps_of_stacks, std::string chosen_map)
        : maps_of_stacks_(std::move(maps_of_stacks)), chosen_map_(std::move(chosen_map)) {}

    void read(const TextLine &line, StackBuilder &stack) override {
        string_view text = line.text;
        const string_view name = map_name(text);
        if (!name.empty()) {
            require_closed(stack);
            map_ = name;
            first_line_ = line.number;
            text.remove_prefix(name.size() + 1);
        } else if (map_.empty()) {
            // Anything may lie between the entries, since a script can print.
            if (text.starts_with("]:") || (text.starts_with(',') && words::contains(text, "]:")))
                stack.refuse(line.number, "ends a stack that has no start");
            return;
        } else if (!text.starts_with(',') && !text.starts_with(']')) {
            if (!text.empty())
                stack.add_frame(text);
            return;
        }

        stack.end_part(Side::kernel);
        // A key that is followed by a stack may hold anything.
        const size_t close = text.ends_with(',') ? text.npos : text.rfind("]:");
        add_other_keys(text.substr(0, close), stack.origin);
        if (close != text.npos)
            end_entry(words::trim(text.substr(close + 2)), line.number, stack);
    }

    void finish(StackBuilder &stack) override {
        require_closed(stack);
        for (const auto &[map, line] : uncountable_)
            if (stack.filter().may_keep(map))
                stack.refuse(line, "has a value that is no count; use count(), or sum() of values "
                                   "that are not negative");
    }

    void set_unit(Profile &profile) const override {
        profile.unit.name = unit_of_map(profile.event);
    }

private:
    using Side = StackBuilder::Side;

    void require_closed(const StackBuilder &stack) const {
        if (!map_.empty())
            stack.refuse(first_line_, "starts a stack that has no count");
    }

    void add_other_keys(string_view keys, StackBuilder::Origin &origin) {
        const auto is_separator = [](char c) { return c == ',' || words::is_space(c); };
        has_empty_key_ = false;
        origin.comms.emplace_back(keys.substr(0, keys.rfind(',')));
        for (string_view rest = keys;;) {
            const size_t comma = rest.find(',');
            const string_view key = words::trim(rest.substr(0, comma));
            has_empty_key_ |= key.empty();
            origin.comms.emplace_back(key);
            if (const std::optional<uint64_t> number = parse_number(key))
                origin.pids.push_back(*number);
            if (comma == rest.npos)
                break;
            rest.remove_prefix(comma + 1);
        }
        std::erase(origin.comms, "");
        words::take(keys, is_separator);
        words::take_back(keys, is_separator);
        if (!keys.empty())
            origin.thread.append(origin.thread.empty() ? "" : ", ").append(keys);
    }

    void end_entry(string_view value, uint64_t line, StackBuilder &stack) {
        const std::string map = std::exchange(map_, {});
        if (stack.has_frames()) {
            maps_of_stacks_.insert(map);
        } else if (!has_empty_key_ && !maps_of_stacks_.contains(map)) {
            // An empty key would be an empty stack. This is a single frame, as from ksym() or
            // reg("ip"), unless the map is only a script's own notes.
            if (!maps_of_stacks_.empty() && map != chosen_map_)
                return stack.discard();
            stack.add_frame(stack.origin.thread);
            stack.origin = {};
        }
        if (const std::optional<uint64_t> count = parse_number(value))
            return stack.count(*count, Side::kernel, map);
        uncountable_.try_emplace(map, line);
        stack.discard();
    }

    std::set<std::string> maps_of_stacks_;
    std::string chosen_map_;
    std::map<std::string, uint64_t> uncountable_; // the first such line of each map
    // Of the current entry.
    std::string map_; // empty between entries
    uint64_t first_line_ = 0;
    bool has_empty_key_ = false;
};

} // namespace

// A thread may be named @x[1] too, but its line in another form ends in another way.
std::unique_ptr<TextForm> as_bpftrace(Head head, const std::string &chosen_map) {
    bool has_maps = false;
    std::set<std::string> maps_of_stacks;
    for (const TextLine &line : head) {
        const string_view name = map_name(line.text);
        if (name.empty())
            continue;
        string_view before_value = line.text;
        words::take_last_word(before_value);
        const bool has_stack = line.text.ends_with('[') || line.text.ends_with(',');
        has_maps |= has_stack || line.text.ends_with("]:") || before_value.ends_with("]:");
        if (has_stack)
            maps_of_stacks.emplace(name);
    }
    return has_maps ? std::make_unique<Bpftrace>(std::move(maps_of_stacks), chosen_map) : nullptr;
}

} // namespace ksr
