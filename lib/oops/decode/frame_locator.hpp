// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/log_sources.hpp"
#include "oops/text/frame_scanner.hpp"

#include <deque>
#include <map>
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
        // Nothing shows whether it is one, and the lines differ: source.other has those of a call.
        bool is_ambiguous;
    };

    using LogSources::LogSources;

    // With `checks_roles`, the symbols and the code may correct which frames are return addresses.
    void locate(std::span<const TextFrame> frames, const Boot &boot, std::vector<Answer> &answers,
                bool checks_roles);

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    const char *keep(std::string_view text);
    Answer from_text(const TextFrame &frame, const Boot &boot);
    void name_addresses(const Boot &boot);
    void name_address(size_t index, const BootMatch &match, const Boot &boot);
    void find_by_slide(const Boot &boot);
    Symbol looked_up_for(size_t index, bool is_return_address) const;
    void check_roles(const Boot &boot);
    void choose_role(size_t index, const ksymres_source &opposite, const Boot &boot);
    void withhold_user_frames();
    void find_sources(const Boot &boot, std::span<const size_t> chosen);
    void find_unmarked_modules(const Boot &boot);
    const std::string *module_with(const char *name, const Symbolizer &resolver);

    // The batch in hand.
    bool checks_roles_ = true;
    std::vector<TextFrame> frames_;
    std::vector<Answer> answers_;
    std::deque<ksymres_source> calls_; // of those that are ambiguous
    std::unordered_set<std::string, Hash, std::equal_to<>> strings_;

    // The last boot whose raw addresses got lines without evidence.
    std::optional<uint64_t> assumed_boot_;
    // Whether each is loaded here and out of tree. Each costs a search, so their number is limited.
    std::map<std::string, bool, std::less<>> modules_;
    std::unordered_map<std::string, std::string, Hash, std::equal_to<>> module_by_name_;
};

inline bool is_guess(const FrameLocator::Answer &answer) {
    return answer.symbol.flags & KSYMRES_SYMBOL_GUESSED;
}

} // namespace ksr
