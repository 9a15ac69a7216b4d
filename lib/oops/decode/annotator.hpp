// SPDX-License-Identifier: MIT
#pragma once

#include "base/input.hpp"
#include "base/output.hpp"
#include "oops/boot/boot_matcher.hpp"
#include "oops/boot/log_timeline.hpp"
#include "oops/decode/miss_summary.hpp"
#include "oops/text/json_tracker.hpp"
#include "print/symbol_style.hpp"

namespace ksr {

// Copies text, with raw kernel addresses replaced by their names.
class Annotator {
public:
    Annotator(const Symbolizer &resolver, SymbolStyle style, Output &output,
              bool slide_is_given = false)
        : symbols_(resolver, slide_is_given), style_(style), output_(output) {}

    // Copies all of the input, and then tells what was left without a name.
    void annotate_input(Input &input);

    // Show it each block before annotate() gets it. The further ahead, the better: a line that
    // comes late, as Kernel Offset does, speaks for the text before it.
    void preview(std::string_view block) { timeline_.read(block); }

    void annotate(std::string_view block);

private:
    void annotate_boot(const Boot &boot, std::span<const FoundAddress> found);
    bool is_named_in_text(const FoundAddress &found, const Boot &boot);
    void replace(const FoundAddress &found, const ksymres_symbol &symbol);
    void put_name(const ksymres_symbol &symbol, JsonTracker::Place place);

    BootMatcher symbols_;
    SymbolStyle style_;
    Output &output_;
    MissSummary misses_{"address was left as it is", "addresses were left as they are"};
    TargetQuery target_ = [this] { return symbols_.target(); };
    LogTimeline timeline_{target_};
    JsonTracker json_;
    PlainText plain_;
    uint64_t position_ = 0;
    std::vector<uint64_t> named_ = std::vector<uint64_t>(1 << 16); // hashes of checked frames
    bool has_exact_decimal_ = false;
    std::optional<uint64_t> assumed_boot_; // the last whose addresses were named without evidence

    // Of the block in hand.
    std::string_view block_;
    std::string_view text_; // plain
    size_t copied_ = 0;
    std::string_view line_; // the last that was read for its frames
    std::vector<TextFrame> frames_;

    std::vector<FoundAddress> found_;
    std::vector<FoundAddress> raw_;
    std::vector<uint64_t> addresses_;
    std::vector<ksymres_symbol> answers_;
};

} // namespace ksr
