// SPDX-License-Identifier: MIT
#include "profile/perf/user_names.hpp"

#include "base/input.hpp"
#include "host/host.hpp"
#include "oops/boot/boot.hpp"
#include "profile/user/build_id_paths.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

namespace ksr {
namespace {

constexpr std::string_view vdso_name = "[vdso]";

std::unique_ptr<UserElf> own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds numbers
    const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return nullptr;
    return UserElf::from({reinterpret_cast<const char *>(header),
                          header->e_shoff + size_t{header->e_shnum} * header->e_shentsize});
}

// The kernel makes a signal handler return to the first byte of these.
bool is_signal_return(std::string_view name) {
    return name == "__restore_rt" || name == "__kernel_rt_sigreturn";
}

} // namespace

UserNames::UserNames(const Recording &recording, const ReadOptions &options, Profile &profile)
    : recording_(recording), options_(options), profile_(profile),
      files_(recording.tasks.files().size()), recent_(1 << recent_bits) {}

// The list at the end of a recording is by path, so it is no use for a path that was reused.
std::string UserNames::recorded_build_id(const MappedFile &mapped) const {
    const auto listed = recording_.user_build_ids.find(mapped.path);
    if (!mapped.build_id.empty() || listed == recording_.user_build_ids.end() ||
        listed->second.size() != 1 || recording_.reused_paths.contains(mapped.path))
        return mapped.build_id;
    return *listed->second.begin();
}

