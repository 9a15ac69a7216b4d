// SPDX-License-Identifier: MIT
#pragma once

#include "os/file.hpp"

#include <cstring>
#include <elf.h>
#include <sys/utsname.h>

namespace ksr {

inline std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const unsigned char byte : bytes)
        hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return hex;
}

inline std::string uname_release() {
    utsname names{};
    uname(&names);
    return names.release;
}

// Of a loaded module, or of the core kernel if the name is empty. Empty if it is not known.
inline std::string loaded_build_id(const std::string &module) {
    const std::string notes =
        try_read_file(module.empty() ? "/sys/kernel/notes"
                                     : "/sys/module/" + module + "/notes/.note.gnu.build-id")
            .value_or("");
    for (size_t at = 0; at + sizeof(Elf32_Nhdr) <= notes.size();) {
        Elf32_Nhdr note{};
        std::memcpy(&note, &notes[at], sizeof note);
        const size_t name = at + sizeof note, content = name + (note.n_namesz + 3UL) / 4 * 4;
        at = content + (note.n_descsz + 3UL) / 4 * 4;
        if (at <= notes.size() && note.n_type == NT_GNU_BUILD_ID && notes.substr(name, 3) == "GNU")
            return to_hex(notes.substr(content, note.n_descsz));
    }
    return "";
}

} // namespace ksr
