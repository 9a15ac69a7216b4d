// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/return_address.hpp"
#include "profile/perf/load_times.hpp"
#include "profile/perf/module_file.hpp"
#include "profile/perf/reasons.hpp"
#include "profile/readers.hpp"

#include "source/history.hpp"

#include <array>
#include <unordered_map>

namespace ksr {

// Names a recording's kernel addresses after the code that was there at the time. The recording
// says whose an address was, and the symbols are believed only where they agree.
class KernelNames {
public:
    struct Frame {
        uint32_t location;
        bool is_named;
        InnerFrame as_inner = InnerFrame::ordinary;
    };

    KernelNames(const Recording &recording, const ReadOptions &options, Profile &profile)
        : recording_(recording), options_(options), profile_(profile) {}

    // Every kernel address of every sample comes through here.
    Frame frame_at(uint64_t address, uint64_t time) {
        const bool in_core = recording_.core_text.contains(address);
        const LoadedCode *code = in_core ? nullptr : recording_.code.at(address, time);
        if (!in_core && may_have_history_)
            if (const std::optional<Frame> frame = frame_from_history(address, time, code))
                return *frame;
        const auto [entry, is_new] = frames_.try_emplace({address, code});
        CachedFrames &known = entry->second;
        if (is_new && code)
            known.unchanged_since = unchanged_since(address, *code);
        const bool is_unchanged = time > known.unchanged_since;
        std::optional<Frame> &frame = known.frames[is_unchanged];
        if (!frame)
            frame = make_frame({address, time, is_unchanged}, code);
        return *frame;
    }

    const Reasons &reasons() const { return reasons_; }

private:
    // An address in one sample.
    struct Use {
        uint64_t address;
        uint64_t time;
        bool is_unchanged; // the code at this address seems not to have changed since then
    };
    struct CachedFrames {
        uint64_t unchanged_since = LoadTimes::never;
        std::array<std::optional<Frame>, 2> frames; // until that time, and after it
    };
    using Key = std::pair<uint64_t, const LoadedCode *>;
    struct Hash {
        size_t operator()(const Key &key) const noexcept {
            return key.first ^ reinterpret_cast<uintptr_t>(key.second) << 16;
        }
    };

    const Symbolizer &symbols();
    bool symbols_are_live();
    LoadTimes &load_times();
    bool is_in_place(const Symbol &symbol, const LoadedCode &code, uint64_t offset);
    uint64_t unchanged_since(uint64_t address, const LoadedCode &code);
    std::optional<Frame> frame_from_history(uint64_t address, uint64_t time,
                                            const LoadedCode *code);
    Frame make_frame(const Use &use, const LoadedCode *code);
    bool still_has(const LoadedCode &code, uint64_t address);
    Symbol guess(Symbol symbol, const std::string &reason, const std::string &subject);
    Symbol name_in_core(uint64_t address);
    Symbol name_in_module(const Use &use, const LoadedCode &module);
    Symbol name_from_file(uint64_t address, const LoadedCode &module);
    Symbol name_from_event(uint64_t address, const LoadedCode &code);

    const Recording &recording_;
    const ReadOptions &options_;
    Profile &profile_;
    std::optional<Symbolizer> symbols_;
    std::optional<LoadTimes> load_times_;
    bool may_have_history_ = recording_.events.is_monotonic() && recording_.knows_kernel();
    std::optional<History> history_;
    // By address and offset, then by the history's strings, of which equal ones are the same.
    std::map<std::tuple<uint64_t, uint64_t, const void *, const void *, const void *>, Frame>
        past_frames_;
    std::map<std::string, uint64_t> module_starts_; // now, of those with the recorded build
    std::map<const LoadedCode *, ModuleFile> module_files_;
    std::unordered_map<Key, CachedFrames, Hash> frames_;
    Reasons reasons_;
};

} // namespace ksr
