// SPDX-License-Identifier: MIT
#include "saved/dump/flattened_dump.hpp"

#include "base/binary_cursor.hpp"
#include "saved/dump/dump_headers.hpp"

#include <array>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace ksr {

Fd unflatten(const FileReader &file) {
    constexpr uint64_t header_size = 4096;
    if (file.size() > flattened_limit)
        throw Error(EFBIG, file.path() + " is a flattened dump of more than " +
                               describe_size(flattened_limit) +
                               "; rearrange it with makedumpfile -R");
    Fd whole(memfd_create("ksymres-dump", MFD_CLOEXEC));
    if (!whole)
        throw_errno("cannot rearrange " + file.path());

    for (auto at = static_cast<off_t>(header_size);;) {
        std::array<char, 16> record{};
        file.read_into(at, record);
        BinaryCursor fields({record.data(), record.size()}, "a record", std::endian::big);
        const auto place = fields.number<uint64_t>();
        const auto size = fields.number<uint64_t>();
        at += record.size();
        if (place == UINT64_MAX)
            return whole;
        if (size == 0 || size > file.size() - at || place > 2 * flattened_limit)
            refuse_dump(file.path(), "a piece of it is empty, or lies outside the file");
        if (lseek(whole.get(), static_cast<off_t>(place), SEEK_SET) < 0 ||
            sendfile(whole.get(), file.fd().get(), &at, size) != static_cast<ssize_t>(size))
            throw_errno("cannot rearrange " + file.path());
    }
}

} // namespace ksr
