// SPDX-License-Identifier: MIT
#include "saved/snapshot/snapshot.hpp"

#include "base/checksum.hpp"
#include "saved/snapshot/snapshot_fields.hpp"

#include <map>
#include <set>

namespace ksr {
namespace {

constexpr uint64_t format_version = 1;
constexpr size_t header_size = 32;

Bytes checked_body(const Bytes &content, const std::string &path) {
    const std::string_view file = content.view;
    if (!is_snapshot(file))
        throw Error(EBADMSG, path + " is not a ksymres snapshot");
    if (file.size() < header_size)
        throw Error(EBADMSG, path + " is a snapshot that was cut short; copy it again");
    FieldReader header(content.slice(snapshot_magic.size(), header_size - snapshot_magic.size()));
    if (const uint64_t version = header.number(); version != format_version)
        throw Error(EBADMSG, path + " is a snapshot of format version " + std::to_string(version) +
                                 ", which needs a newer ksymres; this one reads versions 1 and 2");
    Bytes body = content.slice(header_size, std::string_view::npos);
    if (header.number() > body.view.size())
        throw Error(EBADMSG, path + " is a snapshot that was cut short; copy it again");
    if (header.number() != checksum(body.view))
        throw Error(EBADMSG, path + " is a damaged snapshot: its checksum is wrong; copy it again");
    return body;
}

} // namespace

bool is_snapshot(std::string_view content) {
    return content.starts_with(snapshot_magic);
}

std::string serialize_snapshot(const KernelMap &map) {
    FieldWriter body;
    write_map(body, map);

    FieldWriter header;
    header.number(format_version);
    header.number(body.bytes().size());
    header.number(checksum(body.bytes()));
    return std::string(snapshot_magic) + header.bytes() + body.bytes();
}

KernelMap parse_snapshot(const Bytes &content, const std::string &path) {
    FieldReader in(checked_body(content, path));
    try {
        KernelMap map = read_map(in);
        in.finish();
        return map;
    } catch (const Error &error) {
        throw Error(EBADMSG, path + " is a damaged snapshot: " + error.what());
    }
}

KernelMap keep_hits(const KernelMap &map, std::span<const uint64_t> hits) {
    const MapFinder finder(map);
    std::map<uint64_t, Answer> answers;
    for (const uint64_t hit : hits)
        if (const Answer answer = finder.find(hit); answer.status != KSYMRES_STATUS_UNKNOWN)
            answers.try_emplace(answer.reach.start, answer);

    KernelMap kept{.identity = map.identity};
    std::set<uint64_t> starts;
    for (const auto &[first, answer] : answers) {
        kept.spans.push_back({answer.reach, answer.start, answer.size, answer.status,
                              std::string(answer.name), std::string(answer.module),
                              answer.guessed});
        starts.insert(answer.start);
    }
    // The tables serve look-ups by name only: with no extents, they name no address.
    for (const Image &image : map.images) {
        std::vector<Row> rows;
        for (const uint32_t index : image.symbols.starting_with(""))
            if (starts.contains(image.symbols.address(index)))
                rows.push_back(image.symbols.row(index));
        if (!rows.empty())
            kept.images.push_back({image.module, SymbolTable::build(rows, image.symbols.base())});
    }
    return kept;
}

} // namespace ksr
