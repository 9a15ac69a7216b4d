// SPDX-License-Identifier: MIT
#pragma once

#include "core/range_history.hpp"

#include <string>

namespace ksr {

// Kernel code outside the core image.
struct LoadedCode {
    enum class Kind : uint8_t { module, bpf, stub };
    // Whether the recording would tell of its unloading. If not, other code may have taken its
    // place.
    enum class Unloads : uint8_t { recorded, not_watched, lost };

    Kind kind;
    std::string name; // of the module, or of the one symbol that the others are
    Range range;
    std::string path; // where perf found a module's file
    Unloads unloads = Unloads::recorded;
};

// The modules, BPF programs and trampolines that a recording tells of.
class CodeHistory {
public:
    // Whether perf would have heard of any removal. The kernel tells it only of those by the tasks
    // that it watches, and of a module's only through a tracepoint.
    struct Watched {
        bool symbols;
        bool modules;
    };

    // In any order, and all before finish(). perf lists modules only when it starts.
    void add_module(LoadedCode module) { code_.push_back(std::move(module)); }
    void remove_module(std::string name, uint64_t time);
    void add_symbol(LoadedCode symbol, uint64_t time);
    void remove_symbol(LoadedCode symbol, uint64_t time);
    void note_loss(uint64_t time) { losses_.push_back(time); }
    void finish(Watched watched);

    const std::vector<LoadedCode> &all() const { return code_; }
    bool lost_records_between(uint64_t from, uint64_t until) const;
    // Null if the recording does not say.
    const LoadedCode *at(uint64_t address, uint64_t time) const;

private:
    struct Change {
        uint64_t time;
        bool is_removal;
        LoadedCode code;
    };

    void place_modules();
    void replay_changes(Watched watched);
    LoadedCode::Unloads unloads_between(uint64_t from, uint64_t until, bool is_watched) const;

    std::vector<LoadedCode> code_;
    std::vector<Change> changes_;
    std::vector<uint64_t> losses_;
    // Apart, since a module's size counts its data, which may lie elsewhere.
    RangeHistory modules_;
    RangeHistory symbols_;
};

} // namespace ksr
