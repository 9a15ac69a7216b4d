// SPDX-License-Identifier: MIT
#pragma once

#include "oops/decode/frame_locator.hpp"
#include "oops/decode/report_kernel.hpp"

#include <set>

namespace ksr {

// A plain line of a log, with what is known of its frames.
struct DecodedLine {
    std::string_view text;    // without its newline
    std::string_view message; // the same, without its prefix and its indentation
    std::span<const TextFrame> frames;
    std::span<const FrameLocator::Answer> answers; // one for each frame
};

// Where the last report of a text starts, if it has not ended. Otherwise the text's size.
size_t start_of_open_report(std::string_view text);

// What `decode --explain` adds to an oops or a warning.
class ReportCommenter {
public:
    // A line, and as many of those after it as have been read.
    using Rest = std::span<const DecodedLine>;

    explicit ReportCommenter(LogSources &sources) : sources_(sources) {}

    // Give it every line in order. What it appends goes below the line and its source lines.
    void comment(Rest rest, const Boot &boot, std::vector<std::string> &added);
    void finish(std::vector<std::string> &added);

private:
    // From the line of a program counter to the last register below it.
    struct RegisterDump {
        const OopsFormat *format;
        FunctionOffset trap;
        bool is_wanted; // not a program's, nor a repetition
    };

    struct Report {
        std::string told_slide;
        std::optional<uint64_t> fault_address;
        unsigned virtual_bits = 0;
        bool is_breakpoint = false;
        bool has_cause = false;
        std::vector<uint64_t> blamed_values; // those that the cause names
        std::set<std::string> traced_modules;
        std::set<std::string> out_of_tree_modules;
    };

    ReportKernel &kernel_for(const DecodedLine &line);
    Explanation explain(uint64_t value, const DecodedLine &line, const OopsFormat &format);
    void learn_virtual_bits(Rest rest, const OopsFormat &format);
    void tell_cause(Rest rest, std::vector<std::string> &added);
    void begin_dump(Rest rest, const OopsFormat &format, bool is_in_kernel);
    void comment_on_code(const DecodedLine &line, const Code &code,
                         std::vector<std::string> &added);
    void comment_on_registers(const DecodedLine &line, std::vector<std::string> &added);
    void tell_slide(ReportKernel &kernel, std::vector<std::string> &added);
    void end_report(std::vector<std::string> &added);

    LogSources &sources_;
    const Boot *boot_ = nullptr;
    std::optional<ReportKernel> kernel_;
    std::optional<RegisterDump> dump_;
    Report report_;
    std::string first_counter_line_;
    bool report_has_just_ended_ = false;
    bool told_of_stray_code_ = false;
    bool told_of_cut_code_ = false;
    bool lacks_disassembler_ = false;
    bool has_explained_ = false;
};

} // namespace ksr
