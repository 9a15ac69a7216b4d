// SPDX-License-Identifier: MIT
#pragma once

#include "oops/arch/oops_format.hpp"
#include "oops/decode/line_commenter.hpp"
#include "oops/decode/report_kernel.hpp"

#include <set>

namespace ksr {

// What `decode --explain` adds to an oops or a warning.
class ReportCommenter final : public LineCommenter {
public:
    void comment(const SeenLine &line, std::vector<std::string> &added) override;
    void finish(std::vector<std::string> &added) override;

private:
    // From the line of a program counter to the last register below it.
    struct RegisterDump {
        const OopsFormat *format;
        Trap trap;
        bool is_wanted; // not a program's, nor a repetition
    };

    ReportKernel &kernel_for(const SeenLine &line);
    void begin_dump(const SeenLine &line, const OopsFormat &format, bool is_in_kernel);
    void comment_on_code(const SeenLine &line, const Code &code, std::vector<std::string> &added);
    void comment_on_registers(const SeenLine &line, std::vector<std::string> &added);
    void tell_slide(ReportKernel &kernel, std::vector<std::string> &added);
    void end_report(std::vector<std::string> &added);

    std::optional<ReportKernel> kernel_;
    std::optional<RegisterDump> dump_;
    bool report_has_just_ended_ = false;
    bool told_of_stray_code_ = false;
    bool told_of_cut_code_ = false;
    bool lacks_disassembler_ = false;
    bool has_explained_ = false;

    // Of the report that the text has come to.
    std::string first_counter_line_;
    std::string told_slide_;
    std::optional<uint64_t> fault_address_;
    std::set<std::string> traced_modules_;
    std::set<std::string> out_of_tree_modules_;
};

} // namespace ksr
