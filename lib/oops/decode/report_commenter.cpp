// SPDX-License-Identifier: MIT
#include "oops/decode/report_commenter.hpp"

#include "base/error.hpp"
#include "base/failure.hpp"
#include "base/words.hpp"
#include "oops/pointer/poison.hpp"
#include "oops/report/report_lines.hpp"
#include "oops/report/taints.hpp"

#include <iterator>
#include <utility>

namespace ksr {
namespace {

using namespace words;

// The kernel has words there if it could read no bytes.
bool is_cut_code_line(std::string_view message) {
    return message.starts_with("Code: ") &&
           message.find_first_not_of("0123456789abcdef <(", sizeof "Code:") == message.npos;
}

// Null unless the line is the headline of a failed check.
const char *failed_check(std::string_view message) {
    if (message.starts_with("WARNING: ") && contains(message, "CPU"))
        return "a WARN()";
    return message.starts_with("kernel BUG at ") ? "a BUG()" : nullptr;
}

// A report that was pasted without its last line ends where the next begins.
bool starts_report(std::string_view message) {
    return failed_check(message) || contains(message, "[ cut here ]") || read_fault_line(message);
}

// The lines after the first, as far as they can hold the registers and the code of its report.
ReportCommenter::Rest rest_of_report(ReportCommenter::Rest lines) {
    constexpr size_t most_lines = 200;
    lines = lines.first(std::min(lines.size(), most_lines)).subspan(1);
    return {lines.begin(), std::ranges::find_if(lines, [](const DecodedLine &line) {
                return contains(line.message, "---[ end ") || starts_report(line.message);
            })};
}

FunctionOffset trap_in(const DecodedLine &line) {
    if (line.frames.empty() || !line.frames[0].has_offset ||
        line.frames[0].defect != FrameDefect::none)
        return {};
    const TextFrame &frame = line.frames[0];
    return {std::string(frame.name), std::string(frame.module), frame.offset, frame.size};
}

// zed_read+0x14 [zed] at drivers/zed.c:42
std::string describe_trap(const DecodedLine &line) {
    const FunctionOffset trap = trap_in(line);
    std::string text = trap.function + '+' + hex(trap.offset);
    if (!trap.module.empty())
        text += " [" + trap.module + ']';
    const FrameLocator::Answer &answer = line.answers[0];
    if (const ksymres_frame *at = answer.source.frame;
        at && at->file && at->line && !answer.source.other && !is_guess(answer))
        text.append(" at ").append(at->file) += ':' + std::to_string(at->line);
    return text;
}

} // namespace

size_t start_of_open_report(std::string_view text) {
    constexpr size_t longest_report = 32 << 10;
    const size_t tail = text.size() - std::min(text.size(), longest_report);
    const size_t end = text.substr(tail).rfind("---[ end ");
    std::string_view rest = text.substr(tail + (end == npos ? 0 : end));
    if (rest.size() != text.size())
        take_any_line(rest);
    while (!rest.empty()) {
        const std::string_view line = take_any_line(rest);
        if (contains(line, "WARNING: ") || contains(line, "BUG at ") || read_fault_line(line))
            return line.data() - text.data();
    }
    return text.size();
}

void ReportCommenter::comment(Rest rest, const Boot &boot, std::vector<std::string> &added) {
    boot_ = &boot;
    const DecodedLine &line = rest.front();
    const std::string_view message = line.message;
    const auto fault = read_fault_line(message);
    if (starts_report(message)) {
        end_report(added);
        dump_.reset();
    }
    report_.is_breakpoint |= contains(message, "int3: ");

    for (const TextFrame &frame : line.frames)
        if (!frame.module.empty())
            report_.traced_modules.emplace(frame.module);
    for (const std::string_view module : out_of_tree_modules(message))
        report_.out_of_tree_modules.emplace(module);
    for (std::string &meaning : explain_taints(message))
        added.push_back(std::move(meaning));

    if (fault) {
        report_.fault_address = fault->address;
        learn_virtual_bits(rest, *fault->format);
        tell_cause(rest, added);
        added.push_back("address: " + explain(fault->address, line, *fault->format).description);
    } else if (failed_check(message)) {
        tell_cause(rest, added);
    } else if (const auto counter = read_counter_line(message)) {
        begin_dump(rest, *counter->format, counter->is_in_kernel);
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

    report_has_just_ended_ = contains(message, "---[ end ");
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

ReportKernel &ReportCommenter::kernel_for(const DecodedLine &line) {
    if (!kernel_ || !kernel_->is_of(*boot_))
        kernel_.emplace(*boot_, sources_);
    kernel_->update(*boot_, line.text, line.message);
    return *kernel_;
}

Explanation ReportCommenter::explain(uint64_t value, const DecodedLine &line,
                                     const OopsFormat &format) {
    return kernel_for(line).explain(value, format, report_.virtual_bits);
}

// The line that shows it comes after the values that depend on it.
void ReportCommenter::learn_virtual_bits(Rest rest, const OopsFormat &format) {
    for (const DecodedLine &line : rest_of_report(rest))
        if (report_.virtual_bits == 0)
            report_.virtual_bits = format.virtual_bits(line.message);
}

// It reads ahead, so that the finding stands at the top of the report.
void ReportCommenter::tell_cause(Rest rest, std::vector<std::string> &added) {
    const DecodedLine *counter = nullptr;
    const OopsFormat *format = nullptr;
    std::optional<Code> code;
    std::vector<Register> registers;
    for (const DecodedLine &line : rest_of_report(rest)) {
        if (const auto found = read_counter_line(line.message)) {
            if (counter || !found->is_in_kernel)
                break;
            counter = &line;
            format = found->format;
        } else if (format) {
            code = code ? code : read_code_line(line.message, *format);
            for (const Register &each : read_registers(line.message, *format))
                if (format->is_register(each.name)) {
                    registers.push_back(each);
                    kernel_for(line);
                }
        }
    }
    if (!counter || trap_in(*counter).function.empty())
        return;
    learn_virtual_bits(rest, *format);
    if (code)
        kernel_for(*counter).learn_slide(*code, trap_in(*counter), *format);

    const char *check = failed_check(rest.front().message);
    std::vector<Register> blamed;
    if (check)
        std::ranges::copy_if(registers, std::back_inserter(blamed), [&](const Register &each) {
            return explain_poison(each.value, format->target).has_value();
        });
    else if (code)
        blamed = registers_in_address(*report_.fault_address, *code, registers, *format);
    if (!check && code && blamed.empty())
        return;

    std::string cause = "cause: " + (check ? check + std::string(" in ") : "a bad access in ") +
                        describe_trap(*counter);
    for (size_t i = 0; !check && i < blamed.size(); ++i)
        cause.append(i == 0 ? " through " : " and ").append(blamed[i].name);
    for (const auto &[name, value] : blamed) {
        cause.append("; ").append(name) +=
            " holds " + explain(value, *counter, *format).description;
        report_.blamed_values.push_back(value);
    }
    // The kernel prints no code for a fault near the start of a module. Any register that is a
    // little below the address may then be the pointer.
    for (const Register &each : registers)
        if (!check && !code && *report_.fault_address - each.value < page_size)
            report_.blamed_values.push_back(each.value);
    added.push_back(std::move(cause));
    report_.has_cause = true;
}

void ReportCommenter::begin_dump(Rest rest, const OopsFormat &format, bool is_in_kernel) {
    const DecodedLine &line = rest.front();
    // x86 prints the first registers once more, after the end of an oops.
    const bool is_repeat = report_has_just_ended_ && line.message == first_counter_line_;
    dump_ = {&format, trap_in(line), is_in_kernel && !is_repeat};
    if (is_repeat)
        report_.traced_modules.clear();
    if (!dump_->is_wanted)
        return;
    if (report_.told_slide.empty())
        first_counter_line_ = line.message;
    learn_virtual_bits(rest, format);
}

void ReportCommenter::comment_on_code(const DecodedLine &line, const Code &code,
                                      std::vector<std::string> &added) {
    ReportKernel &kernel = kernel_for(line);
    kernel.learn_slide(code, dump_->trap, *dump_->format);
    if (!lacks_disassembler_) {
        CodePlace place = kernel.place_of(dump_->trap);
        place.is_breakpoint = std::exchange(report_.is_breakpoint, false);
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

void ReportCommenter::comment_on_registers(const DecodedLine &line,
                                           std::vector<std::string> &added) {
    const OopsFormat &format = *dump_->format;
    for (const auto &[name, value] : read_registers(line.message, format)) {
        // After any other trap, the fault register has the address of some earlier page fault.
        if (!format.is_register(name) &&
            !(name == format.fault_register && value == report_.fault_address))
            continue;
        ReportKernel &kernel = kernel_for(line);
        tell_slide(kernel, added);
        const Explanation found = kernel.explain(value, format, report_.virtual_bits);
        const bool is_plain_number =
            found.kind == KSYMRES_KIND_NULL || found.kind == KSYMRES_KIND_USER ||
            found.kind == KSYMRES_KIND_NON_CANONICAL || found.kind == KSYMRES_KIND_UNKNOWN;
        if (report_.has_cause && is_plain_number && name != format.fault_register &&
            std::ranges::count(report_.blamed_values, value) == 0)
            continue;
        added.push_back(std::string(name) + ": " + found.description +
                        (name == format.fault_register ? "" : found.as_number));
        if (name == format.fault_register)
            report_.fault_address.reset();
    }
}

void ReportCommenter::tell_slide(ReportKernel &kernel, std::vector<std::string> &added) {
    if (std::string slide = kernel.describe_slide(); slide != report_.told_slide)
        added.push_back(report_.told_slide = std::move(slide));
}

void ReportCommenter::end_report(std::vector<std::string> &added) {
    std::string names;
    for (const std::string &module : report_.traced_modules)
        if (report_.out_of_tree_modules.contains(module))
            names += ' ' + module;
    if (!names.empty())
        added.push_back("out-of-tree modules in the trace above:" + names);
    report_ = {};
}

} // namespace ksr
