// SPDX-License-Identifier: MIT
//
// The forms that give each different stack once, with its count.
#include "base/number.hpp"
#include "profile/text/text_forms.hpp"
#include "profile/text/words.hpp"

namespace ksr {
namespace {

using std::string_view;
using Side = StackBuilder::Side;
constexpr size_t npos = string_view::npos;

// outer;inner 12
class Folded final : public TextForm {
public:
    bool read(const TextLine &line, StackBuilder &stack) override {
        string_view frames = line.text;
        const std::optional<uint64_t> count = parse_number(take_last_word(frames));
        if (!count || frames.empty())
            return line.text.empty();
        for (size_t start = frames.size(); start != 0; frames = frames.substr(0, start - 1)) {
            start = frames.rfind(';') + 1;
            // BCC can put a dash between the two sides.
            if (const string_view frame = trimmed(frames.substr(start));
                !frame.empty() && frame != "-" && frame != "--")
                stack.add_frame(frame);
        }
        stack.count(*count, Side::user);
        return true;
    }
};

// Indented frames, perhaps the process, and the count indented further.
class Bcc final : public TextForm {
public:
    bool read(const TextLine &line, StackBuilder &stack) override {
        string_view text = line.text;
        if (line.indentation == 0) {
            const bool is_whole = text.empty() || !stack.has_frames();
            if (!text.empty())
                stack.discard();
            return is_whole;
        }
        if (const std::optional<uint64_t> count = parse_number(text)) {
            stack.count(*count, std::exchange(side_, Side::kernel));
        } else if (text == "--") {
            stack.end_part(std::exchange(side_, Side::user));
        } else if (!read_process(text, stack) && !text.empty()) {
            // libbpf's tools number their frames.
            if (text.starts_with('#'))
                take_word(text);
            stack.add_frame(text);
        }
        return true;
    }

private:
    // "-   dd (12)", or stackcount's "dd [12]".
    static bool read_process(string_view text, StackBuilder &stack) {
        const string_view id = take_last_word(text);
        const bool has_dash = text.starts_with("- ");
        if (id.size() < 3 || id[0] != (has_dash ? '(' : '[') ||
            !parse_number(id.substr(1, id.size() - 2)))
            return false;
        text = trimmed(text.substr(has_dash));
        stack.process = without_bytes_notation(text);
        return true;
    }

    Side side_ = Side::kernel;
};

// The name of the map whose entry starts in this line, or nothing.
string_view map_name(const TextLine &line) {
    const size_t open = line.text.find_first_of("[ :");
    return line.text.starts_with('@') && open != npos && line.text[open] == '['
               ? line.text.substr(0, open)
               : string_view();
}

// @name[comm,
//     inner+23
//     outer+7
// ]: 12
class Bpftrace final : public TextForm {
public:
    explicit Bpftrace(std::set<std::string> maps_of_stacks)
        : maps_of_stacks_(std::move(maps_of_stacks)) {}

    bool read(const TextLine &line, StackBuilder &stack) override {
        string_view text = line.text;
        bool is_whole = true;
        if (const string_view name = map_name(line); !name.empty()) {
            is_whole = map_.empty();
            stack.discard();
            map_ = name;
            text.remove_prefix(name.size() + 1);
        } else if (map_.empty() || text.empty()) {
            return true;
        } else if (!text.starts_with(',') && !text.starts_with(']')) {
            stack.add_frame(text);
            return true;
        }

        stack.end_part(Side::kernel);
        const size_t close = text.rfind("]:");
        add_other_keys(text.substr(0, close), stack.process);
        return (close == npos || end_entry(trimmed(text.substr(close + 2)), stack)) && is_whole;
    }

private:
    static void add_other_keys(string_view keys, std::string &process) {
        keys = trimmed(keys);
        while (keys.starts_with(','))
            keys = trimmed(keys.substr(1));
        while (keys.ends_with(','))
            keys = trimmed(keys.substr(0, keys.size() - 1));
        if (!keys.empty())
            process.append(process.empty() ? "" : ", ").append(keys);
    }

    bool end_entry(string_view value, StackBuilder &stack) {
        const std::string map = std::exchange(map_, {});
        if (stack.has_frames()) {
            maps_of_stacks_.insert(map);
        } else if (maps_of_stacks_.empty()) {
            // The key is a single frame, as from ksym() or reg("ip").
            if (!stack.process.empty())
                stack.add_frame(std::exchange(stack.process, {}));
        } else if (!maps_of_stacks_.contains(map)) {
            return true;
        }
        const std::optional<uint64_t> count = parse_number(value);
        if (count)
            stack.count(*count, Side::kernel, map);
        return count.has_value();
    }

    std::set<std::string> maps_of_stacks_;
    std::string map_; // empty between entries
};

} // namespace

std::unique_ptr<TextForm> as_bpftrace(std::span<const TextLine> head) {
    bool has_maps = false;
    std::set<std::string> maps_of_stacks;
    for (const TextLine &line : head) {
        const string_view name = map_name(line);
        has_maps |= !name.empty();
        if (!name.empty() && line.text.find("]:") == npos)
            maps_of_stacks.emplace(name);
    }
    return has_maps ? std::make_unique<Bpftrace>(std::move(maps_of_stacks)) : nullptr;
}

std::unique_ptr<TextForm> as_bcc(std::span<const TextLine> head) {
    // perf indents an address that has only decimal digits further than this.
    constexpr size_t deepest = 8;
    for (size_t i = 1; i < head.size(); ++i)
        if (parse_number(head[i].text) && !head[i].starts_with_tab &&
            head[i - 1].indentation != 0 && head[i].indentation > head[i - 1].indentation &&
            head[i].indentation <= deepest && (i + 1 == head.size() || head[i + 1].text.empty()))
            return std::make_unique<Bcc>();
    return nullptr;
}

std::unique_ptr<TextForm> as_folded(std::span<const TextLine> head) {
    size_t lines = 0, counted = 0, nested = 0;
    for (const TextLine &line : head) {
        string_view frames = line.text;
        const bool has_count = parse_number(take_last_word(frames)) && !frames.empty();
        lines += !line.text.empty();
        counted += has_count;
        nested += has_count && frames.find(';') != npos;
    }
    return counted != 0 && (counted == lines || 4 * nested >= lines) ? std::make_unique<Folded>()
                                                                     : nullptr;
}

} // namespace ksr
