// SPDX-License-Identifier: MIT
//
// The stages that Input puts between a file and its text. They throw StreamError.
#pragma once

#include "base/decompressor.hpp"

#include <string>

namespace ksr {

class Reader {
public:
    // Small enough to stay in the processor's cache between the read and the scan.
    static constexpr size_t usual_size = 1 << 17;

    virtual ~Reader() = default;

    // Waits for at least one byte. Zero means the end. Give it room for usual_size bytes.
    virtual size_t read(std::span<char> room) = 0;
};

std::unique_ptr<Reader> read_descriptor(int fd, const std::string &name);

// Gives `start`, which must outlive it, and then whatever `rest` gives, if there is one.
std::unique_ptr<Reader> read_joined(std::string_view start, std::unique_ptr<Reader> rest);

// These convert `start`, and then whatever `rest` gives, if there is one.
std::unique_ptr<Reader> read_compressed(std::string_view start, std::unique_ptr<Reader> rest,
                                        const std::string &name);
// To UTF-8. The start has the byte order mark.
std::unique_ptr<Reader> read_utf16(std::string_view start, std::unique_ptr<Reader> rest,
                                   const std::string &name);

} // namespace ksr
