// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/log_sources.hpp"
#include "oops/text/frame_scanner.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

namespace ksr {

// Finds the source of frames that were read from text. It opens a resolver only for what names
// alone cannot do: raw addresses, and frames that do not say which module they are in.
class FrameLocator : public LogSources {
public:
    // Its strings last until the next call of locate().
    struct Answer {
        ksymres_symbol symbol;
        ksymres_source source;
        std::string_view problem; // why there is no line; empty if that is told already, or normal
        bool is_return_address;
    };

    using LogSources::LogSources;

    // Only the symbols show where a stack of raw addresses was interrupted.
    void locate(std::span<const TextFrame> frames, const Boot &boot, std::vector<Answer> &answers,
                bool finds_interrupts);

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    const char *keep(std::string_view text);
    Answer from_text(const TextFrame &frame, const Boot &boot);
    void name_addresses(const Boot &boot);
    void name_address(size_t index, const BootMatch &match, const Boot &boot);
    void find_by_slide(const Boot &boot);
    void find_sources(const Boot &boot, std::span<const size_t> chosen);
    void find_unmarked_modules(const Boot &boot);
    const std::string *module_with(const char *name, const Symbolizer &resolver);

    // The batch in hand.
    bool finds_interrupts_ = true;
    std::vector<TextFrame> frames_;
    std::vector<Answer> answers_;
    std::unordered_set<std::string, Hash, std::equal_to<>> strings_;

    std::optional<uint64_t>
        assumed_boot_; // the last whose raw addresses got lines without evidence
    std::set<std::string, std::less<>> modules_; // each costs a search
    std::unordered_map<std::string, std::string, Hash, std::equal_to<>> module_by_name_;
};

} // namespace ksr
