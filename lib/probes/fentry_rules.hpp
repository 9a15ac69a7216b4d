// SPDX-License-Identifier: MIT
//
// What bpf_check_attach_target(), btf_distill_func_proto() and the BPF trampoline accept.
#pragma once

#include "probes/btf_functions.hpp"
#include "probes/evidence.hpp"

namespace ksr {

class FentryRules {
public:
    // Only these functions may be asked about.
    FentryRules(Evidence &evidence, std::span<const ListedSymbol> functions);

    // The function must be loaded.
    Verdict fentry(const ListedSymbol &function, const Site &site);

private:
    Verdict find_support() const;
    const BtfFunctions &btf_of(const Image &image);
    Verdict is_reached(const ListedSymbol &function);
    Verdict is_permitted(const ListedSymbol &function, uint32_t id) const;
    Verdict fits_trampoline(const BtfFunction &prototype);
    size_t most_registers();

    Evidence &evidence_;
    Verdict has_fentry_;
    bool searches_own_module_ = false;
    bool takes_structs_ = false;
    std::optional<size_t> most_registers_;
    std::optional<std::vector<uint32_t>> denied_ids_;
    std::unordered_map<const Image *, std::vector<std::string_view>> names_;
    std::unordered_map<const Image *, BtfFunctions> btf_;
};

} // namespace ksr
