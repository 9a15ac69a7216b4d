// SPDX-License-Identifier: MIT
#include "base/file.hpp"
#include "ksymres/command.hpp"
#include "ksymres/doctor/host_facts.hpp"
#include "run/launcher/launch.hpp"
#include "run/launcher/supervise.hpp"
#include "run/settings.hpp"
#include "run/shared/stats.hpp"
#include "source/open_source.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <ksymres/ksymres.h>
#include <sys/mman.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the launcher has one thread
void set_or_unset(const char *variable, bool wanted, const char *value) {
    if (wanted)
        setenv(variable, value, 1);
    else
        unsetenv(variable);
}

// The tool inherits no descriptor: its processes open the memory through /proc when they need it.
const preload::Stats &share_stats() {
    constexpr size_t size = sizeof(preload::Stats);
    Fd file(memfd_create(preload::stats_memfd_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    void *memory = MAP_FAILED;
    if (file && ftruncate(file.get(), size) == 0 &&
        fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED)
        throw Failure(exit_no_source, "no shared memory for --stats: " + error_text(errno));
    const std::string path =
        "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file.release());
    setenv(preload::stats_variable, path.c_str(), 1);
    return *static_cast<const preload::Stats *>(memory);
}
// NOLINTEND(concurrency-mt-unsafe)

void report(const preload::Stats &stats) {
    constexpr std::array<const char *, preload::request_count> titles{
        "bpftrace or BCC addresses", "BCC names",
        "trace-cmd symbol tables",   "trace-cmd addresses",
        "opens of /proc/kallsyms",   "opens of ftrace's lists of functions"};
    bool asked = false;
    for (size_t request = 0; request < titles.size(); ++request) {
        const auto &[served, declined, reason] = stats.requests[request];
        if (served == 0 && declined == 0)
            continue;
        asked = true;
        std::string line = titles[request] + (": " + std::to_string(served)) + " served";
        if (declined != 0)
            line += ", " + std::to_string(declined) + " left to the tool (" +
                    std::string(reason, strnlen(reason, sizeof reason)) + ')';
        warn(line);
    }
    if (!asked)
        warn("the tool asked for no kernel symbols in a way that ksymres serves");
    const auto backend = static_cast<ksymres_backend>(stats.backend & 7);
    if (backend != KSYMRES_BACKEND_AUTO && backend_name(backend))
        warn(std::string("backend: ") + backend_name(backend));
}

class Run final : public Command {
public:
    void declare(Flags &flags) override {
        flags.stop_at_first_operand();
        flags.choice("--backend", {"auto", "module", "netlink", "bpf", "kallsyms"}, backend_,
                     "How to ask the running kernel; only auto falls back");
        flags.flag("--real-kallsyms", real_kallsyms_, "Leave reads of /proc/kallsyms alone");
        flags.flag("--stats", stats_, "When the tool ends, report what was served");
        flags.operands("[--] TOOL [ARGS...]", command_, 1);
        flags.footer(
            R"(Serves bpftrace, BCC, trace-cmd, and whatever reads /proc/kallsyms or ftrace's lists of
functions, static and Go programs included. The exit status is the tool's.

Examples:
  sudo ksymres run -- bpftrace -e 'kprobe:vfs_read { @[kstack] = count(); }'
  sudo ksymres run --stats -- perf record -g -- make)");
    }

    int run(Output &) override {
        const std::string tool = command_.front().substr(command_.front().rfind('/') + 1);
        if (tool == "sudo" || tool == "doas" || tool == "pkexec")
            warn(tool + " drops LD_PRELOAD, so its command runs as it would alone; put it first: " +
                 tool + " ksymres run -- TOOL");
        set_or_unset(preload::backend_variable, backend_ != "auto", backend_.c_str());
        set_or_unset(preload::real_kallsyms_variable, real_kallsyms_, "1");
        if (!host::has_proc()) {
            warn("/proc is not mounted, so ksymres may have nothing to serve, and counts nothing");
            stats_ = false;
        }
        const auto start = [&] {
            return launch(command_.front(), command_, stats_ ? Messages::all : Messages::warnings);
        };
        if (!stats_)
            return start();
        const preload::Stats &stats = share_stats();
        supervise(start, [&] { report(stats); });
    }

private:
    std::vector<std::string> command_;
    std::string backend_ = "auto";
    bool real_kallsyms_ = false;
    bool stats_ = false;
};

const Registration<Run> run_command("run", "Runs a tracing tool, which resolves through ksymres");

} // namespace
} // namespace ksr::tool
