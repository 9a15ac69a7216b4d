// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace bench {

// Something that names addresses: ksymres, a peer or a floor.
class Namer {
public:
    virtual ~Namer() = default;
    // Returns how many got a name. Warm calls may come from several threads.
    virtual size_t name(std::span<const uint64_t> addresses) = 0;
};

// A backend of ksymres, perhaps with +locate, +detached or +privileged after it, or:
//   bcc      BCC's symbol cache
//   read     a bare read of /proc/kallsyms
//   each     the module's ioctl for every address, with no cache
//   ioctl    an ioctl that asks for nothing
//   buckets  a table with a bucket for each 256 bytes of text
std::unique_ptr<Namer> open_namer(const std::string &who);

} // namespace bench
