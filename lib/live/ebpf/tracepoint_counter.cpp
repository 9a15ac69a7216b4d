// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live/ebpf/tracepoint_counter.hpp"

#include "base/error.hpp"
#include "base/shared_memory.hpp"
#include "host/bpf_call.hpp"
#include "live/ebpf/loading.hpp"

namespace ksr {
namespace {

class TracepointCounter final : public ChangeCounter {
public:
    TracepointCounter(const Fd &map, std::initializer_list<const char *> tracepoints)
        : count_(map, sizeof(uint64_t)) {
        Assembler as;
        as.point_into_map(BPF_REG_1, map, 0);
        as.set(BPF_REG_0, 1);
        as.add_atomically(BPF_REG_1, 0, BPF_REG_0);
        as.set(BPF_REG_0, 0);
        as.leave();
        const Fd program = load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, as);
        for (const char *tracepoint : tracepoints)
            links_.push_back(attach_to_tracepoint(program, tracepoint));
    }

    std::optional<uint64_t> read() const noexcept override { return count_.count_at(0); }

private:
    SharedMemory count_;
    std::vector<Fd> links_;
};

class UntilCpuHotplug final : public ChangeCounter {
public:
    UntilCpuHotplug(std::shared_ptr<const ChangeCounter> hotplugs,
                    const std::function<std::unique_ptr<ChangeCounter>()> &open)
        : hotplugs_(std::move(hotplugs)), at_open_(hotplugs_->read()), counter_(open()) {}

    std::optional<uint64_t> read() const noexcept override {
        return hotplugs_->read() == at_open_ ? counter_->read() : std::nullopt;
    }

    void retire() override { counter_->retire(); }

    const std::shared_ptr<const ChangeCounter> &hotplugs() const { return hotplugs_; }

private:
    std::shared_ptr<const ChangeCounter> hotplugs_;
    std::optional<uint64_t> at_open_;
    std::unique_ptr<ChangeCounter> counter_;
};

} // namespace

Fd attach_to_tracepoint(const Fd &program, const char *tracepoint) {
    BpfRequest open;
    open.attr.raw_tracepoint.name = bpf_pointer(tracepoint);
    open.attr.raw_tracepoint.prog_fd = program.get();
    Fd link(open.send(BPF_RAW_TRACEPOINT_OPEN));
    if (!link)
        throw_errno(std::string("cannot attach to ") + tracepoint);
    return link;
}

std::unique_ptr<ChangeCounter> count_tracepoints(std::initializer_list<const char *> tracepoints) {
    return std::make_unique<TracepointCounter>(create_map(sizeof(uint64_t), BPF_F_MMAPABLE),
                                               tracepoints);
}

ChangeDetector::Source reopened_on_cpu_hotplug(ChangeDetector::Source source) {
    if (source.open_counter)
        source.open_counter = [open = std::move(source.open_counter),
                               hotplugs = std::shared_ptr<const ChangeCounter>()]() mutable {
            // It fires for each step, and some steps follow the one that enables perf.
            auto counter = std::make_unique<UntilCpuHotplug>(
                hotplugs ? hotplugs : count_tracepoints({"cpuhp_enter"}), open);
            hotplugs = counter->hotplugs();
            return counter;
        };
    return source;
}

} // namespace ksr
