// SPDX-License-Identifier: MIT
#pragma once

#include <ksymres/lines.h>
#include <string>

namespace ksr {

// How a program would have missing files told of.
struct NoticeStyle {
    // Leaves out the places that were searched, and stripped files outside the given folders.
    bool is_brief = false;
    // What its users know two of the options as.
    const char *paths_option = "the option `paths`";
    const char *release_option = "the option `release`";
};

// The way to the caller's handler, if there is one.
struct Notices {
    ksymres_notice_handler handler = nullptr;
    void *context = nullptr;

    void warn(const std::string &text) const { send({text.c_str(), 0, 0, KSYMRES_NOTICE_WARNING}); }
    void progress(const std::string &text, uint64_t done, uint64_t total) const {
        send({text.c_str(), done, total, KSYMRES_NOTICE_PROGRESS});
    }
    void send(const ksymres_notice &notice) const {
        if (handler)
            handler(&notice, context);
    }
};

} // namespace ksr
