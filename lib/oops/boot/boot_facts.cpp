// SPDX-License-Identifier: MIT
#include "oops/boot/boot_facts.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "oops/text/line_prefix.hpp"

#include <utility>

namespace ksr {
namespace {

using namespace words;

// The rest of the line, and of the next if that may be the same line, wrapped.
struct Rest {
    string_view line;
    string_view next;

    explicit Rest(string_view text) {
        constexpr size_t reach = 400;
        text = text.substr(0, reach);
        line = without_newline(take_any_line(text));
        if (const Message message = message_of(without_newline(take_any_line(text)));
            !message.is_stamped)
            next = message.text;
    }
};

bool looks_like_release(string_view word) {
    return !take(word, is_digit).empty() && skip(word, ".") && !word.ends_with('>');
}

std::optional<BootFact> release_fact(BootFact::Kind kind, string_view word) {
    return looks_like_release(word) ? std::optional(BootFact{kind, 0, std::string(word)})
                                    : std::nullopt;
}

template <BootFact::Kind Kind>
std::optional<BootFact> read_release(const Rest &rest) {
    string_view line = trim_front(rest.line);
    return release_fact(Kind, take(line, [](char c) { return !is_blank(c) && c != '"'; }));
}

// Tainted: G   W   6.1.0-9-amd64 #1 Debian 6.1.27-1 BUILD-ID
std::optional<BootFact> read_taint_line(const Rest &rest) {
    // powerpc writes (3.10.0), and ARM before Linux 3.10 writes (3.4.90+ #1).
    string_view text = rest.line;
    take(text, [](char c) { return is_blank(c) || (c >= 'A' && c <= 'Z'); });
    if (skip(text, "(") && contains(text, ")"))
        return release_fact(BootFact::taint_line, text.substr(0, text.find_first_of(" )")));

    std::string line(rest.line);
    if (!contains(line, " #")) {
        const bool is_in_release = looks_like_release(line.substr(line.rfind(' ') + 1) + '.');
        (line += is_in_release && !rest.next.starts_with('#') ? "" : " ") += rest.next;
    }
    const size_t build_number = line.find(" #");
    if (build_number == npos)
        return std::nullopt;
    string_view before = string_view(line).substr(0, build_number);
    std::optional<BootFact> fact = release_fact(BootFact::taint_line, take_last_word(before));
    // With CONFIG_STACKTRACE_BUILD_ID, it ends the line.
    constexpr size_t build_id_digits = 40;
    string_view after = trim_back(line);
    if (const string_view word = take_back(after, is_hex); fact && word.size() == build_id_digits)
        fact->build_id = word;
    return fact;
}

// If it was cut, all that it shows is that there is a slide.
std::optional<BootFact> read_kernel_offset(const Rest &rest) {
    std::string line = std::string(rest.line).append(rest.next);
    std::erase(line, ' ');
    string_view text = line;
    BootFact fact{BootFact::kernel_offset};
    if (text.starts_with("disabled"))
        return fact;
    // The f of "from" would pass for a digit.
    const auto slide = parse_hex(text.substr(0, text.find("from0x")));
    if (!slide || !contains(text, "from0x"))
        return BootFact{BootFact::report};
    text.remove_prefix(text.find("from0x") + std::strlen("from0x"));
    const string_view link = take(text, is_hex).substr(0, 16);
    if (link.size() != 16 && link.size() != 8)
        return BootFact{BootFact::report};
    fact.offset = {*slide, parse_hex(link).value_or(0)};
    return fact;
}

std::optional<BootFact> read_boot_id(const Rest &rest) {
    constexpr size_t digits = 32;
    string_view line = rest.line;
    take(line, [](char c) { return c == '"' || c == ':' || c == '=' || c == ' '; });
    const string_view id = take(line, is_hex);
    return id.size() == digits ? std::optional(BootFact{BootFact::named_boot, 0, std::string(id)})
                               : std::nullopt;
}

template <BootFact::Kind Kind>
std::optional<BootFact> mark(const Rest &) {
    return BootFact{Kind};
}

struct Marker {
    string_view text;
    size_t rare; // other text seldom has this byte with the third after it
    std::optional<BootFact> (*read)(const Rest &);
};

constexpr std::array markers{
    Marker{"Kernel Offset:", 7, read_kernel_offset},
    Marker{"Linux version ", 0, read_release<BootFact::banner>},
    Marker{"Tainted: ", 0, read_taint_line},
    Marker{"Not tainted", 0, read_taint_line},
    Marker{"# os release :", 0, read_release<BootFact::header>},
    Marker{" RELEASE:", 3, read_release<BootFact::header>},
    Marker{"-- Boot ", 0, read_boot_id},
    Marker{"_BOOT_ID", 0, read_boot_id},
    Marker{"WARNING: CPU", 0, mark<BootFact::report>},
    Marker{" RBX: ", 1, mark<BootFact::report>},
    Marker{"warn_slowpath", 4, mark<BootFact::warning_call>},
};

template <size_t... Index>
auto any_marker(Lanes first, Lanes fourth, std::index_sequence<Index...>) {
    const auto starts = [&]<size_t Each>() {
        constexpr Marker marker = markers[Each];
        constexpr uint8_t wanted_first = marker.text[marker.rare],
                          wanted_fourth = marker.text[marker.rare + 3];
        return (first == wanted_first) & (fourth == wanted_fourth);
    };
    return (starts.template operator()<Index>() | ...);
}

} // namespace

std::vector<BootFact> find_boot_facts(string_view text) {
    std::vector<BootFact> facts;
    const auto test = [](Lanes a, Lanes, Lanes, Lanes d) {
        return any_marker(a, d, std::make_index_sequence<markers.size()>());
    };
    for_each_match(text, test, [&](size_t at) {
        for (const Marker &marker : markers) {
            if (text[at] != marker.text[marker.rare] || at < marker.rare ||
                !text.substr(at - marker.rare).starts_with(marker.text))
                continue;
            const size_t start = at - marker.rare;
            if (std::optional<BootFact> fact =
                    marker.read(Rest(text.substr(start + marker.text.size())))) {
                fact->position = start;
                facts.push_back(std::move(*fact));
            }
        }
    });
    return facts;
}

} // namespace ksr
