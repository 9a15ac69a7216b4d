// SPDX-License-Identifier: MIT
#include "profile/perf/perf_file.hpp"

#include "profile/perf/compressed_records.hpp"

#include <algorithm>
#include <fcntl.h>
#include <span>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr {
namespace {

constexpr uint64_t pipe_header_size = 16;
constexpr uint64_t file_header_size = 104;
// Longer than any record, and short enough to stay in the processor's cache.
constexpr size_t chunk_size = 1 << 18;
// The later ones, some of them large, tell nothing of code or events.
constexpr uint64_t last_feature = 12;

[[noreturn]] void refuse(const std::string &reason) {
    throw Error(EBADMSG, reason);
}

[[noreturn]] void refuse_damaged() {
    refuse("it is cut short or damaged");
}

Fd open_part(const std::string &path) {
    // Without O_NONBLOCK, a FIFO would hang here.
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
    if (!file)
        refuse(error_text(errno));
    return file;
}

template <class T>
std::string bytes_of(T value) {
    return {reinterpret_cast<const char *>(&value), sizeof value};
}

} // namespace

template <class Action>
void PerfFile::with_name_in_errors(Action action) const {
    try {
        action();
    } catch (const Error &error) {
        refuse("cannot read the recording " + name_ + ": " + error.what());
    }
}

std::vector<std::string> PerfFile::files_of(const std::string &path) {
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
        return {path};
    std::vector<std::string> files;
    std::string next = path + "/data";
    do {
        files.push_back(next);
        next = path + "/data." + std::to_string(files.size() - 1);
    } while (access(next.c_str(), F_OK) == 0);
    return files;
}

PerfFile::PerfFile(const std::string &path) : name_(path) {
    with_name_in_errors([&] {
        const std::vector<std::string> files = files_of(path);
        if (files[0] != path && access(files[0].c_str(), F_OK) != 0 && errno == ENOENT)
            refuse("it is a folder with no file named data");
        add_part(open_part(files[0]));
        read_header();
        for (const std::string &part : std::span(files).subspan(1))
            add_part(open_part(part));
    });
}

PerfFile::PerfFile(Fd file, std::string name) : name_(std::move(name)), is_copy_(true) {
    with_name_in_errors([&] {
        add_part(std::move(file));
        read_header();
    });
}

void PerfFile::add_part(Fd file) {
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
        refuse("it is not a regular file; perf must read it too, so save it first");
    last_written_ = std::max(last_written_, WallTime(duration_of(status.st_mtim)));
    const uint64_t size = status.st_size;
    parts_.push_back({std::move(file), size, {0, size}});
}

void PerfFile::Part::read(uint64_t offset, char *buffer, size_t count) const {
    for (size_t done = 0; done < count;) {
        const ssize_t result = pread(file.get(), buffer + done, count - done, offset + done);
        if (result == 0)
            refuse_damaged();
        if (result > 0)
            done += result;
        else if (errno != EINTR)
            refuse(error_text(errno));
    }
}

std::string PerfFile::Part::read(Section section) const {
    if (section.offset > size || section.size > size - section.offset)
        refuse_damaged();
    std::string bytes(section.size, '\0');
    read(section.offset, bytes.data(), bytes.size());
    return bytes;
}

void PerfFile::read_header() {
    Part &part = parts_.front();
    const std::string start = part.read({0, std::min(part.size, file_header_size)});
    if (start.starts_with("2ELIFREP"))
        refuse("it is from a machine of the other byte order; run ksymres on such a machine");
    if (start.starts_with("PERFFILE"))
        refuse("it is in the format of perf before Linux 3.4; record again with a newer perf");
    if (!start.starts_with("PERFILE2"))
        refuse(start.empty() ? "it is empty" : "it is not a file that perf record wrote");
    BinaryCursor header = fields_of(start);
    header.skip(sizeof(uint64_t));
    if (header.native<uint64_t>() == pipe_header_size) {
        part.records = {pipe_header_size, part.size - pipe_header_size};
        return;
    }
    event_size_ = header.native<uint64_t>();
    events_ = header.native<Section>();
    part.records = header.native<Section>();
    header.native<Section>(); // unused
    features_ = header.native<uint64_t>();
    if (part.records.size == 0)
        refuse("perf record has not finished it, or was killed");
    if (part.records.offset > part.size || part.records.size > part.size - part.records.offset)
        refuse_damaged();
}

void PerfFile::visit_events(const RecordVisitor &visit) const {
    const Part &part = parts_.front();
    const std::string table = part.read(events_);
    // Lists of IDs that overlap could take time without bound, so their total is limited.
    uint64_t bytes_of_ids = 0;
    for (BinaryCursor events = fields_of(table); !events.at_end();) {
        BinaryCursor attributes = fields_of(events.bytes(event_size_ - sizeof(Section)));
        std::string body = bytes_of(attributes.native<uint32_t>());
        attributes.native<uint32_t>(); // the table's own size counts
        body += bytes_of<uint32_t>(event_size_ - sizeof(Section));
        body += attributes.rest();
        const std::string ids = part.read(events.native<Section>());
        if ((bytes_of_ids += ids.size()) > part.size)
            refuse_damaged();
        visit({record_event, 0, body += ids});
    }
}

void PerfFile::visit_features(const RecordVisitor &visit) const {
    const Part &part = parts_.front();
    uint64_t next = part.records.offset + part.records.size;
    for (uint64_t feature = 0; feature <= last_feature; ++feature) {
        if (!(features_ >> feature & 1))
            continue;
        const auto section = fields_of(part.read({next, sizeof(Section)})).native<Section>();
        next += sizeof(Section);
        visit({record_feature, 0, bytes_of(feature) + part.read(section)});
    }
}

void PerfFile::walk(const RecordVisitor &visit, const Progress &progress) const {
    uint64_t done = 0, total = 0;
    for (const Part &part : parts_)
        total += part.records.size;
    std::string buffer(std::min<uint64_t>(total, chunk_size), '\0');

    // Returns how far it got, which is past the chunk if tracing data follow a record.
    const auto visit_chunk = [&](const Part &part, uint64_t offset, std::string_view chunk,
                                 CompressedRecords &compressed) -> uint64_t {
        const size_t size = chunk.size();
        while (const std::optional<Record> record = take_record(chunk)) {
            BinaryCursor fields = fields_of(record->body);
            if (record->type == record_compressed)
                compressed.unpack(record->body, visit);
            else if (record->type == record_compressed_aligned)
                compressed.unpack(fields.bytes(fields.native<uint64_t>()), visit);
            else if (record->type != record_tracing_data)
                visit(*record);
            else {
                const Section data{offset + size - chunk.size(), fields.native<uint32_t>()};
                visit({record_tracing_data, 0, part.read(data)});
                if (data.size > chunk.size())
                    return size - chunk.size() + data.size;
                chunk.remove_prefix(data.size);
            }
        }
        return size - chunk.size();
    };

    with_name_in_errors([&] {
        visit_events(visit);
        visit_features(visit);
        for (const Part &part : parts_) {
            CompressedRecords compressed;
            for (auto [offset, left] = part.records; left != 0;) {
                const size_t size = std::min<uint64_t>(left, buffer.size());
                part.read(offset, buffer.data(), size);
                const uint64_t used = visit_chunk(part, offset, {buffer.data(), size}, compressed);
                if (used == 0 || used > left)
                    refuse_damaged();
                offset += used;
                left -= used;
                if (done += used; progress)
                    progress(done, total);
            }
        }
    });
}

} // namespace ksr
