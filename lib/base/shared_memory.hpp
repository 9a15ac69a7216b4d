// SPDX-License-Identifier: MIT
//
// Memory that the kernel writes and this process reads. Files are never mapped: see
// file_reader.hpp.
#pragma once

#include "base/file.hpp"

#include <bit>
#include <cstdint>

namespace ksr {

// A view of a device, a BPF map or a perf event. It outlasts the descriptor.
class SharedMemory {
public:
    enum class Access { read, write };

    SharedMemory(const Fd &source, size_t size, Access access = Access::read, off_t offset = 0);
    SharedMemory(SharedMemory &&other) noexcept
        : start_(std::exchange(other.start_, nullptr)), size_(other.size_) {}
    SharedMemory &operator=(SharedMemory &&) = delete;
    ~SharedMemory();

    const char *data() const { return static_cast<const char *>(start_); }

    template <class T>
    T *as() const {
        return static_cast<T *>(start_);
    }

    // The less significant half of a 64-bit count, which any processor can load in one step.
    uint32_t count_at(size_t offset) const noexcept {
        const auto *halves = reinterpret_cast<const uint32_t *>(data() + offset);
        return __atomic_load_n(&halves[std::endian::native == std::endian::big], __ATOMIC_ACQUIRE);
    }

    // Lets go of the source, but keeps the addresses readable.
    void replace_with_zeros();

    // For a mapping that fork() did not pass on, and whose addresses may be in use again.
    void forget() { start_ = nullptr; }

private:
    void *start_;
    size_t size_;
};

// Tells a child of the process that made it, with no system call.
class ForkMark {
public:
    ForkMark();
    ForkMark(const ForkMark &) = delete;
    ForkMark &operator=(const ForkMark &) = delete;
    ~ForkMark();

    bool in_child() const noexcept { return *mark_ == 0; }

private:
    char *mark_;
};

} // namespace ksr
