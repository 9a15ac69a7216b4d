// SPDX-License-Identifier: MIT
#include "served/cached_text.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <sys/sendfile.h>
#include <sys/stat.h>

namespace ksr {
namespace {

// Ties a list of pieces to one text. The two are not replaced in one step.
struct TextIdentity {
    uint64_t inode, size, seconds, nanoseconds;
    bool operator==(const TextIdentity &) const = default;
};

struct PieceListHeader {
    TextIdentity text;
    uint64_t state;
};

TextIdentity identity_of(const Fd &text) {
    struct stat status {};
    fstat(text.get(), &status);
    return {status.st_ino, static_cast<uint64_t>(status.st_size),
            static_cast<uint64_t>(status.st_mtim.tv_sec),
            static_cast<uint64_t>(status.st_mtim.tv_nsec)};
}

Fd open_text(const std::string &name) {
    return Fd(open(RunFolder::path_of(name).c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
}

Fd begin_text(const RunFolder &folder, const std::string &name) {
    folder.begin_writing();
    return folder.create_unfinished(name);
}

} // namespace

CachedText::CachedText(const RunFolder &folder, std::string_view name)
    : folder_(folder), name_(name), file_(open_text(name_)) {
    const std::string list = file_ ? folder.load(name_ + ".pieces").value_or("") : "";
    PieceListHeader header{};
    list.copy(reinterpret_cast<char *>(&header), sizeof header);
    if (list.size() < sizeof header || header.text != identity_of(file_))
        return;
    state_ = header.state;
    pieces_.resize((list.size() - sizeof header) / sizeof(TextPiece));
    list.copy(reinterpret_cast<char *>(pieces_.data()), pieces_.size() * sizeof(TextPiece),
              sizeof header);
}

const TextPiece *CachedText::piece(uint64_t key) const {
    const auto found = std::ranges::find(pieces_, key, &TextPiece::key);
    return key != 0 && found != pieces_.end() ? &*found : nullptr;
}

Fd CachedText::open() const {
    Fd again(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    if (!again)
        throw_errno("cannot open the copy");
    return again;
}

TextWriter::TextWriter(const CachedText &old)
    : old_(old), file_(begin_text(old.folder_, old.name_)),
      output_(file_.get(), RunFolder::path_of(old.name_)) {}

TextWriter::~TextWriter() {
    old_.folder_.remove_unfinished(old_.name_);
}

void TextWriter::add(uint64_t key, const std::function<void(Output &)> &write) {
    const uint64_t offset = pieces_.empty() ? 0 : pieces_.back().offset + pieces_.back().size;
    pieces_.push_back({key, offset, 0});
    if (const TextPiece *kept = old_.piece(key)) {
        copy(*kept);
    } else {
        write(output_);
        output_.flush();
    }
    pieces_.back().size = lseek(file_.get(), 0, SEEK_CUR) - offset;
}

void TextWriter::copy(const TextPiece &piece) {
    const auto end = static_cast<off_t>(piece.offset + piece.size);
    for (auto at = static_cast<off_t>(piece.offset); at < end;)
        if (sendfile(file_.get(), old_.file_.get(), &at, end - at) <= 0)
            throw_errno("cannot write the copy");
}

Fd TextWriter::commit(uint64_t state) {
    const PieceListHeader header{identity_of(file_), state};
    std::string list(reinterpret_cast<const char *>(&header), sizeof header);
    list.append(reinterpret_cast<const char *>(pieces_.data()), pieces_.size() * sizeof(TextPiece));
    old_.folder_.publish(old_.name_);
    old_.folder_.store(old_.name_ + ".pieces", list);
    Fd text = open_text(old_.name_);
    if (!text)
        throw_errno("cannot open the copy");
    return text;
}

} // namespace ksr
