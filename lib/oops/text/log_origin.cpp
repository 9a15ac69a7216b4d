// SPDX-License-Identifier: MIT
#include "oops/text/log_origin.hpp"

#include "base/hex.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "oops/text/line_prefix.hpp"

#include <utility>

namespace ksr {
namespace {

using namespace words;

// KASLR moves the kernel by multiples of this, and _stext lies closer to the image's start.
constexpr uint64_t slide_step = 2 << 20;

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

std::optional<Clue> release_clue(string_view word) {
    return looks_like_release(word) ? std::optional(Clue{Clue::release, 0, std::string(word)})
                                    : std::nullopt;
}

std::optional<Clue> read_release(const Rest &rest) {
    string_view line = trim_front(rest.line);
    return release_clue(take(line, [](char c) { return !is_blank(c) && c != '"'; }));
}

std::optional<Clue> read_banner(const Rest &rest) {
    std::optional<Clue> clue = read_release(rest);
    if (clue)
        clue->is_banner = true;
    return clue;
}

// Tainted: G   W   6.1.0-9-amd64 #1 Debian 6.1.27-1 BUILD-ID
std::optional<Clue> read_taint_line(const Rest &rest) {
    std::string line(rest.line);
    if (!contains(line, " #")) {
        const bool is_in_release = looks_like_release(line.substr(line.rfind(' ') + 1) + '.');
        (line += is_in_release && !rest.next.starts_with('#') ? "" : " ") += rest.next;
    }
    const size_t build_number = line.find(" #");
    if (build_number == npos)
        return std::nullopt;
    string_view before = trim_back(string_view(line).substr(0, build_number));
    std::optional<Clue> clue = release_clue(take_back(before, [](char c) { return c != ' '; }));
    // With CONFIG_STACKTRACE_BUILD_ID, it ends the line.
    constexpr size_t build_id_digits = 40;
    string_view after = trim_back(line);
    if (const string_view word = take_back(after, is_hex); clue && word.size() == build_id_digits)
        clue->build_id = word;
    return clue;
}

// If it was cut, all that it shows is that there is a slide.
std::optional<Clue> read_kernel_offset(const Rest &rest) {
    std::string line = std::string(rest.line).append(rest.next);
    std::erase(line, ' ');
    string_view text = line;
    Clue clue{Clue::kernel_offset};
    if (text.starts_with("disabled"))
        return clue;
    // The f of "from" would pass for a digit.
    const auto slide = parse_hex(text.substr(0, text.find("from0x")));
    if (!slide || !contains(text, "from0x"))
        return Clue{Clue::report};
    text.remove_prefix(text.find("from0x") + std::strlen("from0x"));
    const string_view link = take(text, is_hex).substr(0, 16);
    if (link.size() != 16 && link.size() != 8)
        return Clue{Clue::report};
    clue.slide = *slide;
    clue.link_address = parse_hex(link).value_or(0);
    return clue;
}

std::optional<Clue> read_boot_id(const Rest &rest) {
    constexpr size_t digits = 32;
    string_view line = rest.line;
    take(line, [](char c) { return c == '"' || c == ':' || c == '=' || c == ' '; });
    const string_view id = take(line, is_hex);
    return id.size() == digits ? std::optional(Clue{Clue::named_boot, 0, std::string(id)})
                               : std::nullopt;
}

template <Clue::Kind Kind>
std::optional<Clue> mark(const Rest &) {
    return Clue{Kind};
}

struct Sign {
    string_view text;
    size_t rare; // other text seldom has this byte with the third after it
    std::optional<Clue> (*read)(const Rest &);
};

constexpr std::array signs{
    Sign{"Kernel Offset:", 7, read_kernel_offset},
    Sign{"Linux version ", 0, read_banner},
    Sign{"Tainted: ", 0, read_taint_line},
    Sign{"Not tainted", 0, read_taint_line},
    Sign{"# os release :", 0, read_release},
    Sign{" RELEASE:", 3, read_release},
    Sign{"-- Boot ", 0, read_boot_id},
    Sign{"_BOOT_ID", 0, read_boot_id},
    Sign{"WARNING: CPU", 0, mark<Clue::report>},
    Sign{" RBX: ", 1, mark<Clue::report>},
    Sign{"warn_slowpath", 4, mark<Clue::warning_call>},
};

template <size_t... Index>
auto any_sign(Lanes first, Lanes fourth, std::index_sequence<Index...>) {
    const auto starts = [&]<size_t Each>() {
        constexpr Sign sign = signs[Each];
        constexpr uint8_t wanted_first = sign.text[sign.rare],
                          wanted_fourth = sign.text[sign.rare + 3];
        return (first == wanted_first) & (fourth == wanted_fourth);
    };
    return (starts.template operator()<Index>() | ...);
}

} // namespace

std::vector<Clue> find_clues(string_view text) {
    std::vector<Clue> clues;
    const auto test = [](Lanes a, Lanes, Lanes, Lanes d) {
        return any_sign(a, d, std::make_index_sequence<signs.size()>());
    };
    for_each_match(text, test, [&](size_t at) {
        for (const Sign &sign : signs) {
            if (text[at] != sign.text[sign.rare] || at < sign.rare ||
                !text.substr(at - sign.rare).starts_with(sign.text))
                continue;
            const size_t start = at - sign.rare;
            if (std::optional<Clue> clue = sign.read(Rest(text.substr(start + sign.text.size())))) {
                clue->position = start;
                clues.push_back(std::move(*clue));
            }
        }
    });
    return clues;
}

std::optional<std::string> contradiction(const Clue &clue, const ksymres_kernel &kernel) {
    const std::string &text = clue.text;
    if (clue.kind == Clue::release && kernel.release && text != kernel.release)
        return "the text is from kernel " + text + ", but the symbols are from " + kernel.release;
    if (clue.kind == Clue::named_boot && kernel.boot_id) {
        std::string ours = kernel.boot_id;
        std::erase(ours, '-');
        if (text != ours)
            return "the text is from boot " + text + ", but the symbols are from boot " + ours;
    }
    if (clue.kind == Clue::kernel_offset && kernel.text_start != 0) {
        // With KASLR off, x86-64 prints no link address; this is its usual one.
        constexpr uint64_t x86_link_address = 0xffffffff81000000;
        const bool disabled = clue.link_address == 0;
        const uint64_t start = disabled ? x86_link_address : clue.link_address + clue.slide;
        if (kernel.text_start - start >= slide_step && (!disabled || kernel.text_start > start))
            return "the text has a Kernel Offset of " + hex(clue.slide) +
                   ", and the symbols have another";
    }
    return std::nullopt;
}

} // namespace ksr
