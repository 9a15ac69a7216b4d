// SPDX-License-Identifier: MIT
#include "kernel/vmcoreinfo.hpp"

#include "base/number.hpp"
#include "base/words.hpp"

namespace ksr {

std::string_view VmcoreInfo::value(std::string_view key) const {
    for (std::string_view rest = text_; !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        if (take_until(line, '=') == key)
            return line;
    }
    return {};
}

std::optional<uint64_t> VmcoreInfo::symbol(std::string_view name) const {
    return parse_number(value("SYMBOL(" + std::string(name) + ')'), 16);
}

std::optional<uint64_t> VmcoreInfo::number(std::string_view key) const {
    const std::string_view text = value(key);
    if (!text.starts_with('-'))
        return text.starts_with("0x") ? parse_hex(text) : parse_number(text);
    const std::optional<uint64_t> magnitude = parse_number(text.substr(1));
    return magnitude ? std::optional(-*magnitude) : std::nullopt;
}

std::optional<uint64_t> VmcoreInfo::slide() const {
    return parse_number(value("KERNELOFFSET"), 16);
}

std::string VmcoreInfo::build_id() const {
    const std::string_view id = value("BUILD-ID");
    // The caller may make a file's name of it. All zeros stands for none.
    const bool is_hex = id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    return is_hex && id.find_first_not_of('0') != std::string_view::npos ? std::string(id) : "";
}

} // namespace ksr
