// SPDX-License-Identifier: MIT
#pragma once

#include "base/file_reader.hpp"
#include "core/target.hpp"

struct _kdump_ctx; // NOLINT(bugprone-reserved-identifier): libkdumpfile's name

namespace ksr {

// A dump as libkdumpfile presents it: that library knows the formats and walks the page tables.
class DumpFile {
public:
    explicit DumpFile(const std::string &path);

    const std::string &vmcoreinfo() const { return vmcoreinfo_; }
    Target target() const;

    bool read(uint64_t address, void *buffer, size_t size);
    // Of the latest failure, in the library's words.
    std::string problem() const;

private:
    void open(bool is_elf_dump);

    std::shared_ptr<const FileReader> file_;
    std::shared_ptr<_kdump_ctx> context_;
    std::string vmcoreinfo_;
    bool has_large_blocks_ = false; // larger than the kernel's pages
};

} // namespace ksr
