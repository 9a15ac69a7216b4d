// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "oops/boot/boot_matcher.hpp"
#include "oops/boot/log_timeline.hpp"
#include "oops/text/return_address.hpp"
#include "profile/readers.hpp"

#include <array>
#include <unordered_map>

namespace ksr {

// BCC lets Python's b'name' through.
std::string_view without_bytes_notation(std::string_view text);

// Turns the frames of a profiler's text into locations. Names stay as they are given. Raw kernel
// addresses are named at the end, once all that the text shows of its kernel is known.
class TextNames {
public:
    enum class Side : uint8_t { unknown, kernel, user };
    // `expanded`: the text has the calls that were inlined there already.
    enum class Use : uint8_t { user, instruction, call, expanded };

    struct Frame {
        std::string_view name; // or the address, as it was written
        std::string_view object;
        ksymres_symbol position{}; // its strings are not set
        Side side = Side::unknown;
        bool has_offset = false;
        bool is_raw = false;
        bool was_unknown = false; // to the tool that printed it
        bool is_inlined = false;
        InnerFrame as_inner = InnerFrame::ordinary;
        std::array<std::optional<uint32_t>, 4> locations; // by Use
    };

    // `head` is the start of the text, where it may say which kernel it is from.
    TextNames(std::string_view head, const ReadOptions &options, Profile &profile);

    // Lasts as long as this object. Each different text is parsed once.
    Frame *frame_of(std::string_view text);

    // Appends the locations of frames, innermost first. Those that do not show their side, and
    // have no neighbour that shows it, are on the `usual` one. Returns the innermost one's side.
    Side append(std::span<Frame *const> frames, Side usual, std::vector<uint32_t> &locations);

    void finish();

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    struct Unnamed {
        const Frame *frame;
        uint32_t location;
        bool is_return_address;
    };

    const Symbolizer *symbols();
    Frame parse(std::string_view text);
    bool parse_kernel_frame(std::string_view text, Frame &frame);
    void parse_other_frame(std::string_view text, Frame &frame);
    uint32_t user_location(const Frame &frame);
    uint32_t kernel_location(const Frame &frame, Use use);
    size_t name_raw_addresses(const BootMatch &match);

    const ReadOptions &options_;
    Profile &profile_;
    TargetQuery target_;
    LogTimeline timeline_;
    std::optional<Symbolizer> symbols_;
    std::optional<Error> why_no_symbols_;
    std::unordered_map<std::string, Frame, Hash, std::equal_to<>> frames_;
    std::vector<Unnamed> unnamed_;
    bool has_kernel_names_ = false;
};

} // namespace ksr
