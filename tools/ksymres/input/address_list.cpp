// SPDX-License-Identifier: MIT
#include "ksymres/input/address_list.hpp"

#include "base/input.hpp"
#include "base/number.hpp"
#include "source/symbolizer.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace ksr::tool {
namespace {

using namespace std::string_view_literals;

constexpr size_t most_messages = 100;
constexpr size_t screenful = 10;

// Includes no-break spaces, zero-width spaces and byte order marks.
size_t separator_length(std::string_view text) {
    if (std::string_view(" \t\r\n\v\f,;|").find(text[0]) != std::string_view::npos)
        return 1;
    for (const std::string_view mark : {"\u00a0"sv, "\u200b"sv, "\u202f"sv, utf8_mark})
        if (text.starts_with(mark))
            return mark.size();
    return 0;
}

size_t token_length(std::string_view text) {
    size_t length = 0;
    while (length < text.size() && text[length] != '#' &&
           separator_length(text.substr(length)) == 0)
        ++length;
    return length;
}

// What is left of a JSON array or a table around the addresses.
bool is_punctuation(std::string_view token) {
    return token.find_first_not_of("[]\"'`") == std::string_view::npos;
}

// RIP:, CR2: or x19:, which come along when an address is copied from an oops.
bool is_register_label(std::string_view token) {
    constexpr std::array names{"ax",  "bx",  "cx",  "dx",  "si",  "di",  "bp", "sp",
                               "ip",  "pc",  "lr",  "fp",  "ra",  "gp",  "tp", "nip",
                               "ctr", "epc", "era", "dar", "far", "elr", "fs", "gs"};
    if (token.size() < 3 || token.size() > 6 || !token.ends_with(':'))
        return false;
    std::string name(token.substr(0, token.size() - 1));
    for (char &c : name)
        c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const auto is_named = [&](std::string_view text) {
        return std::ranges::find(names, text) != names.end();
    };
    const size_t letters = name.find_last_not_of("0123456789") + 1;
    const bool is_numbered = letters != 0 && letters < name.size() &&
                             (letters <= 2 || name.starts_with("gpr")) && std::isalpha(name[0]);
    return is_numbered || is_named(name) ||
           ((name[0] == 'r' || name[0] == 'e') && is_named(name.substr(1)));
}

// A double holds at most 17 of an address's digits, and programs print the rest as zeros.
bool is_exact_decimal(std::string_view word) {
    return word.size() > 17 && !word.ends_with("000") && words::consists_of(word, words::is_digit);
}

} // namespace

std::string quote_token(std::string_view token) {
    constexpr size_t longest = 60;
    return "'" + std::string(token.substr(0, longest)) + (token.size() > longest ? "...'" : "'");
}

// MIPS, debuggers and signed numbers extend a 32-bit address with ones.
inline void AddressList::add(uint64_t value) {
    const bool is_extended = target_ && target_->word_size == 4 && ~value >> 31 == 0;
    addresses.push_back(is_extended ? value & UINT32_MAX : value);
}

void AddressList::preview(std::string_view text) {
    while (!any_exact_decimal_ && !text.empty()) {
        words::take(text, [](char c) { return !words::is_word(c); });
        any_exact_decimal_ = is_exact_decimal(words::take(text, words::is_word));
    }
}

void AddressList::read(std::string_view text) {
    unpreviewed_ = text;
    while (!text.empty()) {
        if (in_comment_) {
            const size_t end = text.find_first_of("\r\n");
            if (end == std::string_view::npos)
                return;
            text.remove_prefix(end);
            in_comment_ = false;
        }

        const size_t digits = text.starts_with("0x") ? 2 : 0;
        if (text.size() > digits + 16 && text[digits + 16] == '\n') [[likely]] {
            if (const auto value = parse_sixteen_digits(&text[digits]);
                value && *value >> 32 != 0) {
                add(*value);
                text.remove_prefix(digits + 17);
                ++line_;
                continue;
            }
        }

        size_t length = separator_length(text);
        if (length != 0) {
            line_ += text[0] == '\n';
        } else if (text[0] == '#') {
            in_comment_ = true;
        } else {
            length = token_length(text);
            take(text.substr(0, length));
        }
        text.remove_prefix(length);
    }
}

void AddressList::read_argument(std::string_view text) {
    if (text.empty())
        report(text, ParsedAddress::malformed);
    read(text);
    in_comment_ = false;
}

