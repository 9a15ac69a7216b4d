// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "oops/allocators/host_hints.hpp"

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/words.hpp"
#include "host/proc_modules.hpp"
#include "live/ebpf/loading.hpp"

namespace ksr {
namespace {

uint64_t any_module() {
    for (const ListedModule &module : read_proc_modules()) {
        const std::string content =
            try_read_file("/sys/module/" + module.name + "/sections/.gnu.linkonce.this_module")
                .value_or("");
        std::string_view text = content;
        if (const auto address = parse_hex(take_until(text, '\n')))
            return *address;
    }
    return 0;
}

uint64_t own_task() try {
    Assembler as;
    as.copy(BPF_REG_6, BPF_REG_1);
    as.call(BPF_FUNC_get_current_task);
    as.store(BPF_REG_6, 0, BPF_REG_0);
    as.set(BPF_REG_0, 0);
    as.leave();
    uint64_t task = 0;
    run_program(load_program(BPF_PROG_TYPE_SYSCALL, as), &task, sizeof task);
    return task;
} catch (const Error &) {
    return 0;
}

uint64_t frame_count() {
    const std::string zones = try_read_file("/proc/zoneinfo").value_or("");
    uint64_t end = 0, spanned = 0;
    for (std::string_view rest = zones; !rest.empty();) {
        const std::string_view line = take_until(rest, '\n');
        const uint64_t number = parse_number(line.substr(line.rfind(' ') + 1)).value_or(0);
        if (line.find(" spanned ") != line.npos)
            spanned = number;
        else if (line.find(" start_pfn:") != line.npos)
            end = std::max(end, number + spanned);
    }
    return end;
}

} // namespace

HostHints running_host_hints() {
    return {any_module, own_task, frame_count};
}

} // namespace ksr
