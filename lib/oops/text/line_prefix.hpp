// SPDX-License-Identifier: MIT
#pragma once

#include <string_view>

namespace ksr {

// Without the marks of quoted mail.
std::string_view unquoted(std::string_view line);

struct Message {
    std::string_view text; // the end of the line, with the indentation that its writer gave it
    bool is_stamped;       // it had a level, a time or syslog's header, so it starts a message
};

// Without quotes, and without what dmesg, /dev/kmsg, netconsole, syslog and the journal put first.
Message message_of(std::string_view line);

} // namespace ksr
