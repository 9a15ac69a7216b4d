// SPDX-License-Identifier: MIT
#include "saved/snapshot/followed_snapshot.hpp"

#include "base/checksum.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"
#include "saved/snapshot/snapshot_fields.hpp"

#include <utility>

namespace ksr {
namespace {

constexpr uint64_t followed_format_version = 2;
constexpr size_t followed_header_size = 16;
constexpr size_t section_header_size = 24;

// A reader that does not know a section skips it, unless its type has this bit.
constexpr uint64_t essential = uint64_t{1} << 63;
constexpr uint64_t core_section = essential | 1;
constexpr uint64_t changes_section = essential | 2;

enum class CodeKind { module, bpf };

std::string section(uint64_t type, const FieldWriter &body) {
    FieldWriter header;
    header.number(type);
    header.number(body.bytes().size());
    header.number(checksum(body.bytes(), type));
    return header.bytes() + body.bytes();
}

CodeLoad read_load(FieldReader &in) {
    CodeLoad load{in.number(), in.number()};
    bool is_as_said = false;
    if (in.choice(CodeKind::bpf) == CodeKind::module)
        is_as_said = !load.code.emplace<Image>(read_image(in)).is_core();
    else
        is_as_said = load.code.emplace<Span>(read_span(in)).status == KSYMRES_STATUS_BPF;
    if (!is_as_said)
        throw Error(EBADMSG, "it loads code that is neither a module nor BPF code");
    return load;
}

Changes read_changes(FieldReader &in) {
    return {in.number(), in.list([&] { return read_load(in); }), in.list([&] {
                return CodeUnload{in.number(), in.number()};
            }),
            in.list([&] {
                return HistoryGap{in.choice(KSYMRES_MISS_LOST), in.number(), in.number()};
            })};
}

// False for a type that this version does not know.
bool read_section(uint64_t type, const Bytes &body, FollowedSnapshot &snapshot) {
    FieldReader in(body);
    if (type == core_section)
        snapshot.core = read_map(in);
    else if (type == changes_section)
        snapshot.timeline->apply(read_changes(in));
    else
        return false;
    in.finish();
    return true;
}

} // namespace

bool is_followed_snapshot(std::string_view content) {
    return content.starts_with(snapshot_magic) && content.size() >= followed_header_size &&
           load_le<uint64_t>(&content[snapshot_magic.size()]) == followed_format_version;
}

FollowedSnapshot parse_followed_snapshot(const Bytes &content, const std::string &path) {
    FollowedSnapshot snapshot{.timeline = std::make_shared<Timeline>()};
    for (Bytes rest = content.slice(followed_header_size, std::string_view::npos);
         rest.view.size() >= section_header_size;) {
        FieldReader header(rest);
        const uint64_t type = header.number();
        const uint64_t size = header.number();
        if (size > rest.view.size() - section_header_size)
            break;
        const Bytes body = rest.slice(section_header_size, size);
        // A power cut can leave zeros where the last writes should be.
        if (type == 0 && rest.view.find_first_not_of('\0') == std::string_view::npos)
            break;
        if (header.number() != checksum(body.view, type))
            throw Error(EBADMSG,
                        path + " is a damaged snapshot: a checksum is wrong; copy it again");
        bool is_known = false;
        try {
            is_known = read_section(type, body, snapshot);
        } catch (const Error &error) {
            throw Error(EBADMSG, path + " is a damaged snapshot: " + error.what());
        }
        if (!is_known && type & essential)
            throw Error(EBADMSG, path + " is a snapshot with a section that needs a newer ksymres");
        rest.view.remove_prefix(section_header_size + size);
    }
    if (snapshot.core.images.empty() || snapshot.timeline->last() == 0)
        throw Error(EBADMSG, path + " is a snapshot that was cut short; copy it again");
    return snapshot;
}

std::string serialize_followed_start(const KernelMap &core) {
    FieldWriter version;
    version.number(followed_format_version);
    FieldWriter body;
    write_map(body, core);
    return std::string(snapshot_magic) + version.bytes() + section(core_section, body);
}

std::string serialize_changes(const Changes &changes) {
    FieldWriter out;
    out.number(changes.time);
    out.list(changes.loads, [&](const CodeLoad &load) {
        const Image *image = std::get_if<Image>(&load.code);
        out.number(load.id);
        out.number(load.from);
        out.number(static_cast<uint64_t>(image ? CodeKind::module : CodeKind::bpf));
        if (image)
            write_image(out, *image);
        else
            write_span(out, std::get<Span>(load.code));
    });
    out.list(changes.unloads, [&](const CodeUnload &unload) {
        out.number(unload.id);
        out.number(unload.until);
    });
    out.list(changes.gaps, [&](const HistoryGap &gap) {
        out.number(gap.reason);
        out.number(gap.from);
        out.number(gap.until);
    });
    return section(changes_section, out);
}

FollowedSnapshotWriter::FollowedSnapshotWriter(std::string path, const KernelMap &core,
                                               const Changes &first,
                                               const std::vector<std::string> &inputs)
    : file_(std::move(path), OutputFile::Access::owner_only, inputs),
      first_sections_(serialize_followed_start(core) + serialize_changes(first)),
      size_(first_sections_.size()), time_(first.time), written_time_(first.time) {}

void FollowedSnapshotWriter::start() {
    file_.replace(std::exchange(first_sections_, {}), Durability::disposable);
    is_writing_ = true;
}

void FollowedSnapshotWriter::append(std::string_view bytes) {
    // Later sections would make no sense without this one.
    if (!std::exchange(is_writing_, false))
        return;
    size_ += bytes.size();
    if (size_ > symbol_file_limit)
        throw StreamError(EFBIG, file_.path() + " has reached a snapshot's limit of " +
                                     describe_size(symbol_file_limit) + ", and ends here");
    try {
        file_.append(bytes);
    } catch (const StreamError &error) {
        throw StreamError(error.code(), error.what() + std::string("; the recording ends here"));
    }
    is_writing_ = true;
    written_time_ = time_;
}

void FollowedSnapshotWriter::add(const Changes &changes) {
    constexpr uint64_t about_a_second = 900'000'000;
    time_ = changes.time;
    if (!changes.empty() || time_ - written_time_ >= about_a_second)
        append(serialize_changes(changes));
}

void FollowedSnapshotWriter::finish() {
    if (time_ != written_time_)
        append(serialize_changes({time_}));
    if (is_writing_)
        file_.sync();
}

} // namespace ksr
