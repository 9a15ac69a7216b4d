// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/log_sources.hpp"
#include "oops/pointer/explainer.hpp"
#include "oops/report/disassembly.hpp"
#include "saved/dump/dump.hpp"
#include "saved/image/kernel_file.hpp"

#include <ctime>

namespace ksr {

// Where a report says that the kernel stopped. The name is empty if it does not say.
struct Trap {
    std::string function;
    std::string module;
    uint64_t offset = 0;
    uint64_t size = 0;
};

// The kernel of one boot in a log. It names an address only if something shows that boot's slide.
class ReportKernel final : private Names {
public:
    ReportKernel(const Boot &boot, LogSources &sources)
        : boot_start_(boot.start), sources_(sources) {}

    bool is_of(const Boot &boot) const { return boot.start == boot_start_; }

    // Call this for each line before asking about it.
    void update(const Boot &boot, std::string_view line, std::string_view message);

    void learn_slide(const Code &code, const Trap &trap, const OopsFormat &format);
    bool knows_slide() const { return evidence_ != nullptr; }
    // The slide and where it is from, or why there is none.
    std::string describe_slide();

    Explanation explain(uint64_t value, const OopsFormat &format);
    // The answer lasts until the next update.
    CodePlace place_of(const Trap &trap);

private:
    // The kernel's file, with the addresses that it was linked at.
    struct LinkedKernel {
        explicit LinkedKernel(const std::string &file);
        std::string path;
        Symbolizer resolver;
        std::optional<KernelBytes> bytes; // unpacked when first needed
    };

    void resolve(std::span<const uint64_t> addresses, std::vector<Symbol> &symbols) override;
    void lookup(const std::string &pattern,
                const std::function<void(const ksymres_entry &)> &visit) override;

    LinkedKernel *linked();
    // With its modules, and at its own addresses.
    bool has_symbols_of_boot() const;
    Explanation explain_by_dump(uint64_t value, Dump &dump);
    const char *evidence_for_placement() const;
    void choose_placement();
    bool running_log_has(std::string_view line, std::string_view message);

    uint64_t boot_start_;
    LogSources &sources_;
    const Boot *boot_ = nullptr;
    bool linked_is_sought_ = false;
    std::optional<LinkedKernel> linked_;
    std::string running_log_;
    time_t running_log_time_ = 0;
    bool is_in_running_log_ = false;
    std::optional<uint64_t> slide_in_code_;

    std::optional<Explainer> dump_explainer_;

    BootMatch offered_;
    BootMatch match_;
    const char *evidence_ = nullptr; // for the match; null if there is none
};

} // namespace ksr
