// SPDX-License-Identifier: MIT
//
// The loaded BPF programs. Listing them needs CAP_SYS_ADMIN.
#pragma once

#include "core/answer.hpp"

#include <unordered_map>
#include <vector>

namespace ksr {

bool may_list_bpf_programs();

// Nothing if the caller may not list them. An ID is not used again for a long time.
std::optional<std::vector<uint32_t>> bpf_program_ids();
std::vector<uint32_t> bpf_link_ids();

// The compiled code of each function of these programs. Those that have gone are left out.
std::vector<Range> bpf_functions(const std::vector<uint32_t> &ids);

// Finds programs by address. The kernel reports a program's unloading when its last reference goes,
// but keeps its name for an RCU grace period of any length, whose end it does not report.
class BpfProgramIndex {
public:
    // Whether a function starts here whose program still has a reference.
    bool is_loaded(uint64_t start);

private:
    std::unordered_map<uint64_t, uint32_t> id_by_start_;
    uint32_t last_id_ = 0;
};

// bpf() does not list trampolines and dispatchers, but it shows what may have one.
bool may_have_bpf_trampolines(const std::vector<uint32_t> &program_ids);

// Whether /proc/kallsyms shows BPF code. Nothing if the caller cannot read the settings.
std::optional<bool> kallsyms_lists_bpf();

} // namespace ksr
