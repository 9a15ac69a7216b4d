// SPDX-License-Identifier: GPL-2.0-only OR MIT
//
// The eBPF program that calls %pS. It is attached to nothing, and runs only when asked to.
#pragma once

#include "base/shared_memory.hpp"
#include "core/answer.hpp"

#include <array>
#include <map>
#include <span>
#include <vector>

namespace ksr {

class LookupProgram {
public:
    // Applies the access rule, which bpf_snprintf does not, and fails with EPERM.
    LookupProgram();

    // Zero if there is no such symbol. A name that was asked for before takes no privilege.
    uint64_t address_of(std::string_view name);

    // Makes now the look-ups that the methods below would make when first they need them.
    void prepare() {
        image();
        kernel_lacks_modules();
    }

    uint64_t text_start() const { return text_.start; }
    bool is_core(uint64_t address);
    // Then no address can be a module's, and %pS is safe for all.
    bool kernel_lacks_modules();
    bool lists_variables(); // as with KALLSYMS_ALL
    bool is_safe(uint64_t address) { return is_core(address) || kernel_lacks_modules(); }

    // Every address must be safe. The texts last until the next call.
    void name(std::span<const uint64_t> addresses, std::span<std::string_view> texts);

    static constexpr size_t most_slots = 8;

    // What the program is run with.
    struct Context {
        // Zero asks for the address of the name in the map instead, which the kernel gives only to
        // those who may see addresses in /proc/kallsyms. The program then puts it in the first of
        // the addresses, and returns zero or a negative errno value.
        uint64_t count;
        std::array<uint64_t, most_slots> addresses;
    };

    struct Slot {
        int64_t length;             // of the text and its NUL, or a negative errno value
        std::array<char, 688> text; // room for a name of 511 bytes and all that may follow
    };

private:
    Range section(std::string_view first, std::string_view last);
    const std::array<Range, 3> &image();
    void load(size_t slots);
    void reload_after_fork();
    void widen_if_worthwhile(size_t count);
    void run(Context &context, Slot *slots);

    Fd program_;
    // Older verifiers let no helper use the context, so text goes through a map of slots.
    // Processes must therefore not share one.
    Fd map_;
    std::unique_ptr<ForkMark> mark_;
    size_t slot_count_ = 0; // the most that one run fills in
    size_t batched_ = 0;
    std::vector<Slot> slots_; // of every run of a call, since the texts point into them

    std::map<std::string, uint64_t, std::less<>> addresses_;
    Range text_;
    std::optional<std::array<Range, 3>> image_;
    std::optional<bool> lacks_modules_;
};

} // namespace ksr
