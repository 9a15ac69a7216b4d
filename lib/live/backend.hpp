// SPDX-License-Identifier: MIT
#pragma once

#include "core/kernel_map.hpp"
#include "core/symbol_source.hpp"
#include "host/bpf_programs.hpp"
#include "host/change_detector.hpp"

namespace ksr {

// One way to read the running kernel's symbols. Opening one applies the access rule, and fails with
// EPERM.
class Backend {
public:
    Backend(ChangeDetector::Source modules, ChangeDetector::Source bpf);
    virtual ~Backend() = default;

    // As in SymbolSource.
    virtual void begin_call() {
        module_changes_.begin_call();
        bpf_changes_.begin_call();
    }
    ChangeDetector &changes(Lifetime lifetime) {
        return lifetime == Lifetime::bpf ? bpf_changes_ : module_changes_;
    }
    virtual Generation overall_generation() = 0;

    virtual void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) = 0;
    Answer resolve_one(uint64_t address) {
        Answer answer;
        resolve({&address, 1}, {&answer, 1});
        return answer;
    }

    // As in SymbolSource, but without build IDs. The default reads /proc/modules and sysfs.
    virtual std::vector<Module> modules(std::string_view name);

    // Add that part of the scope to the map.
    virtual void add_modules(KernelMap &map, const Scope &scope) = 0;
    virtual void add_bpf(KernelMap &map, const Scope &scope) = 0;

protected:
    // Whether the kernel has yet to report the end of this BPF code. If not, its name will go with
    // no event, so the answer must not be cached, by us or by a caller.
    bool may_cache_bpf(const Answer &answer);

    ChangeDetector module_changes_;
    ChangeDetector bpf_changes_;
    uint64_t uncached_generation_ = 0; // moves with each answer that must not be cached

private:
    BpfProgramIndex bpf_programs_;
};

// One that can name the core kernel, as the resolver's own backend must.
class CoreBackend : public Backend {
public:
    using Backend::Backend;

    virtual uint64_t text_start() = 0;

    // resolve() must be given no other address.
    virtual bool can_name(uint64_t) { return true; }
    // Whether that includes modules and BPF code.
    virtual bool names_loaded_code() { return true; }

    // For a backend that must fetch the core's whole table to name one address.
    virtual bool needs_core_table() const { return false; }
};

// Marks the name of a module's init function, which %pS prints for as long as ftrace keeps it,
// whatever has taken its memory.
void mark_as_freed_init(Answer &answer, uint64_t address);

// For a module that neither sysfs nor the backend shows to have finished loading.
bool may_have_init_symbols(const Image &module);

// Lists BPF code as /proc/kallsyms does, from spans in its order.
void add_bpf_spans(KernelMap &map, std::vector<Span> spans);

// The addresses of one call that go to one backend.
class SubBatch {
public:
    void add(size_t position) { positions_.push_back(position); }
    void clear() { positions_.clear(); }

    // Calls resolve(addresses, answers) for them alone, unless there are none.
    template <class Resolve>
    void resolve_with(std::span<const uint64_t> addresses, std::span<Answer> answers,
                      Resolve resolve) {
        if (positions_.size() == addresses.size())
            return resolve(addresses, answers);
        if (positions_.empty())
            return;
        asked_.clear();
        for (const size_t position : positions_)
            asked_.push_back(addresses[position]);
        answered_.resize(asked_.size());
        resolve(std::span<const uint64_t>(asked_), std::span<Answer>(answered_));
        for (size_t i = 0; i < positions_.size(); ++i)
            answers[positions_[i]] = answered_[i];
    }

private:
    std::vector<size_t> positions_;
    std::vector<uint64_t> asked_;
    std::vector<Answer> answered_;
};

} // namespace ksr
