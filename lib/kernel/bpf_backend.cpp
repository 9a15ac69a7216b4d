// SPDX-License-Identifier: MIT
#include "kernel/backend.hpp"
#include "kernel/bpf_namer.hpp"
#include "kernel/host.hpp"
#include "kernel/load_gate.hpp"

#include <algorithm>
#include <deque>
#include <sched.h>
#include <unistd.h>

namespace ksr {
namespace {

class BpfBackend final : public Backend {
public:
    // bpf_snprintf checks nothing, so the rule is applied here: the capability by us, and the user
    // namespace and kptr_restrict by the kernel's look-up of _stext.
    BpfBackend() {
        if (!has_cap_syslog())
            throw_access_denied();
        namer_ = load_namer(1);
        NamerContext &context = contexts_.emplace_back();
        const int result = run_namer(namer_, context);
        if (result == -EPERM)
            throw_access_denied();
        if (result != 0)
            throw_errno("eBPF cannot find the kernel's text", -result);
        text_start_ = context.text_start;
        gate_.emplace(text_start_);
    }

    uint64_t text_start() override { return text_start_; }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        if (const pid_t process = getpid(); process != owner_) {
            namer_ = load_namer(namer_.slots);
            owner_ = process;
        }
        widen_if_it_pays(addresses.size());
        for (size_t done = 0, batch = 0; done < addresses.size(); ++batch) {
            NamerContext &context =
                batch < contexts_.size() ? contexts_[batch] : contexts_.emplace_back();
            const auto slots = std::span(context.slots).first(run_length(addresses.subspan(done)));
            context.count = slots.size();
            for (size_t i = 0; i < slots.size(); ++i)
                slots[i].address = addresses[done + i];
            run(context, slots);
            for (const NamerContext::Slot &slot : slots)
                answers[done++] = interpret(slot.address, parse_symbol(text_of(slot)), false);
        }
    }

private:
    // A guarded address comes only first in a run, straight after the gate.
    size_t run_length(std::span<const uint64_t> addresses) const {
        size_t length = 1;
        while (length < std::min(namer_.slots, addresses.size()) &&
               !gate_->guards(addresses[length]))
            ++length;
        return length;
    }

    // The first answer comes soonest from a program of one slot, and long batches from a wide one.
    void widen_if_it_pays(size_t count) {
        constexpr size_t runs_that_equal_a_load = 256;
        if (count < 2 || batched_ > runs_that_equal_a_load)
            return;
        batched_ += count;
        try {
            if (batched_ > runs_that_equal_a_load)
                namer_ = load_namer(std::tuple_size_v<decltype(NamerContext::slots)>);
        } catch (const Error &) {
            // The process may have given up the right to load programs. The narrow one still works.
        }
    }

    // bpf_snprintf has three buffers for each CPU, which preempted tasks may be holding.
    void run(NamerContext &context, std::span<const NamerContext::Slot> slots) {
        constexpr int attempts = 100;
        for (int attempt = 0; attempt < attempts; ++attempt) {
            if (gate_->guards(slots.front().address))
                gate_->wait();
            run_namer(namer_, context);
            if (std::ranges::find(slots, -EBUSY, &NamerContext::Slot::length) == slots.end())
                return;
            sched_yield();
        }
    }

    static std::string_view text_of(const NamerContext::Slot &slot) {
        if (slot.length <= 0 || slot.length > std::ssize(slot.text))
            throw_errno("bpf_snprintf failed", slot.length < 0 ? -slot.length : EOVERFLOW);
        return {slot.text.data(), static_cast<size_t>(slot.length - 1)};
    }

    Namer namer_;
    size_t batched_ = 0;
    pid_t owner_ = getpid();
    uint64_t text_start_ = 0;
    std::optional<LoadGate> gate_;
    // The answers point into these, so each batch of one resolve() has its own.
    std::deque<NamerContext> contexts_;
};

} // namespace

std::unique_ptr<Backend> open_bpf_backend() {
    return std::make_unique<BpfBackend>();
}

} // namespace ksr
