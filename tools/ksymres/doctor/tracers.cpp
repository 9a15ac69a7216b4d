// SPDX-License-Identifier: MIT
#include "ksymres/doctor/tracers.hpp"

#include "host/bpf_programs.hpp"
#include "kernel/btf.hpp"
#include "ksymres/doctor/host_facts.hpp"
#include "live/ebpf/memory.hpp"
#include "run/launcher/program_search.hpp"
#include "run/launcher/reach.hpp"
#include "run/mount/tool_namespace.hpp"
#include "served/run_folder.hpp"
#include "source/symbolizer.hpp"
#include <array>

namespace ksr::tool {
namespace {

struct KnownTracer {
    const char *name;
    bool reads_ftrace_list; // all of them read /proc/kallsyms
    bool reopens_kallsyms;  // often enough to gain from one real reading
    bool calls_hooks;       // it names addresses through BCC or libtraceevent
};

// One tool stands for each of the collections of BCC and libbpf-tools.
constexpr std::array<KnownTracer, 12> known_tracers{{{"bpftrace", true, false, true},
                                                     {"perf", false, true, false},
                                                     {"trace-cmd", false, false, true},
                                                     {"funccount-bpfcc", true, false, true},
                                                     {"funccount", true, false, true},
                                                     {"offcputime", false, false, false},
                                                     {"pwru", true, false, false},
                                                     {"retsnoop", true, false, false},
                                                     {"tetragon", true, false, false},
                                                     {"tracee", false, false, false},
                                                     {"ig", false, false, false},
                                                     {"parca-agent", false, false, false}}};

// Empty if the action succeeds.
template <class Action>
std::string failure_of(Action action) try {
    action();
    return "";
} catch (const Error &error) {
    return error.what();
}

bool has_ftrace_list() {
    return host::exists("/sys/kernel/tracing/available_filter_functions") ||
           host::exists("/sys/kernel/debug/tracing");
}

} // namespace

std::vector<InstalledTracer> installed_tracers() {
    const std::string no_copies = failure_of(RunFolder::require_usable);
    const std::string no_kallsyms = !no_copies.empty() ? no_copies : failure_of([] {
        BpfMemory memory;
        memory.vmcoreinfo();
        Btf::read(memory);
    });
    const bool resolves =
        failure_of([] {
            require(Symbolizer().backend() != KSYMRES_BACKEND_KALLSYMS, "too slow");
        }).empty();

    std::vector<InstalledTracer> found;
    for (const KnownTracer &known : known_tracers) {
        InstalledTracer tracer{known.name, find_unwrapped_program(known.name),
                               is_wrapper_link(find_program(known.name))};
        if (tracer.path.empty())
            continue;
        const std::optional<Obstacle> obstacle = obstacle_in(tracer.path);
        const std::string no_mount = obstacle ? failure_of(require_mount_support) : "";
        const auto add = [&](bool is_served, const char *what) {
            if (is_served && no_mount.empty())
                tracer.how.append(std::exchange(tracer.gains, true) ? ", " : "").append(what);
        };
        add(no_kallsyms.empty() ||
                (known.reopens_kallsyms && no_copies.empty() && may_list_bpf_programs()),
            "/proc/kallsyms");
        add(known.reads_ftrace_list && no_copies.empty() && has_ftrace_list(), "ftrace's lists");
        add(known.calls_hooks && resolves && !obstacle, "names of addresses");
        if (!tracer.gains)
            tracer.how = !obstacle || no_mount.empty() ? no_kallsyms
                                                       : obstacle->reason + ", and " + no_mount;
        found.push_back(std::move(tracer));
    }
    return found;
}

} // namespace ksr::tool
