// SPDX-License-Identifier: MIT
#include "core/grammar.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace ksr {
namespace {

bool take_hex(std::string_view &text, char sign, uint64_t &value) {
    if (text.size() < 4 || text[0] != sign || text[1] != '0' || (text[2] | 0x20) != 'x')
        return false;
    const auto [end, error] = std::from_chars(text.begin() + 3, text.end(), value, 16);
    if (error == std::errc())
        text.remove_prefix(end - text.begin());
    return error == std::errc();
}

std::string_view take_before(std::string_view &text, std::string_view ends) {
    const std::string_view taken = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(taken.size());
    return taken;
}

// Counts all that it is given, and stores as much as fits.
class Printer {
public:
    explicit Printer(std::span<char> buffer) : buffer_(buffer) {}

    // Most texts are constants of a few bytes, which then take no call of memcpy().
    [[gnu::always_inline]] void put(std::string_view text) {
        if (length_ + text.size() <= buffer_.size())
            std::memcpy(buffer_.data() + length_, text.data(), text.size());
        else if (length_ < buffer_.size())
            text.copy(buffer_.data() + length_, buffer_.size() - length_);
        length_ += text.size();
    }

    void put_hex(uint64_t value) {
        put("0x");
        const size_t digits = (std::bit_width(value | 1) + 3) / 4;
        for (size_t at = length_ + digits; at-- > length_; value >>= 4)
            if (at < buffer_.size())
                buffer_[at] = "0123456789abcdef"[value & 15];
        length_ += digits;
    }

    size_t finish() {
        if (!buffer_.empty())
            buffer_[std::min(length_, buffer_.size() - 1)] = '\0';
        return length_;
    }

private:
    std::span<char> buffer_;
    size_t length_ = 0;
};

} // namespace

bool take_offset(std::string_view &text, SymbolText &symbol) {
    return take_hex(text, '+', symbol.offset);
}

bool take_size(std::string_view &text, SymbolText &symbol) {
    return take_hex(text, '/', symbol.size);
}

bool take_module(std::string_view &text, SymbolText &symbol) {
    if (!text.starts_with('['))
        return false;
    std::string_view rest = text.substr(1);
    SymbolText found = symbol;
    found.module = take_before(rest, " ]:+");
    const std::string_view region =
        rest.starts_with(':') ? take_before(rest, " ]+").substr(1) : "text";
    if (take_hex(rest, '+', found.module_offset))
        found.region = region_named(region);
    if (rest.starts_with(' ')) {
        rest.remove_prefix(1);
        found.build_id = rest.substr(0, rest.find_first_not_of("0123456789abcdefABCDEF"));
        rest.remove_prefix(found.build_id.size());
    }
    if (found.module.empty() || !rest.starts_with(']'))
        return false;
    symbol = found;
    text = rest.substr(1);
    return true;
}

std::optional<SymbolText> parse_symbol(std::string_view text) {
    const size_t plus = text.substr(0, text.find(' ')).rfind("+0x");
    if (plus == std::string_view::npos || plus == 0)
        return std::nullopt;
    SymbolText symbol{.name = text.substr(0, plus)};
    text.remove_prefix(plus);
    if (!take_offset(text, symbol) || !take_size(text, symbol))
        return std::nullopt;
    // The kernel cuts a very long text, and a module's name may have any character.
    if (text.starts_with(" ["))
        symbol.module = take_before(text = text.substr(2), " ]");
    return symbol;
}

bool is_bpf_name(std::string_view name) {
    // With CFI, a stub comes before each program.
    if (name.starts_with("__cfi_"))
        name.remove_prefix(std::strlen("__cfi_"));
    const auto rest_after = [&](std::string_view prefix) {
        return name.starts_with(prefix) ? name.substr(prefix.size()) : std::string_view();
    };
    if (!name.starts_with("bpf_"))
        return false;
    const std::string_view tag = rest_after("bpf_prog_").substr(0, 16);
    const std::string_view key = rest_after("bpf_trampoline_").substr(0, 1);
    const std::string_view dispatcher = rest_after("bpf_dispatcher_");
    return (tag.size() == 16 && tag.find_first_not_of("0123456789abcdef") == tag.npos) ||
           (!key.empty() && key[0] >= '0' && key[0] <= '9') || dispatcher == "xdp" ||
           name.starts_with("bpf__");
}

[[gnu::flatten]] size_t format_symbol(const Symbol &symbol, unsigned flags,
                                      std::span<char> buffer) {
    Printer printer(buffer);
    if (!symbol.name) {
        printer.put_hex(symbol.address);
        return printer.finish();
    }
    printer.put({symbol.name, symbol.name_length ? symbol.name_length : std::strlen(symbol.name)});
    if (!(flags & KSYMRES_FORMAT_NAME_ONLY)) {
        printer.put("+");
        printer.put_hex(symbol.offset);
        if (!(symbol.flags & KSYMRES_SYMBOL_NO_SIZE)) {
            printer.put("/");
            printer.put_hex(symbol.size);
        }
    }
    if (symbol.module) {
        printer.put(" [");
        printer.put(symbol.module);
        if ((flags & KSYMRES_FORMAT_MODULE_OFFSET) && region_name(symbol.region)) {
            if (symbol.region != KSYMRES_REGION_TEXT) {
                printer.put(":");
                printer.put(region_name(symbol.region));
            }
            printer.put("+");
            printer.put_hex(symbol.image_offset);
        }
        printer.put("]");
    }
    if (symbol.flags & KSYMRES_SYMBOL_GUESSED)
        printer.put(" ?");
    return printer.finish();
}

std::string format_symbol(const Symbol &symbol, unsigned flags) {
    std::string text(format_symbol(symbol, flags, {}), '\0');
    format_symbol(symbol, flags, {text.data(), text.size() + 1});
    return text;
}

const char *region_name(unsigned region) {
    static constexpr std::array<const char *, 8> names{nullptr,     "text",          "data",
                                                       "rodata",    "ro_after_init", "init_text",
                                                       "init_data", "init_rodata"};
    return region < names.size() ? names[region] : nullptr;
}

uint8_t region_named(std::string_view name) {
    for (uint8_t region = KSYMRES_REGION_TEXT; region_name(region); ++region)
        if (name == region_name(region))
            return region;
    return KSYMRES_REGION_NONE;
}

} // namespace ksr
