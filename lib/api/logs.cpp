// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "oops/text/log_reader.hpp"

#include <ksymres/logs.h>

using namespace ksr;

struct ksymres_log {
    LogReader reader;
};

namespace {

int visit_frame(const TextFrame &frame, ksymres_log_visitor visit, void *context) {
    std::array<std::string, 3> strings;
    size_t used = 0;
    const ksymres_symbol symbol = to_symbol(
        frame, [&](std::string_view text) { return (strings.at(used++) = text).c_str(); });
    const ksymres_log_frame described{&symbol, explain(frame.defect), frame.stack, frame.depth,
                                      (frame.is_return_address ? KSYMRES_LOG_RETURN_ADDRESS : 0) |
                                          (frame.is_unreliable ? KSYMRES_LOG_UNRELIABLE : 0)};
    return visit(&described, context);
}

} // namespace

int ksymres_log_open(const ksymres_log_options *given, ksymres_log **log) {
    return guarded(nullptr, [&] {
        require_arguments(log);
        *log = nullptr;
        const ksymres_log_options options = read_options(given);
        const Target target = options.machine ? Target::of_machine(options.machine) : Target{};
        require(!options.machine || target.architecture != Architecture::unknown,
                "the machine is not one that `uname -m` prints");
        *log = new ksymres_log{LogReader([target] { return target; })};
        return 0;
    });
}

void ksymres_log_close(ksymres_log *log) {
    delete log;
}

int ksymres_log_read(ksymres_log *log, const char *text, size_t length, ksymres_log_visitor visit,
                     void *context) {
    return guarded(nullptr, [&] {
        require_arguments(log && visit && (text || length == 0));
        LogReader &reader = log->reader;
        // An empty line ends a stack.
        for (reader.begin(length == 0 ? "\n" : std::string_view(text, length)); !reader.at_end();) {
            reader.lines.clear();
            reader.frames.clear();
            reader.next();
            for (const TextFrame &frame : reader.frames)
                if (const int stop = visit_frame(frame, visit, context))
                    return stop;
        }
        return 0;
    });
}
