// SPDX-License-Identifier: MIT
#pragma once

#include "core/grammar.hpp"
#include "live/procfs/kallsyms_backend.hpp"

namespace ksr {

// The base of the backends that call the kernel's sprint_symbol(), which is what %pS prints. They
// read /proc/kallsyms for listings.
class SprintBackend : public CoreBackend {
public:
    void begin_call() final;
    Generation overall_generation() final;
    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override;
    void add_modules(KernelMap &map, const Scope &scope) override;
    void add_bpf(KernelMap &map, const Scope &scope) final;

protected:
    SprintBackend(ChangeDetector::Source modules, KallsymsBackend &file, bool may_attach);

    // Gives each answer a lifetime, but no generation.
    virtual void sprint_symbols(std::span<const uint64_t> addresses, std::span<Answer> answers) = 0;

private:
    void probe_text_end(Image &image);
    std::optional<Span> bpf_code_at(uint64_t start);

    KallsymsBackend &file_;
    // For callers' caches only. For ours, asking the kernel again is cheaper than listing IDs.
    ChangeDetector bpf_id_changes_;
    bool caller_caches_ = false;
    // Until an answer has had that lifetime, no call pays for its generation.
    bool saw_module_ = false;
    bool saw_bpf_ = false;
};

// The kernel's own text for an address, as an answer about the core, a module or BPF code.
Answer answer_from_text(uint64_t address, const SymbolText &text, ksymres_status status);

constexpr const char *device_path = "/dev/ksymres";

std::unique_ptr<CoreBackend> open_device_backend(KallsymsBackend &file, bool may_attach);
std::unique_ptr<CoreBackend> open_netlink_backend(KallsymsBackend &file, bool may_attach);

class LookupProgram;
std::unique_ptr<CoreBackend> open_bpf_backend(std::shared_ptr<LookupProgram> lookup,
                                              KallsymsBackend &file, bool may_attach);

} // namespace ksr
