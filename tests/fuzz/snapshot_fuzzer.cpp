// SPDX-License-Identifier: MIT
#include "base/checksum.hpp"
#include "base/little_endian.hpp"
#include "fuzz/exercise.hpp"
#include "saved/snapshot/followed_snapshot.hpp"

namespace {

ksr::KernelMap read_followed(std::string content) {
    constexpr size_t header_size = 24;
    for (size_t at = 16; at + header_size <= content.size();) {
        const std::string_view body = std::string_view(content).substr(
            at + header_size,
            std::min<uint64_t>(ksr::load_le<uint64_t>(&content[at + 8]), content.size()));
        ksr::store_le(&content[at + 16], ksr::checksum(body, ksr::load_le<uint64_t>(&content[at])));
        at += header_size + body.size();
    }
    const auto snapshot = ksr::parse_followed_snapshot(ksr::Bytes::from(content), "input");
    fuzz::exercise(snapshot.timeline->map_untimed(snapshot.core).likely);

    const ksr::Timeline &timeline = *snapshot.timeline;
    for (const uint64_t time : {timeline.first(), timeline.last()}) {
        timeline.miss_at(time);
        for (const uint64_t address : {timeline.hull().start, timeline.hull().end() - 1})
            if (const auto found = timeline.find(address, time); found.load)
                fuzz::check(found.range.contains(address) && found.load->from <= time &&
                            time <= found.load->until);
    }
    return timeline.map_at(timeline.last(), snapshot.core);
}

} // namespace

// The checksums are mended, since otherwise no input would get past them.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    std::string content(data, data + size);
    if (ksr::is_followed_snapshot(content))
        return fuzz::read_and_exercise([&] { return read_followed(content); });
    if (constexpr size_t header_size = 32; size >= header_size)
        ksr::store_le(&content[24], ksr::checksum(std::string_view(content).substr(header_size)));
    return fuzz::read_and_exercise(
        [&] { return ksr::parse_snapshot(ksr::Bytes::from(content), "input"); });
}
