// SPDX-License-Identifier: MIT
#include "host/bpf_programs.hpp"

#include "host/bpf_call.hpp"

#include <algorithm>
#include <cerrno>

namespace ksr {
namespace {

std::optional<std::vector<uint32_t>> list_ids(bpf_cmd command) {
    std::vector<uint32_t> ids;
    BpfRequest next;
    while (next.send(command) == 0)
        ids.push_back(next.attr.start_id = next.attr.next_id);
    if (errno != ENOENT)
        return std::nullopt;
    return ids;
}

// Of a program or a link. Zero if that has gone.
template <class Info>
uint32_t type_of(bpf_cmd open_command, uint32_t id) {
    Info info{};
    return get_bpf_info(open_bpf_object(open_command, id), info) ? info.type : 0;
}

// The kinds that are known to need none are named, so that a new kind counts as having one.
bool link_may_have_trampoline(uint32_t id) {
    constexpr uint32_t last_known_type = 14; // BPF_LINK_TYPE_SOCKMAP
    const uint32_t type = type_of<bpf_link_info>(BPF_LINK_GET_FD_BY_ID, id);
    return type == BPF_LINK_TYPE_TRACING || type > last_known_type;
}

// These kinds can be attached without such a link.
bool program_may_have_trampoline(uint32_t id) {
    const uint32_t type = type_of<bpf_prog_info>(BPF_PROG_GET_FD_BY_ID, id);
    return type == BPF_PROG_TYPE_LSM || type == BPF_PROG_TYPE_STRUCT_OPS ||
           type == BPF_PROG_TYPE_XDP;
}

} // namespace

bool may_list_bpf_programs() {
    return BpfRequest().send(BPF_PROG_GET_NEXT_ID) == 0 || errno == ENOENT;
}

std::optional<std::vector<uint32_t>> bpf_program_ids() {
    return list_ids(BPF_PROG_GET_NEXT_ID);
}

std::vector<uint32_t> bpf_link_ids() {
    return list_ids(BPF_LINK_GET_NEXT_ID).value_or(std::vector<uint32_t>());
}

std::vector<Range> bpf_functions(const std::vector<uint32_t> &ids) {
    // The kernel allows 256 functions in a program, and adds a hidden one.
    constexpr uint32_t most_functions = 512;
    std::vector<uint64_t> starts(most_functions);
    std::vector<uint32_t> sizes(most_functions);
    std::vector<Range> functions;
    for (const uint32_t id : ids) {
        bpf_prog_info info{};
        info.jited_ksyms = bpf_pointer(starts.data());
        info.jited_func_lens = bpf_pointer(sizes.data());
        info.nr_jited_ksyms = info.nr_jited_func_lens = most_functions;
        // The kernel clears the pointers if it hides addresses from the caller.
        if (!get_bpf_info(open_bpf_object(BPF_PROG_GET_FD_BY_ID, id), info) || !info.jited_ksyms ||
            !info.jited_func_lens)
            continue;
        for (uint32_t i = 0; i < std::min(info.nr_jited_ksyms, most_functions); ++i)
            if (sizes[i] != 0)
                functions.push_back({starts[i], sizes[i]});
    }
    return functions;
}

bool BpfProgramIndex::is_loaded(uint64_t start) {
    for (;;) {
        if (const auto known = id_by_start_.find(start); known != id_by_start_.end()) {
            if (open_bpf_object(BPF_PROG_GET_FD_BY_ID, known->second))
                return true;
            id_by_start_.erase(known);
        }
        BpfRequest next;
        next.attr.start_id = last_id_;
        if (next.send(BPF_PROG_GET_NEXT_ID) != 0)
            return false;
        last_id_ = next.attr.next_id;
        for (const Range code : bpf_functions({last_id_}))
            id_by_start_[code.start] = last_id_;
    }
}

bool may_have_bpf_trampolines(const std::vector<uint32_t> &program_ids) {
    return std::ranges::any_of(bpf_link_ids(), link_may_have_trampoline) ||
           std::ranges::any_of(program_ids, program_may_have_trampoline);
}

std::optional<bool> kallsyms_lists_bpf() {
    const auto hardened = try_read_file("/proc/sys/net/core/bpf_jit_harden");
    const auto listed = try_read_file("/proc/sys/net/core/bpf_jit_kallsyms");
    if (!hardened || !listed)
        return std::nullopt;
    return *hardened == "0\n" && *listed == "1\n";
}

} // namespace ksr
