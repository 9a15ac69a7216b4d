// SPDX-License-Identifier: MIT
#pragma once

#include "oops/text/address_scanner.hpp"
#include "oops/text/frame_syntax.hpp"
#include "oops/text/log_origin.hpp"
#include "oops/text/plain_text.hpp"

#include <deque>

namespace ksr {

// A name that a text gives to an address of the core kernel.
struct Anchor {
    std::string name;
    uint64_t address = 0;
    std::optional<uint64_t> offset;
    uint64_t size = 0;     // zero if it is not shown
    bool is_loose = false; // the word may be no function's name
    uint64_t position = 0; // in the log

    static std::optional<Anchor> of(const TextFrame &frame);
};

// What a log tells of one boot. Strings are empty where it tells nothing.
struct Boot {
    uint64_t start = 0; // in the log
    std::string release;
    std::string build_id;
    std::string boot_id;
    std::optional<Clue> kernel_offset;
    std::vector<Anchor> anchors; // the first few, and a few more for each report
    bool is_from_kernel = false; // it has the kernel's own messages, so KASLR moved its addresses
    bool warns_by_call = false;
    bool ended = false;   // the log goes on to another boot
    uint64_t version = 0; // changes whenever more is learnt

    // Why symbols of that kernel cannot be of this boot's build, or of this very boot, if they
    // cannot.
    std::optional<std::string> contradicts_build(const ksymres_kernel &kernel) const;
    std::optional<std::string> contradicts_boot(const ksymres_kernel &kernel) const;
};

// Divides a log into boots. A clue speaks for the lines before it too: a report names its release
// after its first frame, and its Kernel Offset after its last.
class LogTimeline {
public:
    explicit LogTimeline(TargetQuery target = {}) : target_(std::move(target)) {}

    // Give it each block of the log in turn, as it came.
    void read(std::string_view block);
    uint64_t length() const { return length_; }

    // Whether read() found no carrier in that part, which saves looking again. Ask of rising parts.
    bool is_plain(uint64_t start, uint64_t end);

    // Ask of rising positions. The answer lasts until a later boot is asked for.
    const Boot &boot_at(uint64_t position);

    // Where the boot that was last asked for ends, as far as is known.
    uint64_t next_boot_start() const { return boots_.size() > 1 ? boots_[1].start : UINT64_MAX; }

private:
    uint64_t position_of(std::string_view text, size_t index) const;
    Boot &begin_boot(uint64_t start);
    void read_clue(std::string_view text, const Clue &clue);
    void read_release(std::string_view text, const Clue &clue);
    void read_anchors(std::string_view text, size_t start, size_t end);

    static constexpr size_t first_anchors = 32;

    TargetQuery target_;
    PlainText plain_;
    std::deque<Boot> boots_{1};
    std::deque<std::pair<uint64_t, uint64_t>> plain_parts_;
    uint64_t length_ = 0;
    uint64_t last_offset_clue_ = 0;
    size_t anchors_wanted_ = first_anchors;
    std::vector<FoundAddress> found_;
    std::vector<TextFrame> frames_;
};

} // namespace ksr
