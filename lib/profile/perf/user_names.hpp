// SPDX-License-Identifier: MIT
#pragma once

#include "profile/perf/reasons.hpp"
#include "profile/perf/recording_clock.hpp"
#include "profile/readers.hpp"
#include "profile/user/file_functions.hpp"
#include "profile/user/jit_map.hpp"

#include <array>

namespace ksr {

// Names a recording's user addresses. A file gives names only where it is shown to be the one that
// was mapped: by its build ID, or by its inode and age.
class UserNames {
public:
    struct Frame {
        uint32_t location;
        bool has_reason; // it has no name, and reasons() says why
    };

    UserNames(const Recording &recording, const ReadOptions &options, Profile &profile);

    // The mapping may be null.
    Frame frame_at(const UserMapping *mapping, uint64_t address, uint64_t time,
                   bool is_return_address);

    const Reasons &reasons() const { return reasons_; }

private:
    struct File {
        std::string path; // of what gives the names
        std::string build_id;
        std::optional<FileFunctions> functions;
        std::optional<JitMap> jit_map;
        // Later samples are known to be in this very file.
        uint64_t proven_after = RecordingClock::never;
        const char *why_no_name = nullptr;
        // By twice the offset, plus one for a return address; then by Proof.
        std::unordered_map<uint64_t, std::array<std::optional<Frame>, 3>> frames;
    };
    enum Proof { proven, unproven_file, lost_records };

    struct RecentFrame {
        const File *file = nullptr;
        uint64_t key;
        Frame frame;
    };
    static constexpr unsigned recent_bits = 14;

    const RecordingClock &clock() { return clock_ ? *clock_ : clock_.emplace(recording_); }
    std::string recorded_build_id(const MappedFile &mapped) const;
    void open_jit_map(File &file, const UserMapping &mapping);
    bool has_own_vdso(const UserMapping &mapping);
    std::unique_ptr<UserElf> find_elf(File &file, const UserMapping &mapping,
                                      const MappedFile &mapped);
    void open_elf(File &file, const UserMapping &mapping, const MappedFile &mapped);
    Frame make_frame(File &file, const MappedFile &mapped, uint64_t offset, bool is_return_address,
                     Proof proof);

    const Recording &recording_;
    const ReadOptions &options_;
    Profile &profile_;
    std::optional<RecordingClock> clock_;
    std::vector<std::unique_ptr<File>> files_; // as in TaskHistory; null until one is needed
    // Proven frames, by a hash of their key. This is quicker than a file's own table.
    std::vector<RecentFrame> recent_;
    std::optional<uint32_t> unknown_;
    Reasons reasons_;
};

} // namespace ksr
