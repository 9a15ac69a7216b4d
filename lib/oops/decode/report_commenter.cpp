// SPDX-License-Identifier: MIT
#include "oops/decode/report_commenter.hpp"

#include "base/error.hpp"
#include "base/failure.hpp"
#include "oops/report/report_lines.hpp"
#include "oops/report/taints.hpp"

#include <utility>

namespace ksr {
namespace {

bool has(std::string_view text, std::string_view piece) {
    return text.find(piece) != text.npos;
}

// The kernel has words there if it could read no bytes.
bool is_cut_code_line(std::string_view message) {
    return message.starts_with("Code: ") &&
           message.find_first_not_of("0123456789abcdef <(", sizeof "Code:") == message.npos;
}

} // namespace

void ReportCommenter::comment(const SeenLine &line, std::vector<std::string> &added) {
    const std::string_view message = line.message;
    const auto fault = read_fault_line(message);
    // A report that was pasted without its last line ends where the next begins.
    if (fault || has(message, "[ cut here ]")) {
        end_report(added);
        dump_.reset();
    }

    for (const TextFrame &frame : line.frames)
        if (!frame.module.empty())
            traced_modules_.emplace(frame.module);
    for (const std::string_view module : out_of_tree_modules(message))
        out_of_tree_modules_.emplace(module);
    for (std::string &meaning : explain_taints(message))
        added.push_back(std::move(meaning));

    if (fault) {
        fault_address_ = fault->address;
        added.push_back("address: " +
                        kernel_for(line).explain(fault->address, *fault->format).description);
    } else if (const auto counter = read_counter_line(message)) {
        begin_dump(line, *counter->format, counter->is_in_kernel);
    } else if (dump_ && dump_->is_wanted) {
        if (const auto code = read_code_line(message, *dump_->format))
            comment_on_code(line, *code, added);
        else if (is_cut_code_line(message) && !std::exchange(told_of_cut_code_, true))
            warn("a Code: line was cut before its trapping instruction, so it is not disassembled");
        else
            comment_on_registers(line, added);
    } else if (!dump_ && message.starts_with("Code: ") &&
               !std::exchange(told_of_stray_code_, true)) {
        warn("registers and Code: are explained only below the RIP: line of x86-64 or the pc line "
             "of arm64");
    }

    report_has_just_ended_ = has(message, "---[ end ");
    if (report_has_just_ended_) {
        end_report(added);
        dump_.reset();
    }
    has_explained_ |= !added.empty();
}

void ReportCommenter::finish(std::vector<std::string> &added) {
    end_report(added);
    if (!has_explained_ && added.empty() && !told_of_stray_code_ && !lacks_disassembler_)
        warn("nothing to explain: the text has no taints, and no registers or Code: of an x86-64 "
             "or arm64 kernel");
}

ReportKernel &ReportCommenter::kernel_for(const SeenLine &line) {
    if (!kernel_ || !kernel_->is_of(line.boot))
        kernel_.emplace(line.boot, line.locator);
    kernel_->update(line.boot, line.text, line.message);
    return *kernel_;
}

void ReportCommenter::begin_dump(const SeenLine &line, const OopsFormat &format,
                                 bool is_in_kernel) {
    // x86 prints the first registers once more, after the end of an oops.
    const bool is_repeat = report_has_just_ended_ && line.message == first_counter_line_;
    dump_ = {&format, {}, is_in_kernel && !is_repeat};
    if (!dump_->is_wanted) {
        if (is_repeat)
            traced_modules_.clear();
        return;
    }
    if (told_slide_.empty())
        first_counter_line_ = line.message;
    if (!line.frames.empty() && line.frames[0].has_offset &&
        line.frames[0].defect == FrameDefect::none) {
        const TextFrame &frame = line.frames[0];
        dump_->trap = {std::string(frame.name), std::string(frame.module), frame.offset,
                       frame.size};
    }
}

void ReportCommenter::comment_on_code(const SeenLine &line, const Code &code,
                                      std::vector<std::string> &added) {
    ReportKernel &kernel = kernel_for(line);
    kernel.learn_slide(code, dump_->trap, *dump_->format);
    if (!lacks_disassembler_) {
        const CodePlace place = kernel.place_of(dump_->trap);
        try {
            for (std::string &instruction : disassemble(code, *dump_->format, place))
                added.push_back(std::move(instruction));
        } catch (const Error &error) {
            lacks_disassembler_ = true;
            warn(std::string("cannot disassemble Code: lines: ") + error.what());
        }
    }
    // The registers below may yet show it.
    if (kernel.knows_slide())
        tell_slide(kernel, added);
}

void ReportCommenter::comment_on_registers(const SeenLine &line, std::vector<std::string> &added) {
    const OopsFormat &format = *dump_->format;
    for (const auto &[name, value] : read_registers(line.message, format)) {
        // After any other trap, the fault register has the address of some earlier page fault.
        if (!format.is_register(name) &&
            !(name == format.fault_register && value == fault_address_))
            continue;
        ReportKernel &kernel = kernel_for(line);
        tell_slide(kernel, added);
        const Explanation found = kernel.explain(value, format);
        added.push_back(std::string(name) + ": " + found.description +
                        (name == format.fault_register ? "" : found.as_number));
        if (name == format.fault_register)
            fault_address_.reset();
    }
}

void ReportCommenter::tell_slide(ReportKernel &kernel, std::vector<std::string> &added) {
    if (std::string slide = kernel.describe_slide(); slide != told_slide_)
        added.push_back(told_slide_ = std::move(slide));
}

void ReportCommenter::end_report(std::vector<std::string> &added) {
    std::string names;
    for (const std::string &module : traced_modules_)
        if (out_of_tree_modules_.contains(module))
            names += ' ' + module;
    if (!names.empty())
        added.push_back("out-of-tree modules in the trace above:" + names);
    traced_modules_.clear();
    out_of_tree_modules_.clear();
    told_slide_.clear();
    fault_address_.reset();
}

} // namespace ksr
