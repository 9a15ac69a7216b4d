// SPDX-License-Identifier: MIT
//
// The format is described in the Linux sources, in include/uapi/linux/perf_event.h and
// tools/perf/Documentation/perf.data-file-format.txt.
#pragma once

#include "base/binary_cursor.hpp"

#include <functional>
#include <linux/perf_event.h>
#include <optional>

namespace ksr {

// The types that perf adds to the kernel's.
enum : uint32_t {
    record_event = 64,
    record_event_type = 65,
    record_tracing_data = 66,
    record_build_id = 67,
    record_hardware_trace = 71,
    record_thread_map = 73,
    record_cpu_map = 74,
    record_event_update = 78,
    record_feature = 80,
    record_compressed = 81,
    record_compressed_aligned = 83,
};

// A recording is in this machine's byte order, so its fields are taken with native().
inline BinaryCursor fields_of(std::string_view bytes) {
    return {bytes, "it"};
}

struct Record {
    uint32_t type;
    uint16_t misc;
    std::string_view body;

    // PERF_RECORD_MISC_KERNEL, _USER and so on.
    unsigned mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

using RecordVisitor = std::function<void(const Record &)>;

// Removes the first record from the bytes, if it is all there.
inline std::optional<Record> take_record(std::string_view &bytes) {
    if (bytes.size() < sizeof(perf_event_header))
        return std::nullopt;
    const auto header = fields_of(bytes).native<perf_event_header>();
    if (header.size < sizeof header)
        throw Error(EBADMSG, "it is damaged: a record is cut short within its own header");
    if (header.size > bytes.size())
        return std::nullopt;
    const std::string_view body = bytes.substr(sizeof header, header.size - sizeof header);
    bytes.remove_prefix(header.size);
    return Record{header.type, header.misc, body};
}

} // namespace ksr
