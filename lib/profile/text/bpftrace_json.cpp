// SPDX-License-Identifier: MIT
//
// {"type": "map", "data": {"@name": {"comm,\n    inner+23\n    outer+7\n": 12}}}
#include "base/escape.hpp"
#include "base/words.hpp"
#include "profile/text/text_forms.hpp"

#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

namespace ksr {
namespace {

// Keys that differ may print alike, and a document tree would keep only one of them.
class MapReader final : public nlohmann::json_sax<nlohmann::json> {
public:
    std::vector<MapEntry> entries;
    uint64_t line = 1;

    bool null() override { return value("?"); }
    bool boolean(bool) override { return value("?"); }
    bool number_integer(number_integer_t number) override { return value(std::to_string(number)); }
    bool number_unsigned(number_unsigned_t number) override {
        return value(std::to_string(number));
    }
    bool number_float(number_float_t, const string_t &text) override { return value(text); }
    bool string(string_t &) override { return value("?"); }
    bool binary(binary_t &) override { return value("?"); }
    bool start_object(size_t) override { return open(); }
    bool start_array(size_t) override { return open(); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }
    bool key(string_t &name) override {
        keys_.back() = std::move(name);
        return true;
    }
    bool parse_error(size_t, const std::string &, const nlohmann::json::exception &) override {
        return false;
    }

private:
    bool value(const std::string &text) {
        if (keys_.size() == 3 && keys_[0] == "data" && keys_[1].starts_with('@'))
            entries.push_back({line, keys_[1] + "[" + keys_[2] + "]: " + text});
        return true;
    }
    bool open() {
        constexpr size_t deepest = 64;
        value("?");
        keys_.emplace_back();
        return keys_.size() <= deepest;
    }
    bool close() {
        keys_.pop_back();
        return true;
    }

    std::vector<std::string> keys_;
};

// The kernel may cut a thread's name within a character, and bpftrace copies what is left. Such
// bytes become \xNN, as in all that ksymres prints.
std::string with_valid_utf8(std::string_view text) {
    const auto is_ascii = [](char c) { return static_cast<uint8_t>(c) < 0x80; };
    std::string valid;
    while (!text.empty()) {
        valid += words::take(text, is_ascii);
        for (const char c : printable(words::take(text, std::not_fn(is_ascii))))
            valid.append(c == '\\' ? 2 : 1, c);
    }
    return valid;
}

} // namespace

bool is_bpftrace_json(Head head) {
    for (size_t i = 0; i < head.size(); ++i) {
        std::string_view text = head[i].text;
        if (!words::skip(text, "{"))
            continue;
        text = text.empty() && i + 1 < head.size() ? head[i + 1].text : words::trim(text);
        if (text.starts_with("\"type\":") || text.starts_with("\"data\":"))
            return true;
    }
    return false;
}

std::vector<MapEntry> read_bpftrace_json(std::string_view json, const StackBuilder &stack) {
    std::istringstream stream(with_valid_utf8(json));
    const std::string_view text = stream.view();
    MapReader reader;
    for (size_t at = 0; at < text.size();) {
        std::string_view rest = text.substr(at);
        const TextLine line(words::take_any_line(rest), reader.line);
        size_t end = text.size() - rest.size();
        // Other lines are bpftrace's own messages.
        if (line.text.starts_with('{')) {
            stream.seekg(line.text.data() - text.data());
            if (!nlohmann::json::sax_parse(stream, &reader, nlohmann::json::input_format_t::json,
                                           false))
                stack.refuse(line.number, "starts JSON that is cut short or damaged");
            end = stream.tellg();
        } else if (words::contains(line.text, "\":")) {
            stack.refuse(line.number, "is a part of some JSON that has no start");
        }
        reader.line += std::ranges::count(text.substr(at, end - at), '\n');
        at = end;
    }
    return std::move(reader.entries);
}

} // namespace ksr
