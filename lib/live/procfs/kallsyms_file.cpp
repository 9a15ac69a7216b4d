// SPDX-License-Identifier: MIT
#include "live/procfs/kallsyms_file.hpp"

#include "base/number.hpp"
#include "base/path.hpp"
#include "core/answer.hpp"
#include "host/host.hpp"

#include <array>
#include <fcntl.h>
#include <unistd.h>

namespace ksr {
namespace {

// `ksymres run` answers an open of the plain path with a copy, which would be stale when the
// descriptor is read again. Its hooks know only that path, and its link resolves to the real file.
std::string path_of_real_file() {
    const std::string real = real_path(KallsymsFile::path);
    return real.empty() || real == KallsymsFile::path ? "/proc/./kallsyms" : real;
}

} // namespace

KallsymsFile::KallsymsFile() : file_(open(path_of_real_file().c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_)
        throw_errno(std::string("cannot open ") + path);
    constexpr std::string_view wanted = " _stext\n";
    size_t found = std::string::npos;
    for (size_t from = 0; (found = text_.find(wanted, from)) == std::string::npos;) {
        from = text_.size() - std::min(text_.size(), wanted.size());
        if (!read_page())
            throw Error(ENODATA, "/proc/kallsyms has no _stext; a container may be masking it");
    }
    std::string_view line = std::string_view(text_).substr(text_.rfind('\n', found) + 1);
    text_start_ = take_number(line, 16).value_or(0);
    if (text_start_ == 0)
        throw_access_denied();
}

// The kernel gives one page for each call. With an offset of our own, no other process that has
// the descriptor can take lines away from us.
bool KallsymsFile::read_page() {
    std::array<char, page_size> page;
    ssize_t count = -1;
    do
        count = pread(file_.get(), page.data(), page.size(), static_cast<off_t>(text_.size()));
    while (count < 0 && errno == EINTR);
    if (count < 0)
        throw_errno(std::string("cannot read ") + path);
    text_.append(page.data(), count);
    return count != 0;
}

std::string KallsymsFile::read(bool with_bpf) {
    text_.reserve(16 << 20);
    prefer_huge_pages(text_.data(), text_.capacity());
    constexpr std::string_view label = "\t[bpf]\n";
    for (size_t from = 0; read_page(); from = text_.size() - std::min(text_.size(), label.size())) {
        if (const size_t found = with_bpf ? text_.npos : text_.find(label, from);
            found != text_.npos) {
            text_.resize(text_.rfind('\n', found) + 1);
            break;
        }
    }
    return std::exchange(text_, {});
}

} // namespace ksr