void UserNames::open_jit_map(File &file, const UserMapping &mapping) try {
    constexpr size_t limit = 1 << 30;
    file.path = JitMap::path_for(mapping.process);
    file.why_no_name = "JIT code is named from {}, which the program must be told to write.";
    struct stat status {};
    if (stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return;
    // Files' times come from a clock that lags by up to a tick.
    const WallTime written = WallTime(duration_of(status.st_mtim)) + std::chrono::milliseconds(50);
    if (clock().latest_at(written) < mapping.process_start) {
        file.why_no_name = "An earlier process with the same ID left {}.";
        return;
    }
    file.jit_map.emplace(read_text(file.path, limit));
    file.proven_after = 0;
    file.why_no_name = "Some JIT code is not listed in {}.";
} catch (const Error &) {
    file.why_no_name = "Cannot read {}.";
}

// The vDSO is a part of the kernel, which has one for each word size.
bool UserNames::has_own_vdso(const UserMapping &mapping) {
    return sizeof(void *) == 8 && mapping.range.start >> 32 != 0 &&
           recording_.release == kernel_release() && clock().fits_this_boot();
}

std::unique_ptr<UserElf> UserNames::find_elf(File &file, const UserMapping &mapping,
                                             const MappedFile &mapped) {
    const auto has_build_id = [&](const std::unique_ptr<UserElf> &elf) {
        return elf && compare_build_ids(elf->build_id(), file.build_id) == BuildMatch::same;
    };
    std::unique_ptr<UserElf> likely;
    // The second is for a process in a container, while it runs.
    for (const std::string &root :
         {std::string(), "/proc/" + std::to_string(mapping.process) + "/root"}) {
        struct stat status {};
        const std::string path = root + mapped.path;
        if (!mapped.path.starts_with('/') || stat(path.c_str(), &status) != 0)
            continue;
        std::unique_ptr<UserElf> elf = UserElf::open(path);
        if (has_build_id(elf)) {
            // perf read the listed ID when it stopped, so it may be that of a later build.
            const uint64_t written = clock().at(WallTime(duration_of(status.st_mtim)));
            file.proven_after =
                mapped.build_id.empty() && written <= recording_.last_time ? written : 0;
            return elf;
        }
        if (elf && !file.build_id.empty()) {
            file.why_no_name = "The build ID of {} is not the recorded one.";
        } else if (elf && status.st_ino == mapped.inode) {
            file.proven_after = clock().latest_at(WallTime(duration_of(status.st_ctim)));
            return elf;
        } else if (!likely) {
            likely = std::move(elf);
        }
    }
    const bool is_vdso = mapped.path == vdso_name;
    if (file.build_id.empty() && !(is_vdso && has_own_vdso(mapping)))
        return likely;

    file.proven_after = 0;
    if (file.build_id.empty())
        return own_vdso();
    std::unique_ptr<UserElf> copy =
        UserElf::open(perf_cache_of(file.build_id) + (is_vdso ? "/vdso" : "/elf"));
    if (!has_build_id(copy) && is_vdso)
        copy = own_vdso();
    return has_build_id(copy) ? std::move(copy) : nullptr;
}

void UserNames::open_elf(File &file, const UserMapping &mapping, const MappedFile &mapped) {
    file.path = mapped.path;
    file.build_id = recorded_build_id(mapped);
    file.why_no_name = "Cannot read {}.";
    const std::unique_ptr<UserElf> elf = find_elf(file, mapping, mapped);
    const std::string build_id = elf ? elf->build_id() : file.build_id;
    if (file.proven_after != RecordingClock::never)
        file.build_id = build_id;
    file.functions.emplace(elf.get(), FileFunctions::Search{mapped.path,
                                                            build_id,
                                                            {mapping.offset, mapping.range.size},
                                                            options_.debug_folders});
    profile_.files_read.push_back(file.functions->debug_path());
    // Nothing can be done about the vDSO, or about what a whole table leaves out.
    if (!mapped.path.starts_with('/') || (elf && file.functions->has_symtab()))
        file.why_no_name = nullptr;
    else if (elf)
        file.why_no_name = "The symbols were stripped from {}; install debug packages.";
}

UserNames::Frame UserNames::make_frame(File &file, const MappedFile &mapped, uint64_t offset,
                                       bool is_return_address, Proof proof) {
    if (is_return_address && !(file.functions && is_signal_return(file.functions->at(offset))))
        --offset;
    JitMap::Found found;
    if (file.jit_map)
        found = file.jit_map->at(offset);
    else if (file.functions)
        found.name = file.functions->at(offset);

    const std::string doubt =
        proof == lost_records
            ? "perf lost records, which may have told of other files in the place "
              "of {}; record with a larger -m or a lower -F."
        : proof == unproven_file ? "Nothing shows that {} has not changed since it was mapped. "
                                   "perf record --buildid-mmap would."
        : found.was_reused       ? "Several functions had one address in turn in {}."
                                 : "";
    const bool is_named = !found.name.empty() && (doubt.empty() || options_.source.guess);
    const bool has_reason = !is_named && (!found.name.empty() || file.why_no_name);
    if (has_reason)
        reasons_.add(found.name.empty() ? file.why_no_name
                                        : doubt + " --guess gives the likely names.",
                     file.path);

    const std::string stand_in = name_for_file(mapped.path);
    const Function function = is_named
                                  ? Function{FrameKind::user, found.name, file.path, !doubt.empty()}
                                  : Function{FrameKind::user, stand_in, mapped.path};
    const bool has_position = proof == proven && mapped.jit_process == 0;
    return {has_position ? profile_.location_in_file(function, file.build_id, offset)
                         : profile_.location_of(function),
            has_reason};
}

UserNames::Frame UserNames::frame_at(const UserMapping *mapping, uint64_t address, uint64_t time,
                                     bool is_return_address) {
    if (!mapping) {
        if (!unknown_)
            unknown_ = profile_.location_of_file("");
        return {*unknown_};
    }
    const MappedFile &mapped = *recording_.tasks.files()[mapping->file];
    std::unique_ptr<File> &file = files_[mapping->file];
    if (!file) {
        file = std::make_unique<File>();
        if (mapped.jit_process != 0)
            open_jit_map(*file, *mapping);
        else
            open_elf(*file, *mapping, mapped);
        profile_.files_read.push_back(file->path);
    }

    const Proof proof = time < file->proven_after                                   ? unproven_file
                        : recording_.code.lost_records_between(mapping->time, time) ? lost_records
                                                                                    : proven;
    const uint64_t offset = address - mapping->range.start + mapping->offset;
    const uint64_t key = 2 * offset + is_return_address;
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    RecentFrame &recent = recent_[(key + mapping->file) * golden_ratio >> (64 - recent_bits)];
    if (proof == proven && recent.file == file.get() && recent.key == key)
        return recent.frame;
    std::optional<Frame> &frame = file->frames[key][proof];
    if (!frame)
        frame = make_frame(*file, mapped, offset, is_return_address, proof);
    if (proof == proven)
        recent = {file.get(), key, *frame};
    return *frame;
}

} // namespace ksr
