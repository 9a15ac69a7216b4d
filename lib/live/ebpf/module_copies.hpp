// SPDX-License-Identifier: MIT
#pragma once

#include "host/change_detector.hpp"
#include "live/ebpf/freed_init.hpp"
#include "live/ebpf/memory.hpp"

namespace ksr {

// The running kernel's modules as of the last poll, with the tables that have been needed.
// Whatever reads throws TornRead if a module has come or gone since.
class ModuleCopies {
public:
    ModuleCopies(BpfMemory &memory, const Btf &btf);

    // One system call while nothing changes. A change ends the strings of earlier answers.
    PollResult poll(bool counter_moved);

    bool contains(uint64_t address) const { return place_of(address) != nullptr; }
    // For an address that they contain.
    Answer find(uint64_t address);
    const Span *find_freed(uint64_t address);

    // Newest first; all, if the name is empty.
    std::vector<Module> list(std::string_view name) const;
    std::vector<Image> images(const Scope &scope);

private:
    struct Place {
        Range region;
        size_t module;
    };

    bool is_unchanged(uint64_t sequence);
    const Place *place_of(uint64_t address) const;
    Image &image(size_t module);
    const Image &image_with_data_rule(size_t module);
    void find_data_rule();

    BpfMemory &memory_;
    // The kernel adds a module to this tree before %pS sees it, and takes each region out of it a
    // grace period before it is freed. So its sequence count guards every read.
    uint64_t tree_ = 0;
    uint64_t head_ = 0;
    std::optional<ModuleReader> reader_; // if the kernel has modules at all
    FreedInitReader freed_reader_;
    DataRule data_rule_ = DataRule::unknown;
    bool may_probe_ = true;

    std::optional<uint64_t> sequence_;
    PollResult last_poll_;
    bool is_outdated_ = false; // whatever the sequence says
    std::vector<ModuleInMemory> modules_;
    std::vector<Place> places_; // by address
    std::vector<std::optional<Image>> images_;
    std::optional<std::vector<Span>> freed_;
};

} // namespace ksr
