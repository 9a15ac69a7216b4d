// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live/ebpf/guarded_sprint.hpp"

#include "core/grammar.hpp"
#include "kernel/structs.hpp"
#include "live/ebpf/loading.hpp"

#include <array>

namespace ksr {
namespace {

using SprintText = std::array<char, 512>;

struct SprintRequest {
    uint64_t address;
    BpfMemory::Guard guard;
};

} // namespace

GuardedSprint::GuardedSprint() : output_(create_map(sizeof(SprintText), 0)) {
    constexpr int request = BPF_REG_6;
    constexpr int scratch = -8; // on the stack
    const Fd format = create_constant_map({"%pS", sizeof "%pS"});
    Assembler as;
    as.copy(request, BPF_REG_1);
    as.point(BPF_REG_1, BPF_REG_10, scratch);
    as.set(BPF_REG_2, sizeof(uint32_t));
    as.load(BPF_REG_3, request, offsetof(SprintRequest, guard.address));
    as.call(BPF_FUNC_probe_read_kernel);
    as.load(BPF_REG_1, BPF_REG_10, scratch, BPF_W);
    as.load(BPF_REG_2, request, offsetof(SprintRequest, guard.value));
    as.set(BPF_REG_0, -ESTALE);
    const size_t to_end = as.jump_if_different(BPF_REG_1, BPF_REG_2);
    as.load(BPF_REG_1, request, offsetof(SprintRequest, address));
    as.store(BPF_REG_10, scratch, BPF_REG_1);
    as.point_into_map(BPF_REG_1, output_, 0);
    as.set(BPF_REG_2, sizeof(SprintText));
    as.point_into_map(BPF_REG_3, format, 0);
    as.point(BPF_REG_4, BPF_REG_10, scratch);
    as.set(BPF_REG_5, sizeof(uint64_t));
    as.call(BPF_FUNC_snprintf);
    as.land(to_end);
    as.leave();
    // Unlike a program of type SYSCALL, this kind cannot sleep, and runs under rcu_read_lock().
    program_ = load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, as);
}

std::optional<uint64_t> GuardedSprint::size_at(uint64_t address, BpfMemory::Guard guard) {
    SprintRequest request{address, guard};
    if (run_program(program_, &request, sizeof request) < 0)
        throw TornRead();
    SprintText text{};
    read_map(output_, text.data());
    const std::optional<SymbolText> symbol = parse_symbol(text.data());
    return symbol ? std::optional(symbol->size) : std::nullopt;
}

} // namespace ksr
