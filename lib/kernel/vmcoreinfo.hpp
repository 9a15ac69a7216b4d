// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ksr {

// The lines of KEY=VALUE in which a kernel describes itself to those who read its memory.
class VmcoreInfo {
public:
    // The text ends at its first NUL, so it may be a whole page.
    explicit VmcoreInfo(std::string_view text) : text_(text.substr(0, text.find('\0'))) {}

    // Empty if there is no such key.
    std::string_view value(std::string_view key) const;

    // SYMBOL(name), with the slide.
    std::optional<uint64_t> symbol(std::string_view name) const;
    // For keys such as OFFSET(list_head.next), SIZE(page) and NUMBER(VA_BITS).
    std::optional<uint64_t> number(std::string_view key) const;

    std::optional<uint64_t> slide() const;
    std::string release() const { return std::string(value("OSRELEASE")); }
    // Empty before Linux 5.9.
    std::string build_id() const;

private:
    std::string text_;
};

} // namespace ksr