// A 32-bit address may be in decimal, after a label, or padded with zeros as a hashed pointer is.
ParsedAddress AddressList::parse(std::string_view token) const {
    const ParsedAddress parsed = parse_address(token);
    if (parsed.verdict == ParsedAddress::good &&
        (parsed.value >> 32 == 0 || parsed.value >> 40 != 0))
        return parsed;
    const Target target = target_ ? *target_ : resolver_ ? resolver_->target() : Target{};
    // s390 has its kernel, and all of its memory, where other kernels have only hashes.
    if (target.architecture == Architecture::s390 &&
        parsed.verdict == ParsedAddress::perhaps_hashed)
        return {ParsedAddress::good, parsed.value};
    if (target.word_size == 4)
        for (const uint64_t value :
             {parsed.value, parse_number(token).value_or(0),
              parse_address(token.substr(token.find_first_of("=:") + 1)).value})
            if (target.may_be_kernel(value))
                return {ParsedAddress::good, value};
    return parsed;
}

// Before Linux 6.15, x86-64 lists its per-CPU variables at their offsets from zero.
bool AddressList::explain_per_cpu(std::string_view token, uint64_t value) {
    constexpr uint64_t past_any = 16 << 20;
    if (!resolver_ || value >= past_any)
        return false;
    const bool first = !per_cpu_end_;
    if (first) {
        per_cpu_end_ = 0;
        resolver_->lookup("vmlinux:__per_cpu_end", [&](const ksymres_entry &entry) {
            per_cpu_end_ = entry.address < past_any ? entry.address : 0;
        });
    }
    if (first && value < per_cpu_end_)
        tell(token, "is an offset into the per-CPU area, not an address, so %pS leaves it in hex; "
                    "for its variable, see: ksymres kallsyms | grep ^00000000");
    return value < per_cpu_end_;
}

void AddressList::take_rounded(std::string_view token, uint64_t value) {
    if (allows_guesses_) {
        guessed.push_back(addresses.size());
        return add(value);
    }
    any_withheld_ = true;
    interrupt_(token);
    if (!std::exchange(any_rounded_, true))
        report(token, ParsedAddress::perhaps_rounded);
}

void AddressList::take(std::string_view token) {
    ParsedAddress parsed = parse(token);
    if (parsed.verdict == ParsedAddress::perhaps_hashed && explain_per_cpu(token, parsed.value))
        parsed.verdict = ParsedAddress::good;
    any_exact_decimal_ = any_exact_decimal_ || is_exact_decimal(token);
    if (parsed.verdict == ParsedAddress::perhaps_rounded)
        preview(std::exchange(unpreviewed_, {}));

    if (parsed.verdict == ParsedAddress::perhaps_rounded && !any_exact_decimal_) {
        take_rounded(token, parsed.value);
    } else if (parsed.has_value()) {
        add(parsed.value);
    } else if (parsed.verdict == ParsedAddress::withheld) {
        any_withheld_ = true;
        interrupt_(token);
    } else if (!is_punctuation(token) && !is_register_label(token)) {
        report(token, parsed.verdict);
    }
    if ((parsed.verdict == ParsedAddress::perhaps_hashed ||
         parsed.verdict == ParsedAddress::withheld) &&
        !std::exchange(any_hashed_, true))
        report(token, parsed.verdict);
}

void AddressList::report(std::string_view token, ParsedAddress::Verdict verdict) {
    if (verdict > ParsedAddress::withheld && ++bad_tokens_ > most_messages)
        return;
    std::string problem = explain(verdict);
    if (verdict == ParsedAddress::malformed && bad_tokens_ == 1 && !token.empty())
        problem += advice_ = "; " + advise_(token);
    tell(token, problem);
}

void AddressList::tell(std::string_view token, const std::string &problem) {
    interrupt_({});
    warn((origin_.empty() ? "" : origin_ + ", line " + std::to_string(line_) + ": ") +
         quote_token(token) + ' ' + problem);
}

ExitStatus AddressList::finish() {
    // By now the first message has scrolled away.
    if (bad_tokens_ > most_messages)
        warn(std::to_string(bad_tokens_ - most_messages) + " more tokens were not addresses" +
             advice_);
    else if (bad_tokens_ > screenful)
        warn(std::to_string(bad_tokens_) + " tokens were not addresses" + advice_);
    return bad_tokens_ != 0 ? exit_bad_input : any_withheld_ ? exit_unresolved : exit_ok;
}

} // namespace ksr::tool
