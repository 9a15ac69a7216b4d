// SPDX-License-Identifier: MIT
#pragma once

#include "oops/boot/boot_facts.hpp"
#include "oops/text/address_scanner.hpp"
#include "oops/text/frame_syntax.hpp"
#include "oops/text/plain_text.hpp"

#include <deque>

namespace ksr {

// Divides a log into boots. A fact holds for the lines before it too: a report names its release
// after its first frame, and its Kernel Offset after its last.
class LogTimeline {
public:
    explicit LogTimeline(TargetQuery target = {}) : target_(std::move(target)) {}

    // Says that questions will come before the whole log is read.
    void set_streaming(bool is_streaming) { is_streaming_ = is_streaming; }

    // Give it each block of the log in turn, as it came.
    void read(std::string_view block);
    uint64_t length() const { return length_; }

    // Whether read() found nothing to undo in that part, which saves looking again. Ask of rising
    // parts.
    bool is_plain(uint64_t start, uint64_t end);

    // Ask of rising positions. The answer lasts until a later boot is asked for.
    const Boot &boot_at(uint64_t position);

    // Where the boot that was last asked for ends, as far as is known.
    uint64_t next_boot_start() const { return boots_.size() > 1 ? boots_[1].start : UINT64_MAX; }

private:
    uint64_t position_of(std::string_view text, size_t index) const;
    Boot &begin_boot(uint64_t start);
    void read_fact(std::string_view text, const BootFact &fact);
    void read_release(std::string_view text, const BootFact &fact);
    void read_named_addresses(std::string_view text, size_t start, size_t end);

    static constexpr size_t first_named_addresses = 32;

    TargetQuery target_;
    PlainText plain_;
    std::deque<Boot> boots_{1};
    std::deque<std::pair<uint64_t, uint64_t>> plain_parts_;
    bool is_streaming_ = false;
    uint64_t length_ = 0;
    uint64_t last_offset_fact_ = 0;
    size_t names_wanted_ = first_named_addresses;
    std::vector<FoundAddress> found_;
    std::vector<TextFrame> frames_;
};

} // namespace ksr
