// SPDX-License-Identifier: MIT
#include "base/shared_memory.hpp"

#include "base/error.hpp"

#include <sys/mman.h>

namespace ksr {

SharedMemory::SharedMemory(const Fd &source, size_t size, Access access, off_t offset)
    : start_(mmap(nullptr, size, PROT_READ | (access == Access::write ? PROT_WRITE : 0), MAP_SHARED,
                  source.get(), offset)),
      size_(size) {
    if (start_ == MAP_FAILED)
        throw_errno("cannot map the kernel's memory");
}

SharedMemory::~SharedMemory() {
    if (start_)
        munmap(start_, size_);
}

void SharedMemory::replace_with_zeros() {
    (void)mmap(start_, size_, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

ForkMark::ForkMark()
    : mark_(static_cast<char *>(
          mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (mark_ == MAP_FAILED)
        throw std::bad_alloc();
    if (madvise(mark_, 1, MADV_WIPEONFORK) != 0) {
        const int code = errno;
        munmap(mark_, 1);
        throw_errno("cannot mark this process", code);
    }
    *mark_ = 1;
}

ForkMark::~ForkMark() {
    munmap(mark_, 1);
}

} // namespace ksr
