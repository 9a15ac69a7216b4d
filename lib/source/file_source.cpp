// SPDX-License-Identifier: MIT
#include "source/file_source.hpp"

#include "base/decompress.hpp"
#include "base/error.hpp"
#include "saved/dump/dump.hpp"
#include "saved/image/kernel_file.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"
#include "saved/snapshot/followed_snapshot.hpp"
#include "saved/snapshot/snapshot.hpp"
#include "source/file_kind.hpp"

#include <sys/stat.h>

namespace ksr {
namespace {

// A source whose symbols are all in one map.
class MapSource : public SymbolSource {
public:
    MapSource(ksymres_backend backend, KernelMap map) : backend_(backend), map_(std::move(map)) {}

    ksymres_backend backend() const override { return backend_; }
    KernelIdentity identify() override { return map_.identity; }
    std::vector<Module> modules(std::string_view name) override { return map_.modules(name); }
    KernelMap map(const Scope &) override { return map_; }

    std::unique_ptr<const BucketTable> core_table() override {
        return map_.images.empty() ? nullptr : map_.images.front().to_buckets();
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        for (size_t i = 0; i < addresses.size(); ++i)
            answers[i] = finder_.find(addresses[i]);
    }

protected:
    void use(KernelMap map) {
        map_ = std::move(map);
        finder_ = MapFinder(map_);
    }

private:
    ksymres_backend backend_;
    KernelMap map_;
    MapFinder finder_{map_};
};

class DumpSource final : public MapSource {
public:
    explicit DumpSource(std::unique_ptr<Dump> dump)
        : MapSource(KSYMRES_BACKEND_VMCORE, dump->map()), dump_(std::move(dump)) {}

    Dump *dump() override { return dump_.get(); }
    std::string omission() const override { return dump_->omission(); }

private:
    std::unique_ptr<Dump> dump_;
};

// Reads only the pages of a cached table that the first questions need.
class KernelFileSource final : public MapSource {
public:
    explicit KernelFileSource(KernelFile kernel)
        : MapSource(KSYMRES_BACKEND_VMLINUX, kernel.around({})), unread_(std::move(kernel)) {}

    KernelMap map(const Scope &scope) override {
        read_all();
        return MapSource::map(scope);
    }

    std::unique_ptr<const BucketTable> core_table() override {
        read_all();
        return MapSource::core_table();
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        // By then most pages of a kernel's table have been read, one at a time.
        constexpr size_t most_picked = 256;
        if (unread_ && (picked_ += addresses.size()) <= most_picked)
            use(unread_->around(addresses));
        else
            read_all();
        MapSource::resolve(addresses, answers);
    }

private:
    void read_all() {
        if (unread_)
            use(unread_->whole());
        unread_.reset();
    }

    std::optional<KernelFile> unread_;
    size_t picked_ = 0;
};

class FollowedSource final : public MapSource {
public:
    explicit FollowedSource(FollowedSnapshot followed)
        : MapSource(KSYMRES_BACKEND_SNAPSHOT, {}), followed_(std::move(followed)) {
        Timeline::Untimed untimed = followed_.timeline->map_untimed(followed_.core);
        use(std::move(untimed.proven));
        if (untimed.omits_code)
            likely_.emplace(KSYMRES_BACKEND_SNAPSHOT, std::move(untimed.likely));
    }

    std::shared_ptr<Timeline> timeline() override { return followed_.timeline; }
    void go_to_time(uint64_t time) override {
        use(followed_.timeline->map_at(time, followed_.core));
        likely_.reset();
    }
    std::string omission() const override {
        return likely_ ? "code whose addresses other code may have had at another time" : "";
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        MapSource::resolve(addresses, answers);
        for (size_t i = 0; likely_ && i < addresses.size(); ++i) {
            if (answers[i].status != KSYMRES_STATUS_UNKNOWN)
                continue;
            likely_->resolve(addresses.subspan(i, 1), answers.subspan(i, 1));
            if ((answers[i].guessed = answers[i].status != KSYMRES_STATUS_UNKNOWN))
                answers[i].reason = "code that was not recorded may have been there at another "
                                    "time, so give --at SECONDS";
        }
    }

private:
    FollowedSnapshot followed_;
    std::optional<MapSource> likely_;
};

// Files in /proc pose as regular files of no size.
Content open_content(const std::string &path, ksymres_backend expected) {
    if (struct stat status{};
        stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size != 0)
        return Content::open(path, 0);
    const bool is_small =
        expected == KSYMRES_BACKEND_KALLSYMS || expected == KSYMRES_BACKEND_SNAPSHOT;
    return {Bytes::from(read_file(path, is_small ? symbol_file_limit : unpacked_vmlinux_limit)),
            path};
}

std::string unpack_whole(const Content &content) {
    return decompress(content.file() ? read_file(content.path(), symbol_file_limit)
                                     : std::string(content.read(0, content.size()).view),
                      symbol_file_limit, content.path());
}

ksymres_backend choose_kind(const Content &content, const SourceRequest &request) {
    const ksymres_backend found = kind_of_file(content);
    const ksymres_backend asked = request.backend;
    if (found == KSYMRES_BACKEND_AUTO && asked != KSYMRES_BACKEND_AUTO)
        return asked;
    // Only a bare kernel has no magic bytes, and only text can be a list.
    if (found == KSYMRES_BACKEND_AUTO)
        return content.read(0, boot_magic_size).view.find('\0') != std::string_view::npos
                   ? KSYMRES_BACKEND_VMLINUX
                   : KSYMRES_BACKEND_KALLSYMS;
    if (found != asked && asked != KSYMRES_BACKEND_AUTO && !request.takes_any_kind)
        throw Error(EBADMSG, content.path() + " is not a " + backend_name(asked) +
                                 " file; open it as a " + backend_name(found) + " file");
    return found;
}

} // namespace

std::unique_ptr<SymbolSource> open_file_source(const SourceRequest &request) {
    const std::string &path = request.path.value();
    // A dump cannot come through a pipe, which its reader says before gigabytes are read.
    if (struct stat status{}; request.backend == KSYMRES_BACKEND_VMCORE &&
                              stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return std::make_unique<DumpSource>(std::make_unique<Dump>(path));

    const Content content = open_content(path, request.backend);
    const ksymres_backend kind = choose_kind(content, request);
    if (kind == KSYMRES_BACKEND_KALLSYMS)
        return std::make_unique<MapSource>(
            kind, parse_symbol_file(unpack_whole(content), path, request.slide));
    if (kind == KSYMRES_BACKEND_VMLINUX)
        return std::make_unique<KernelFileSource>(KernelFile(content, request.slide));

    require(request.slide == 0, "a dump or a snapshot knows its own slide");
    if (kind == KSYMRES_BACKEND_VMCORE)
        return std::make_unique<DumpSource>(std::make_unique<Dump>(path));
    const Bytes snapshot = Bytes::from(unpack_whole(content));
    if (is_followed_snapshot(snapshot.view))
        return std::make_unique<FollowedSource>(parse_followed_snapshot(snapshot, path));
    return std::make_unique<MapSource>(kind, parse_snapshot(snapshot, path));
}

} // namespace ksr
