// SPDX-License-Identifier: MIT
#include "host/bpf_changes.hpp"

#include "base/error.hpp"
#include "base/shared_memory.hpp"
#include "host/bpf_programs.hpp"
#include "host/ksymbol_events.hpp"

#include <linux/perf_event.h>
#include <unistd.h>

namespace ksr {
namespace {

// The kernel writes a record to the ring of the processor that it happens on. Nobody reads them: a
// ring that is mapped read-only is overwritten, and its head goes on growing.
class KsymbolCounter final : public ChangeCounter {
public:
    KsymbolCounter() {
        for (const Fd &event : open_ksymbol_events())
            rings_.emplace_back(event, 2 * sysconf(_SC_PAGESIZE));
    }

    ~KsymbolCounter() override {
        for (SharedMemory &ring : rings_)
            if (mark_.in_child())
                ring.forget();
    }

    std::optional<uint64_t> read() const noexcept override {
        if (mark_.in_child())
            return std::nullopt;
        uint64_t written = 0;
        for (const SharedMemory &ring : rings_)
            written += ring.count_at(offsetof(perf_event_mmap_page, data_head));
        return written;
    }

    void retire() override {
        for (SharedMemory &ring : rings_)
            if (!mark_.in_child())
                ring.replace_with_zeros();
    }

private:
    ForkMark mark_;
    std::vector<SharedMemory> rings_;
};

} // namespace

ChangeDetector::Source bpf_change_source(bool may_attach, std::function<uint64_t()> fingerprint) {
    ChangeDetector::Source source{.polls_before_counter = polls_before_attaching};
    // An event may come before the fingerprint shows its change, so it counts as one itself.
    source.poll = [fingerprint = std::move(fingerprint),
                   moves = uint64_t{0}](bool counter_moved) mutable {
        moves += counter_moved;
        return PollResult{add_to_fingerprint(fingerprint(), moves)};
    };
    if (may_attach)
        source.open_counter = [] {
            if (!may_list_bpf_programs())
                throw Error(EPERM, "the counter is of no use without a BpfProgramIndex");
            return std::make_unique<KsymbolCounter>();
        };
    return source;
}

std::function<uint64_t()> fingerprint_of_bpf_ids() {
    return [refused_at = std::optional<std::chrono::nanoseconds>()]() mutable -> uint64_t {
        const auto programs = refused_at ? std::nullopt : bpf_program_ids();
        if (!programs) {
            refused_at = refused_at.value_or(coarse_time());
            return (coarse_time() - *refused_at) / unsignalled_bound;
        }
        uint64_t fingerprint = add_to_fingerprint(kallsyms_lists_bpf() == false, programs->size());
        for (const uint32_t id : *programs)
            fingerprint = add_to_fingerprint(fingerprint, id);
        for (const uint32_t id : bpf_link_ids())
            fingerprint = add_to_fingerprint(fingerprint, id);
        return fingerprint;
    };
}

} // namespace ksr
