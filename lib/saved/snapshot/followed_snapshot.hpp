// SPDX-License-Identifier: MIT
//
// The snapshot that grows with each change, which is format version 2. docs/snapshots.md specifies
// it.
#pragma once

#include "base/output_file.hpp"
#include "core/timeline.hpp"

namespace ksr {

struct FollowedSnapshot {
    KernelMap core;
    std::shared_ptr<Timeline> timeline;
};

bool is_followed_snapshot(std::string_view content);

// EBADMSG if it is damaged. A last section that was cut short is left out.
FollowedSnapshot parse_followed_snapshot(const Bytes &content, const std::string &path);

// A file is the first of these, and then one or more of the second.
std::string serialize_followed_start(const KernelMap &core);
std::string serialize_changes(const Changes &changes);

class FollowedSnapshotWriter {
public:
    // Leaves the file as it is until start().
    FollowedSnapshotWriter(std::string path, const KernelMap &core, const Changes &first,
                           const std::vector<std::string> &inputs);

    void start();
    // Time alone is written once a second. After a failure, nothing more is.
    void add(const Changes &changes);
    // Writes the last time too, and waits for the disk.
    void finish();

private:
    void append(std::string_view bytes);

    OutputFile file_;
    std::string first_sections_;
    bool is_writing_ = false;
    size_t size_ = 0;
    uint64_t time_;
    uint64_t written_time_;
};

} // namespace ksr
