// SPDX-License-Identifier: MIT
#include "live/ebpf/copying_backend.hpp"

#include "core/spans.hpp"
#include "host/bpf_changes.hpp"
#include "live/ebpf/bpf_symbols.hpp"
#include "live/ebpf/module_copies.hpp"
#include "live/ebpf/tracepoint_counter.hpp"

#include <algorithm>
#include <deque>
#include <sched.h>

namespace ksr {
namespace {

// Both come before their change is complete.
std::unique_ptr<ChangeCounter> attach_module_counter() {
    return count_tracepoints({"module_load", "module_free"});
}

class CopyingBackend final : public Backend {
public:
    CopyingBackend(BpfMemory &memory, const Btf &btf, bool may_attach)
        : Backend(
              {[this](bool counter_moved) { return poll_modules(counter_moved); },
               may_attach ? attach_module_counter : nullptr, polls_before_attaching},
              bpf_change_source(may_attach, [this] { return bpf_sequence_ = bpf_.sequence(); })),
          modules_(memory, btf), bpf_(memory, btf) {}

    Generation overall_generation() override {
        return {std::max(
            {module_changes_.generation(), bpf_changes_.generation(), uncached_generation_})};
    }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        retry_after_poll([&] {
            // Any poll comes first, because it frees the strings of earlier answers.
            uint64_t generation = module_changes_.generation();
            if (!std::ranges::all_of(addresses,
                                     [&](uint64_t each) { return modules_.contains(each); }))
                generation = module_changes_.polled_generation();
            bpf_names_.clear();
            for (size_t i = 0; i < addresses.size(); ++i)
                answers[i] = modules_.contains(addresses[i]) ? in_module(addresses[i], generation)
                                                             : outside_modules(addresses[i]);
        });
    }

    std::vector<Module> modules(std::string_view name) override {
        module_changes_.polled_generation();
        return modules_.list(name);
    }

    void add_modules(KernelMap &map, const Scope &scope) override {
        retry_after_poll([&] {
            module_changes_.polled_generation();
            const std::vector<Image> images = modules_.images(scope);
            map.images.insert(map.images.end(), images.begin(), images.end());
        });
    }

    void add_bpf(KernelMap &map, const Scope &) override {
        retry_after_poll([&] { add_bpf_spans(map, bpf_.list()); });
    }

private:
    // Runs the action again for as long as code comes or goes in the midst of it.
    template <class Action>
    static void retry_torn_reads(Action action) {
        constexpr int attempts = 32;
        for (int attempt = 1;; ++attempt) {
            try {
                return action(attempt != 1);
            } catch (const TornRead &) {
                if (attempt == attempts)
                    throw;
                sched_yield();
            }
        }
    }

    template <class Action>
    void retry_after_poll(Action action) {
        retry_torn_reads([&](bool again) {
            if (again) {
                begin_call();
                module_changes_.polled_generation();
                bpf_changes_.polled_generation();
            }
            action();
        });
    }

    PollResult poll_modules(bool counter_moved) {
        PollResult result;
        retry_torn_reads([&](bool) { result = modules_.poll(counter_moved); });
        return result;
    }

    Answer in_module(uint64_t address, uint64_t generation) {
        Answer answer = modules_.find(address);
        answer.lifetime = Lifetime::modules;
        answer.generation = generation;
        return answer;
    }

    // In the order of %pS.
    Answer outside_modules(uint64_t address) {
        const uint64_t generation = bpf_changes_.generation();
        const Range alone{address, 1};
        if (std::optional<Span> code = bpf_.find(address, bpf_sequence_)) {
            // The first and last bytes may be a neighbour's too.
            const Range inside = Range::between(code->start + 1, code->reach.end() - 1);
            Answer answer{.status = code->status,
                          .name = bpf_names_.emplace_back(std::move(code->name)),
                          .start = code->start,
                          .size = code->size,
                          .reach = inside.contains(address) ? inside : alone,
                          .lifetime = Lifetime::bpf,
                          .generation = generation};
            // A poll sees the name go, but the counter does not.
            if (bpf_changes_.has_counter() && !may_cache_bpf(answer))
                answer.lifetime = Lifetime::call;
            return answer;
        }
        if (const Span *freed = modules_.find_freed(address)) {
            Answer answer = answer_of(*freed, alone);
            mark_as_freed_init(answer, address);
            return answer;
        }
        return {.reach = alone};
    }

    ModuleCopies modules_;
    BpfSymbols bpf_;
    uint64_t bpf_sequence_ = 0; // at the last poll
    std::deque<std::string> bpf_names_;
};

} // namespace

bool prepare_copying(BpfMemory &memory) {
    for (const char *name : {"__stop_BTF", "modules", "mod_tree", "ftrace_mod_maps", "bpf_kallsyms",
                             "bpf_jit_harden", "bpf_jit_kallsyms", "vmcoreinfo_data"})
        memory.address_of(name);
    return memory.address_of("__start_BTF") != 0 && memory.address_of("bpf_tree") != 0;
}

std::unique_ptr<Backend> open_copying_backend(BpfMemory &memory, bool may_attach) {
    return std::make_unique<CopyingBackend>(memory, Btf::read(memory), may_attach);
}

} // namespace ksr
