// SPDX-License-Identifier: MIT
//
// The layout is that of the start of a trace.dat file, as in trace-cmd.dat(5).
#include "profile/perf/tracing_data.hpp"

#include "base/number.hpp"
#include "base/words.hpp"

#include <climits>

namespace ksr {

void name_tracepoints(std::string_view tracing_data, EventTable &events) {
    if (!words::skip(tracing_data, "\x17\x08\x44tracing"))
        return;
    BinaryCursor fields = fields_of(tracing_data);
    const auto take_file = [&] { return fields.bytes(fields.native<uint64_t>()); };
    // Each starts with "name: sched_switch" and "ID: 372".
    const auto read_formats = [&](std::string_view system) {
        for (auto count = fields.native<uint32_t>(); count != 0; --count) {
            std::string_view format = take_file();
            std::string_view name = take_until(format, '\n');
            if (words::skip(name, "name: ") && words::skip(format, "ID: "))
                events.name_tracepoint(take_number(format).value_or(0),
                                       std::string(system.substr(0, NAME_MAX)) + ":" +
                                           std::string(name));
        }
    };

    fields.text();  // the version
    fields.skip(6); // the byte order, and the sizes of a long and a page
    for (int header = 0; header < 2; ++header) {
        fields.text();
        take_file();
    }
    read_formats("ftrace");
    for (auto systems = fields.native<uint32_t>(); systems != 0; --systems)
        read_formats(fields.text());
}

} // namespace ksr
