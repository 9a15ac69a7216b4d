// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <vector>

namespace ksr {

// The file that a user names with -o. Links, devices and pipes are written through, as by a shell's
// `>`. An ordinary file is replaced by atomic rename, so a failure leaves the old one whole.
//
//     OutputFile file(path, OutputFile::Access::shared, inputs); // before the work
//     Output output(file.start(), path);                         // after it
//     ...
//     output.flush();
//     file.commit();
//
// Every failure is a StreamError.
class OutputFile {
public:
    enum class Access { shared, owner_only };

    // Changes nothing yet. It refuses a file that cannot be written, that another OutputFile has
    // open, or that is one of the inputs under any name. Among those, "-" is standard input, and a
    // folder stands for the ELF files below it.
    OutputFile(std::string path, Access access, const std::vector<std::string> &inputs = {});
    OutputFile(const OutputFile &) = delete;
    OutputFile &operator=(const OutputFile &) = delete;
    ~OutputFile();

    // The descriptor to write to. A file that is written in place loses its content here.
    int start();
    // Gives the new content the file's name. Writing may go on afterwards.
    void commit();
    // Starts, writes and commits.
    void replace(std::string_view content, Durability durability = Durability::durable);
    void append(std::string_view content);
    // Waits for the disk.
    void sync();

    const std::string &path() const { return path_; }

private:
    void check(bool succeeded) const;
    void lock(const Fd &file) const;
    bool open_replacement(mode_t mode);

    std::string path_;
    Access access_;
    Fd target_;      // none if there was no such file
    Fd replacement_; // none if the target is written in place
    std::string temporary_name_;
    bool keeps_content_ = false;
    uint64_t size_ = 0;
};

} // namespace ksr
