// SPDX-License-Identifier: MIT
#pragma once

#include <cstring>
#include <ksymres/ksymres.h>
#include <string>

namespace preload {

// Byte for byte as a 64-bit kernel writes it.
inline void append_kallsyms_line(std::string &text, const ksymres_entry &entry) {
    char head[] = "0000000000000000 t ";
    uint64_t rest = entry.address;
    for (int digit = 15; digit >= 0; --digit, rest >>= 4)
        head[digit] = "0123456789abcdef"[rest & 15];
    head[17] = entry.type;
    text.append(head, sizeof head - 1).append(entry.name);
    if (entry.module)
        text.append("\t[").append(entry.module).push_back(']');
    text.push_back('\n');
}

} // namespace preload
