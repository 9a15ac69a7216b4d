// SPDX-License-Identifier: MIT
#pragma once

#include "text/address_scanner.hpp"
#include "text/json_tracker.hpp"
#include "text/log_origin.hpp"
#include "text/output.hpp"
#include "text/symbol_style.hpp"

namespace tool {

// Copies text, with raw kernel addresses replaced by their names.
class Annotator {
public:
    Annotator(const ksymrespp::Resolver &resolver, SymbolStyle style, Output &output)
        : resolver_(resolver), style_(style), output_(output) {}

    // Lets a line that comes late, as Kernel Offset does, disown the text before it.
    void preview(std::string_view block);

    void annotate(std::string_view block);

private:
    void weigh(const Clue &clue);
    bool marks_our_boot(const Clue &clue) const;
    void distrust(const std::string &reason);
    void annotate_boot(std::string_view text);
    bool is_named_already(std::string_view text, const FoundAddress &address);
    void put_name(const ksymres_symbol &symbol, JsonTracker::Place place);

    const ksymrespp::Resolver &resolver_;
    SymbolStyle style_;
    Output &output_;
    JsonTracker json_;
    bool trusted_ = true;
    bool warned_ = false;
    std::vector<FoundAddress> found_;
    std::vector<uint64_t> addresses_;
    std::vector<ksymres_symbol> symbols_;
};

} // namespace tool
