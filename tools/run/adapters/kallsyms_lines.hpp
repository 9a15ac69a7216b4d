// SPDX-License-Identifier: MIT
#pragma once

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

        char *end = put_hex(&buffer_[used_], entry.address);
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

    static char *put_hex(char *end, uint64_t value) {
        constexpr int digits = 16;
        for (int i = digits - 1; i >= 0; --i, value >>= 4)
            end[i] = "0123456789abcdef"[value & 15];
        return end + digits;
    }

    std::string buffer_;
    size_t used_ = 0;
};

} // namespace preload
