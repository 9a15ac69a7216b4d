// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace ksr {

// Without the marks of quoted mail.
std::string_view unquoted(std::string_view line);

struct Message {
    std::string_view text; // the end of the line, with the indentation that its writer gave it
    bool is_stamped;       // it had a level, a time or syslog's header, so it starts a message
    bool has_learnt_prefix = false;
};

// Without quotes, and without what dmesg, /dev/kmsg, netconsole, syslog and the journal put first.
Message message_of(std::string_view line);

// Whether the prefix is one that only the kernel's log has, unlike a time that any program prints.
bool has_printk_prefix(std::string_view line);

// Finds the message behind any prefix. A log collector's own prefix is learnt from lines that only
// the kernel writes, such as "Call Trace:", and is then recognized on the lines that follow.
class PrefixReader {
public:
    // Give it every line in order.
    Message read(std::string_view line);

private:
    std::string learnt_;
    unsigned lines_without_ = 0;
};

} // namespace ksr
