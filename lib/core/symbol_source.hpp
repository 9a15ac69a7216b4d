// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"

#include <span>

namespace ksr {

class Dump;
class Timeline;

// Stands for the state of all loaded code.
struct Generation {
    uint64_t number = 1;
    bool timed = false; // some changes cannot be seen, so the number also changes with time
};

// Where answers come from. One thread calls it at a time. The defaults suit a source that never
// changes.
class SymbolSource {
public:
    virtual ~SymbolSource() = default;

    virtual ksymres_backend backend() const = 0;

    // What follows must be no older than this moment.
    virtual void begin_call() {}

    // Never zero. Answers of that lifetime hold for as long as it stays the same.
    virtual uint64_t generation(Lifetime) { return 1; }
    // The same for any thread at any time, or zero if it would take a look at the kernel.
    virtual uint64_t peek_generation(Lifetime) const noexcept { return 1; }
    virtual Generation overall_generation() { return {}; }

    // No symbol lies below this.
    virtual uint64_t lowest_address() const { return 0; }

    virtual void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) = 0;

    // All of the core kernel at once, if that is to be had cheaply.
    virtual std::unique_ptr<const BucketTable> core_table() { return nullptr; }

    virtual KernelIdentity identify() = 0;

    // Newest first; only the one of that name, unless the name is empty.
    virtual std::vector<Module> modules(std::string_view name) = 0;

    virtual KernelMap map(const Scope &scope) = 0;

    virtual bool is_running_kernel() const { return false; }
    // What the source had to leave out, as a message. Empty if nothing.
    virtual std::string omission() const { return {}; }
    // Null unless the source has the kernel's memory too.
    virtual Dump *dump() { return nullptr; }
    // Null unless the source has recorded changes.
    virtual std::shared_ptr<Timeline> timeline() { return nullptr; }
    // Makes such a source answer as of that time. It must not have answered yet.
    virtual void go_to_time(uint64_t) {}
};

} // namespace ksr
