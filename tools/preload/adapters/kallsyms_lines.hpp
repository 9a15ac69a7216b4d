// SPDX-License-Identifier: MIT
#pragma once

#include <cstring>
#include <endian.h>
#include <ksymres/ksymres.h>
#include <string>

namespace preload {

// Builds text byte for byte as a 64-bit kernel writes /proc/kallsyms.
class KallsymsLines {
public:
    void add(const ksymres_entry &entry) {
        const std::string_view name = entry.name;
        const std::string_view module = entry.module ? entry.module : "";
        constexpr size_t rest_of_line = sizeof "0123456789abcdef t \t[]\n";
        if (const size_t most = used_ + name.size() + module.size() + rest_of_line;
            most > buffer_.size())
            buffer_.resize(2 * most);

        char *end = put_hex(put_hex(&buffer_[used_], entry.address >> 32), entry.address);
        *end++ = ' ';
        *end++ = entry.type;
        *end++ = ' ';
        end = put(end, name);
        if (entry.module)
            end = put(put(put(end, "\t["), module), "]");
        *end++ = '\n';
        used_ = end - buffer_.data();
    }

    std::string_view text() const { return {buffer_.data(), used_}; }
    void clear() { used_ = 0; }

private:
    static char *put(char *end, std::string_view text) { return end + text.copy(end, text.size()); }

    // Eight digits at once: spreads the nibbles over the bytes of a word, and makes each a digit.
    static char *put_hex(char *end, uint32_t value) {
        constexpr uint64_t each_byte = 0x0101010101010101;
        uint64_t digits = value;
        digits = (digits | digits << 16) & 0x0000ffff0000ffff;
        digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
        digits = (digits | digits << 4) & 0x0f * each_byte;
        const uint64_t letters = (digits + 6 * each_byte) >> 4 & each_byte;
        digits = htobe64(digits + '0' * each_byte + ('a' - '0' - 10) * letters);
        std::memcpy(end, &digits, sizeof digits);
        return end + sizeof digits;
    }

    std::string buffer_;
    size_t used_ = 0;
};

} // namespace preload
