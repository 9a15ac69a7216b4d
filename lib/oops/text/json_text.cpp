// SPDX-License-Identifier: MIT
#include "oops/text/json_text.hpp"

#include "base/input.hpp"
#include "base/words.hpp"

#include <iterator>
#include <nlohmann/json.hpp>

namespace ksr {
namespace {

using namespace words;

// Takes what the parser finds before any error, so a part of a document is enough.
class TextCollector final : public nlohmann::json_sax<nlohmann::json> {
public:
    std::vector<std::string> texts;
    size_t values = 0;
    bool has_message = false;

    bool key(string_t &name) override {
        constexpr std::array keys{"MESSAGE", "message", "msg", "log", "line"};
        in_message_ = std::ranges::find(keys, name) != keys.end();
        keep_if_promising(name);
        return true;
    }
    bool string(string_t &text) override {
        if (in_message_)
            return end_message(std::move(text));
        keep_if_promising(text);
        return other_value();
    }
    // The journal writes a message that has control characters as a list of bytes.
    bool start_array(size_t) override {
        in_bytes_ = in_message_;
        return other_value();
    }
    bool number_unsigned(number_unsigned_t byte) override {
        if (in_bytes_)
            bytes_ += static_cast<char>(byte);
        return other_value();
    }
    bool end_array() override { return !in_bytes_ || end_message(std::move(bytes_)); }

    bool start_object(size_t) override { return other_value(); }
    bool end_object() override { return true; }
    bool null() override { return other_value(); }
    bool boolean(bool) override { return other_value(); }
    bool number_integer(number_integer_t) override { return other_value(); }
    bool number_float(number_float_t, const string_t &) override { return other_value(); }
    bool binary(binary_t &) override { return other_value(); }
    bool parse_error(size_t, const std::string &, const nlohmann::json::exception &) override {
        return false;
    }

private:
    void keep_if_promising(const std::string &text) {
        if (text.find_first_of("+\n") != npos)
            texts.push_back(text);
    }
    bool other_value() {
        ++values;
        in_message_ = false;
        return true;
    }
    // It stops the parser.
    bool end_message(std::string text) {
        texts = {std::move(text)};
        has_message = true;
        return !other_value();
    }

    bool in_message_ = false;
    bool in_bytes_ = false;
    std::string bytes_;
};

// Tells how far the parser has come. A stream would make every program set up locales.
struct TrackedIterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = ptrdiff_t;
    using pointer = const char *;
    using reference = const char &;

    const char **position;

    reference operator*() const { return **position; }
    TrackedIterator &operator++() {
        ++*position;
        return *this;
    }
    bool operator==(const TrackedIterator &other) const { return *position == *other.position; }
};

} // namespace

std::optional<JsonLine> read_json_line(string_view line) {
    line = trim(without_mark(line));
    // journalctl's json-seq and json-sse.
    skip(line, "\x1e") || skip(line, "data: ");
    const bool is_object = skip(line, "{");
    if (!trim_front(line).starts_with('"'))
        return std::nullopt;
    TextCollector found;
    const bool is_valid = nlohmann::json::sax_parse(std::string("{").append(line), &found,
                                                    nlohmann::json::input_format_t::json, false);
    // The brace is the first value.
    if (!is_object && found.values < 2)
        return std::nullopt;
    return JsonLine{is_object, is_valid || found.has_message || !is_object, std::move(found.texts)};
}

std::optional<size_t> json_string_length(string_view text) {
    // Most strings have no escape, and starting the parser for each would take five times as long.
    if (const size_t end = text.find('"', 1); end != npos && !contains(text.substr(0, end), "\\"))
        return end + 1;
    const char *position = text.data(), *end = position + text.size();
    TextCollector ignored;
    return nlohmann::json::sax_parse(TrackedIterator{&position}, TrackedIterator{&end}, &ignored,
                                     nlohmann::json::input_format_t::json, false)
               ? std::optional<size_t>(position - text.data())
               : std::nullopt;
}

} // namespace ksr
