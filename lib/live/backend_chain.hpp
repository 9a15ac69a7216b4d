// SPDX-License-Identifier: MIT
#pragma once

#include "live/backend_failure.hpp"
#include "live/ebpf/memory.hpp"
#include "live/live_source.hpp"
#include "live/procfs/kallsyms_backend.hpp"

namespace ksr {

// The backend in use, those that make up for what it cannot do, and those to fall back on. Each is
// opened on first use, and lasts as long as the chain, since other threads peek at its generations.
class BackendChain {
public:
    explicit BackendChain(const LiveOptions &options);

    ksymres_backend kind() const { return kind_; }
    // Whoever names the kallsyms backend gets the real file, and no cache.
    bool may_use_index() const { return options_.backend != KSYMRES_BACKEND_KALLSYMS; }

    CoreBackend &core() { return *core_; }
    // For what lies outside the core image.
    Backend &loaded_code();
    // For any thread: the same, or null if it has not been chosen.
    Backend *chosen_loaded_code() const { return loaded_code_.load(); }

    KallsymsBackend &file() { return file_; }
    // These two are null where the kernel, the caller's rights or the choice rule them out.
    BpfMemory *memory();
    Backend *copies();

    void begin_call();

    // Runs the action again for as long as a backend fails in it and another is left.
    template <class Action>
    auto attempt(Action action) {
        for (;;) {
            try {
                return action();
            } catch (const BackendFailure &failure) {
                if (options_.backend != KSYMRES_BACKEND_AUTO || !give_up(failure.backend()))
                    throw;
            }
        }
    }

private:
    void open(ksymres_backend kind);
    CoreBackend &open_core(ksymres_backend kind);
    void prepare_to_lose_privilege();
    void open_best();
    bool give_up(ksymres_backend kind);
    const std::shared_ptr<LookupProgram> &lookup();

    const LiveOptions options_;
    bool may_use_kmod_;
    bool may_use_bpf_;
    ksymres_backend kind_ = KSYMRES_BACKEND_AUTO;

    KallsymsBackend file_;
    std::shared_ptr<LookupProgram> lookup_;
    std::optional<std::unique_ptr<BpfMemory>> memory_;
    std::optional<std::unique_ptr<Backend>> copies_;
    std::vector<std::unique_ptr<CoreBackend>> opened_;
    CoreBackend *core_ = nullptr;
    std::atomic<Backend *> loaded_code_{};
};

} // namespace ksr
