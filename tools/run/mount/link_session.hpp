// SPDX-License-Identifier: MIT
#pragma once

#include "base/fd.hpp"
#include "run/mount/covered_file.hpp"

#include <chrono>
#include <map>
#include <vector>

struct fuse_session;

namespace ksr::tool {

// Throws an Error if libfuse3 is not installed.
void load_fuse_library();

// A FUSE file system of one folder, with a link named N for the Nth covered file. After a fork,
// either process can answer, though not both at once.
class LinkSession {
public:
    // The device has been mounted.
    LinkSession(Fd device, std::vector<CoveredFile> files);
    LinkSession(const LinkSession &) = delete;
    LinkSession &operator=(const LinkSession &) = delete;

    int descriptor() const { return device_.get(); }
    const std::vector<CoveredFile> &files() const { return files_; }

    // Waits for one request, and answers it. False once nothing is mounted any more.
    bool answer_request();
    // Answers the last request that any process took, in case that one has died over it.
    void answer_again();
    // From now on, every link leads to the real file.
    void stop_serving() { is_serving_ = false; }

    std::string target_of(const CoveredFile &covered, pid_t opener);

private:
    struct HeldCopy {
        Fd file;
        std::chrono::steady_clock::time_point since;
    };

    Fd device_;
    std::vector<CoveredFile> files_;
    fuse_session *session_ = nullptr;
    char *request_ = nullptr; // in memory that a fork shares
    bool is_serving_ = true;
    std::map<pid_t, HeldCopy> copies_; // each stays open until its opener has followed the link
};

} // namespace ksr::tool
