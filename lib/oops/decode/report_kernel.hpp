// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/log_sources.hpp"
#include "oops/pointer/explainer.hpp"
#include "oops/report/disassembly.hpp"

namespace ksr {

// Names the values in one boot's reports. It names an address only if that boot's slide is proven.
class ReportKernel final : private Names {
public:
    ReportKernel(const Boot &boot, LogSources &sources)
        : boot_start_(boot.start), sources_(sources) {}

    bool is_of(const Boot &boot) const { return boot.start == boot_start_; }

    // Call this for each line before asking about it.
    void update(const Boot &boot, std::string_view line, std::string_view message);

    void learn_slide(const Code &code, const FunctionOffset &trap, const OopsFormat &format);
    bool knows_slide() const { return proof_ != nullptr; }
    // The slide and where it is from, or why there is none.
    std::string describe_slide();

    // The size of addresses is zero if the report does not show it.
    Explanation explain(uint64_t value, const OopsFormat &format, unsigned virtual_bits);
    // The answer lasts until the next update.
    CodePlace place_of(const FunctionOffset &trap);

private:
    void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) override;
    void lookup(const std::string &pattern,
                const std::function<void(const ksymres_entry &)> &visit) override;

    KernelCode *linked();
    // With its modules, and at its own addresses.
    bool has_symbols_of_boot() const;
    Explanation explain_by_dump(uint64_t value, Dump &dump);
    void choose_match();

    uint64_t boot_start_;
    LogSources &sources_;
    const Boot *boot_ = nullptr;
    std::optional<uint64_t> slide_in_code_;
    std::optional<Explainer> dump_explainer_;

    BootMatch offered_; // by the sources
    BootMatch match_;   // the same, unless a Code: line gave a better one
    const char *proof_ = nullptr;
};

} // namespace ksr
