// SPDX-License-Identifier: MIT
#include "source/file_source.hpp"

#include "base/decompress.hpp"
#include "base/error.hpp"
#include "base/input.hpp"
#include "core/kallsyms_order.hpp"
#include "saved/dump/dump.hpp"
#include "saved/image/kernel_file.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"
#include "saved/snapshot/followed_snapshot.hpp"
#include "saved/snapshot/snapshot.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace ksr {
namespace {

class FileSource final : public SymbolSource {
public:
    FileSource(ksymres_backend backend, KernelMap map) : backend_(backend), map_(std::move(map)) {}
    explicit FileSource(std::unique_ptr<Dump> dump)
        : backend_(KSYMRES_BACKEND_VMCORE), map_(dump->map()), dump_(std::move(dump)) {}

    explicit FileSource(FollowedSnapshot followed)
        : backend_(KSYMRES_BACKEND_SNAPSHOT), map_(followed.unshared),
          followed_(std::move(followed)) {}

    explicit FileSource(KernelFile kernel)
        : backend_(KSYMRES_BACKEND_VMLINUX), map_(kernel.around({})), kernel_(std::move(kernel)) {}

    Dump *dump() override { return dump_.get(); }
    std::shared_ptr<Timeline> timeline() override {
        return followed_ ? followed_->timeline : nullptr;
    }
    void go_to_time(uint64_t time) override { use(followed_.value().at(time)); }

    std::string omission() const override {
        if (followed_ && followed_->omits_code)
            return "code that took turns at one address";
        return dump_ ? dump_->omission() : "";
    }

    ksymres_backend backend() const override { return backend_; }
    KernelIdentity identify() override { return map_.identity; }
    std::vector<Module> modules(std::string_view name) override { return map_.modules(name); }
    KernelMap map(const Scope &) override {
        read_all();
        return map_;
    }

    std::unique_ptr<const BucketTable> core_table() override {
        read_all();
        return map_.images.empty() ? nullptr : map_.images.front().to_buckets();
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        // By then most pages of a kernel's table have been read, one at a time.
        constexpr size_t most_picked = 256;
        if (kernel_ && (picked_ += addresses.size()) <= most_picked)
            use(kernel_->around(addresses));
        else
            read_all();
        for (size_t i = 0; i < addresses.size(); ++i)
            answers[i] = finder_.find(addresses[i]);
    }

private:
    void use(KernelMap map) {
        map_ = std::move(map);
        finder_ = MapFinder(map_);
    }

    void read_all() {
        if (kernel_)
            use(kernel_->whole());
        kernel_.reset();
    }

    ksymres_backend backend_;
    KernelMap map_;
    MapFinder finder_{map_};
    std::unique_ptr<Dump> dump_;
    std::optional<FollowedSnapshot> followed_;
    std::optional<KernelFile> kernel_; // while map_ may be only a part of it
    size_t picked_ = 0;
};

// Linux 5.19-rc gave some of a module's symbols a NUL for their type.
void mend_nul_types(std::string &text) {
    constexpr std::string_view column(" \0 ", 3);
    if (text.find('\0') == std::string::npos)
        return;
    for (size_t at = 1; (at = text.find(column, at)) != std::string::npos; ++at)
        if (isxdigit(static_cast<uint8_t>(text[at - 1])))
            text[at + 1] = '?';
}

// Undoes what editors, terminals and mail do to a file of ASCII.
std::string restore_plain_text(std::string text, const std::string &path) {
    mend_nul_types(text);
    if (text.size() > 3 && text[0] != '\0' && text[1] == '\0' && text[3] == '\0')
        text.insert(0, "\xff\xfe"); // UTF-16 that lost its mark
    text = to_text(std::move(text), path);
    if (text.find('\n') == std::string::npos)
        std::ranges::replace(text, '\r', '\n');
    for (size_t at = 0; (at = text.find("\xc2\xa0", at)) != std::string::npos;)
        text.replace(at, 2, "  ");
    return text;
}

std::string load_whole(const std::string &path) {
    // Its size would otherwise be the complaint.
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                              is_dump(Content::open(path, 0).read(0, dump_magic_size).view))
        throw Error(EBADMSG, path + " is a dump; open it as a vmcore");
    return decompress(read_file(path, symbol_file_limit), symbol_file_limit, path);
}

std::unique_ptr<SymbolSource> open_snapshot(const std::string &path) {
    const Bytes content = Bytes::from(load_whole(path));
    if (is_followed_snapshot(content.view))
        return std::make_unique<FileSource>(parse_followed_snapshot(content, path));
    return std::make_unique<FileSource>(KSYMRES_BACKEND_SNAPSHOT, parse_snapshot(content, path));
}

} // namespace

KernelMap parse_symbol_file(std::string content, const std::string &path, uint64_t slide) {
    if (is_elf(content))
        throw Error(EBADMSG, path + " is an ELF file, not a list of symbols; open it as a vmlinux");
    if (is_boot_image(content))
        throw Error(EBADMSG,
                    path + " is a boot image, not a list of symbols; open it as a vmlinux");
    if (is_snapshot(content))
        throw Error(EBADMSG, path + " is a snapshot, not a list of symbols; open it as a snapshot");
    content = restore_plain_text(std::move(content), path);
    Listing listing = parse_listing(content, path);
    arrange_as_kallsyms(listing.core);
    return to_map(listing, slide);
}

std::unique_ptr<SymbolSource> open_file_source(ksymres_backend backend, const std::string &path,
                                               uint64_t slide) {
    if (backend == KSYMRES_BACKEND_VMCORE)
        return std::make_unique<FileSource>(std::make_unique<Dump>(path));
    if (backend == KSYMRES_BACKEND_SNAPSHOT)
        return open_snapshot(path);
    if (backend == KSYMRES_BACKEND_KALLSYMS)
        return std::make_unique<FileSource>(backend,
                                            parse_symbol_file(load_whole(path), path, slide));
    return std::make_unique<FileSource>(
        KernelFile(Content::open(path, unpacked_vmlinux_limit), slide));
}

} // namespace ksr
