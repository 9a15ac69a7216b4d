// SPDX-License-Identifier: MIT
#pragma once

#include "host/proc_modules.hpp"
#include "live/backend.hpp"
#include "live/procfs/kallsyms_file.hpp"

namespace ksr {

// Answers from a parsed copy of /proc/kallsyms, and reads it again when modules or BPF code have
// changed and the question is about them. The file is opened on first use. It has no
// lengths for BPF code and gives no sign when that goes, so only what bpf() confirms is proven.
class KallsymsBackend final : public CoreBackend {
public:
    KallsymsBackend(bool may_attach, bool wants_guesses);

    void begin_call() override;
    Generation overall_generation() override;
    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override;
    void add_modules(KernelMap &map, const Scope &scope) override;
    void add_bpf(KernelMap &map, const Scope &scope) override;
    uint64_t text_start() override;
    bool needs_core_table() const override { return true; }

    const Image &core();

private:
    std::string read_text(bool with_bpf);
    void read(bool needs_bpf);
    void keep_current(Lifetime lifetime, bool details);
    void add_details();
    void refresh_for(uint64_t address);
    bool is_confirmed(const Answer &answer) const;
    Answer outside_core(uint64_t address, Answer answer) const;

    const bool wants_guesses_;
    std::optional<KallsymsFile> opened_;
    uint64_t text_start_ = 0;

    KernelMap map_;
    std::optional<MapFinder> finder_;
    // From just before the file was read.
    uint64_t module_generation_ = 0;
    uint64_t bpf_generation_ = 0;
    std::vector<ListedModule> modules_;
    std::optional<std::vector<uint32_t>> programs_;

    std::chrono::nanoseconds read_at_{};
    std::vector<uint64_t> program_starts_; // of the functions of programs_, sorted
    bool has_details_ = false;             // regions and BPF sizes, which cost extra
    bool has_bpf_ = false;
    bool is_complete_ = true;
    bool read_this_call_ = false;
};

} // namespace ksr
