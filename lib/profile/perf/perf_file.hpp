// SPDX-License-Identifier: MIT
#pragma once

#include "base/clock.hpp"
#include "base/file.hpp"
#include "profile/perf/record.hpp"

#include <vector>

namespace ksr {

// The container that perf record writes. What cannot be read is EBADMSG.
class PerfFile {
public:
    // A file, or the folder that `perf record --threads` or `--kcore` makes.
    explicit PerfFile(const std::string &path);
    // A copy of what came through a pipe, or compressed. The name is for messages.
    PerfFile(Fd file, std::string name);

    // The file itself, or those in a folder.
    static std::vector<std::string> files_of(const std::string &path);

    const std::string &name() const { return name_; }
    bool is_copy() const { return is_copy_; }
    WallTime last_written() const { return last_written_; }

    // Visits every record, unpacked and in the order of the file, in constant memory. The events
    // and features of a file's header come as the records that a pipe would have for them. The
    // body of a record_tracing_data is the data that follow it.
    using Progress = std::function<void(uint64_t done, uint64_t total)>;
    void walk(const RecordVisitor &visit, const Progress &progress = {}) const;

private:
    struct Section {
        uint64_t offset;
        uint64_t size;
    };
    struct Part {
        Fd file;
        uint64_t size;
        Section records;

        std::string read(Section section) const;
        void read(uint64_t offset, char *buffer, size_t count) const;
    };

    template <class Action>
    void with_name_in_errors(Action action) const;
    void add_part(Fd file);
    void read_header();
    void visit_events(const RecordVisitor &visit) const;
    void visit_features(const RecordVisitor &visit) const;

    std::string name_;
    bool is_copy_ = false;
    WallTime last_written_;
    std::vector<Part> parts_; // only the first has a header
    Section events_{};
    uint64_t event_size_ = 0;
    uint64_t features_ = 0; // a bit for each of the first 64
};

} // namespace ksr
