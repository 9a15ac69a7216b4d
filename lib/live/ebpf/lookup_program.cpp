// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live/ebpf/lookup_program.hpp"

#include "host/host.hpp"
#include "live/backend_failure.hpp"
#include "live/ebpf/loading.hpp"

#include <algorithm>
#include <sched.h>
#include <unistd.h>

namespace ksr {
namespace {

using Context = LookupProgram::Context;
using Slot = LookupProgram::Slot;

constexpr size_t name_size = 48; // at the start of the map

Assembler assemble(const Fd &format, const Fd &map, size_t slots) {
    constexpr int context = BPF_REG_6;
    constexpr int count = BPF_REG_7;
    constexpr int output = BPF_REG_8;
    constexpr int scratch = -8; // on the stack
    Assembler as;
    as.copy(context, BPF_REG_1);
    as.load(count, context, offsetof(Context, count));
    as.store(BPF_REG_10, scratch, count);
    as.point_into_map(output, map, 0);
    as.point(BPF_REG_4, BPF_REG_10, scratch); // for either helper
    const size_t to_name = as.jump_if_equal(count, 0);

    // Unrolled, because the verifier allows only fixed offsets into the context.
    std::vector<size_t> to_done;
    for (size_t i = 0; i < slots; ++i) {
        if (i != 0) {
            to_done.push_back(as.jump_if_equal(count, i));
            as.point(BPF_REG_4, BPF_REG_10, scratch);
        }
        as.load(BPF_REG_1, context, offsetof(Context, addresses) + i * sizeof(uint64_t));
        as.store(BPF_REG_10, scratch, BPF_REG_1);
        as.point(BPF_REG_1, output, i * sizeof(Slot) + offsetof(Slot, text));
        as.set(BPF_REG_2, sizeof(Slot::text));
        as.point_into_map(BPF_REG_3, format, 0);
        as.set(BPF_REG_5, sizeof(uint64_t));
        as.call(BPF_FUNC_snprintf);
        as.store(output, i * sizeof(Slot) + offsetof(Slot, length), BPF_REG_0);
    }
    for (const size_t jump : to_done)
        as.land(jump);
    as.leave();

    as.land(to_name);
    as.copy(BPF_REG_1, output);
    as.set(BPF_REG_2, name_size);
    as.set(BPF_REG_3, 0);
    as.call(BPF_FUNC_kallsyms_lookup_name);
    as.load(BPF_REG_1, BPF_REG_10, scratch);
    as.store(context, offsetof(Context, addresses), BPF_REG_1);
    as.leave();
    return as;
}

std::string_view text_of(const Slot &slot) {
    if (slot.length <= 0 || slot.length > std::ssize(slot.text))
        throw_failure(KSYMRES_BACKEND_BPF, "bpf_snprintf failed",
                      slot.length < 0 ? -slot.length : EOVERFLOW);
    return {slot.text.data(), static_cast<size_t>(slot.length - 1)};
}

} // namespace

// We check the capability. The kernel's look-up of _stext checks the user namespace and
// kptr_restrict.
LookupProgram::LookupProgram() {
    if (!has_capability(CAP_SYSLOG))
        throw_access_denied();
    load(1);
    text_ = section("_stext", "_etext");
    if (text_.start == 0)
        throw Error(ENOENT, "eBPF cannot find the kernel's text");
}

// A container can hide /proc/modules, so the loader's own symbols must be missing too. One of them
// has its address taken, and cannot have been inlined.
bool LookupProgram::kernel_lacks_modules() {
    if (!lacks_modules_)
        lacks_modules_ = access("/proc/modules", F_OK) != 0 && address_of("do_free_init") == 0 &&
                         address_of("__module_address") == 0 &&
                         address_of("register_module_notifier") == 0;
    return *lacks_modules_;
}

Range LookupProgram::section(std::string_view first, std::string_view last) {
    const uint64_t start = address_of(first);
    return start != 0 ? Range::between(start, address_of(last)) : Range{};
}

// A name that the core lacks is looked for among the modules. Every core lists the ends of its
// text, but _end is the core's only if variables are listed too.
bool LookupProgram::lists_variables() {
    const Range whole = section("_stext", "_end");
    return whole.size != 0 && whole.contains(address_of("init_task"));
}

const std::array<Range, 3> &LookupProgram::image() {
    if (!image_)
        image_ = {section("_sinittext", "_einittext"),
                  lists_variables() ? section("_stext", "_end") : Range{},
                  lists_variables() ? section("__init_begin", "__init_end") : Range{}};
    return *image_;
}

// The time that the verifier takes grows with the number of slots.
void LookupProgram::load(size_t slots) {
    auto mark = std::make_unique<ForkMark>();
    // bpf_snprintf takes its format only from a frozen read-only map.
    const Fd format = create_constant_map({"%pS", sizeof "%pS"});
    Fd map = create_map(slots * sizeof(Slot), 0);
    program_ = load_program(BPF_PROG_TYPE_SYSCALL, assemble(format, map, slots));
    map_ = std::move(map);
    slot_count_ = slots;
    mark_ = std::move(mark);
}

void LookupProgram::reload_after_fork() {
    if (mark_->in_child())
        load(slot_count_);
}

uint64_t LookupProgram::address_of(std::string_view name) {
    if (const auto known = addresses_.find(name); known != addresses_.end())
        return known->second;
    if (name.size() >= name_size)
        throw std::logic_error("a symbol's name is too long for the eBPF program");
    reload_after_fork();
    std::string value(name);
    value.resize(slot_count_ * sizeof(Slot));
    write_map(map_, value.data());
    Context context{};
    const int result = run_program(program_, &context, sizeof context);
    if (result == -EPERM)
        throw_access_denied();
    if (result != 0 && result != -ENOENT)
        throw_failure(KSYMRES_BACKEND_BPF, "eBPF cannot look up a symbol", -result);
    return addresses_[std::string(name)] = result == 0 ? context.addresses[0] : 0;
}

bool LookupProgram::is_core(uint64_t address) {
    return text_.contains(address) ||
           std::ranges::any_of(image(), [&](Range part) { return part.contains(address); });
}

void LookupProgram::name(std::span<const uint64_t> addresses, std::span<std::string_view> texts) {
    // Any other can hit a BUG_ON() in __module_address(): see docs/security.md.
    if (!std::ranges::all_of(addresses, [&](uint64_t address) { return is_safe(address); }))
        throw std::logic_error("eBPF was asked for an address outside the core image");
    reload_after_fork();
    widen_if_worthwhile(addresses.size());
    // The last run too copies out the whole map.
    slots_.resize(std::max(slots_.size(), addresses.size() + slot_count_ - 1));
    for (size_t done = 0; done < addresses.size(); done += slot_count_) {
        Context context{.count = std::min(slot_count_, addresses.size() - done)};
        std::copy_n(&addresses[done], context.count, context.addresses.begin());
        run(context, &slots_[done]);
    }
    for (size_t i = 0; i < addresses.size(); ++i)
        texts[i] = text_of(slots_[i]);
}

// The first answer comes soonest from a program of one slot, and long batches from a wide one.
void LookupProgram::widen_if_worthwhile(size_t count) {
    constexpr size_t runs_that_equal_a_load = 256;
    if (count < 2 || batched_ > runs_that_equal_a_load)
        return;
    batched_ += count;
    try {
        if (batched_ > runs_that_equal_a_load)
            load(most_slots);
    } catch (const Error &) {
        // The process may have given up the right to load programs. The narrow one still works.
    }
}

// bpf_snprintf has three buffers for each CPU, which preempted tasks may be holding.
void LookupProgram::run(Context &context, Slot *slots) {
    constexpr int attempts = 100;
    const std::span filled(slots, context.count);
    for (int attempt = 0; attempt < attempts; ++attempt) {
        run_program(program_, &context, sizeof context);
        read_map(map_, slots);
        if (std::ranges::find(filled, -EBUSY, &Slot::length) == filled.end())
            return;
        sched_yield();
    }
}

} // namespace ksr
