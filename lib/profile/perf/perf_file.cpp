// SPDX-License-Identifier: MIT
#include "profile/perf/perf_file.hpp"

#include "profile/perf/unpacker.hpp"

#include <algorithm>
#include <fcntl.h>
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
void PerfFile::naming_the_file(Action action) const {
    try {
        action();
    } catch (const Error &error) {
        refuse("cannot read the recording " + name_ + ": " + error.what());
    }
}

PerfFile::PerfFile(const std::string &path) : name_(path) {
    naming_the_file([&] {
        struct stat status {};
        const bool is_folder = stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
        if (is_folder && access((path + "/data").c_str(), F_OK) != 0 && errno == ENOENT)
            refuse("it is a folder with no file named data");
        add_part(open_part(is_folder ? path + "/data" : path));
        read_header();
        while (is_folder) {
            const std::string part = path + "/data." + std::to_string(parts_.size() - 1);
            if (access(part.c_str(), F_OK) != 0)
                break;
            add_part(open_part(part));
        }
    });
}

PerfFile::PerfFile(Fd file, std::string name) : name_(std::move(name)) {
    naming_the_file([&] {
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
    Cursor header(start);
    header.skip_words(1);
    if (header.take_word() == pipe_header_size) {
        part.records = {pipe_header_size, part.size - pipe_header_size};
        return;
    }
    event_size_ = header.take_word();
    events_ = header.take<Section>();
    part.records = header.take<Section>();
    header.take<Section>(); // unused
    features_ = header.take_word();
    if (part.records.size == 0)
        refuse("perf record has not finished it, or was killed");
    if (part.records.offset > part.size || part.records.size > part.size - part.records.offset)
        refuse_damaged();
}

void PerfFile::visit_events(const RecordVisitor &visit) const {
    const Part &part = parts_.front();
    const std::string table = part.read(events_);
    // Honest lists of IDs do not overlap. Others could take time without bound.
    uint64_t bytes_of_ids = 0;
    for (Cursor events(table); !events.at_end();) {
        Cursor attributes(events.take(event_size_ - sizeof(Section)));
        std::string body = bytes_of(attributes.take<uint32_t>());
        attributes.take<uint32_t>(); // the table's own size counts
        body += bytes_of<uint32_t>(event_size_ - sizeof(Section));
        body += attributes.take(attributes.left());
        const std::string ids = part.read(events.take<Section>());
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
        const auto section = Cursor(part.read({next, sizeof(Section)})).take<Section>();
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
    const auto visit_chunk = [&](std::string_view chunk, Unpacker &unpacker) -> uint64_t {
        const size_t size = chunk.size();
        while (const std::optional<Record> record = take_record(chunk)) {
            Cursor fields(record->body);
            if (record->type == record_compressed)
                unpacker.unpack(record->body, visit);
            else if (record->type == record_compressed_aligned)
                unpacker.unpack(fields.take(fields.take_word()), visit);
            else if (record->type != record_tracing_data)
                visit(*record);
            else if (const uint64_t skipped = fields.take<uint32_t>(); skipped <= chunk.size())
                chunk.remove_prefix(skipped);
            else
                return size - chunk.size() + skipped;
        }
        return size - chunk.size();
    };

    naming_the_file([&] {
        visit_events(visit);
        visit_features(visit);
        for (const Part &part : parts_) {
            Unpacker unpacker;
            for (auto [offset, left] = part.records; left != 0;) {
                const size_t size = std::min<uint64_t>(left, buffer.size());
                part.read(offset, buffer.data(), size);
                const uint64_t used = visit_chunk({buffer.data(), size}, unpacker);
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
