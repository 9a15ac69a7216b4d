// SPDX-License-Identifier: MIT
#include "base/failure.hpp"

#include "base/escape.hpp"

#include <cstdio>

namespace ksr {

void warn(std::string_view message) {
    std::string text = "ksymres: ";
    for (size_t end = 0; end != std::string_view::npos; message.remove_prefix(end + 1)) {
        end = message.find('\n');
        text += printable(message.substr(0, end)) + '\n';
    }
    std::fwrite(text.data(), 1, text.size(), stderr);
}

} // namespace ksr
