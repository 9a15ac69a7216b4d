// SPDX-License-Identifier: MIT
#include "oops/report/report_lines.hpp"

#include "base/number.hpp"
#include "base/words.hpp"

namespace ksr {
namespace {

using namespace words;

// Removes a word that has all its digits.
std::optional<uint64_t> take_value(std::string_view &text, const Target &target) {
    const size_t length = text.size();
    const auto value = take_number(text, 16);
    return length - text.size() == target.word_size * 2U ? value : std::nullopt;
}

} // namespace

std::optional<CounterLine> read_counter_line(std::string_view line) {
    line = trim_front(line);
    for (const OopsFormat *format : oops_formats())
        if (line.starts_with(format->counter_label))
            return CounterLine{format,
                               format->is_in_kernel(line.substr(format->counter_label.size()))};
    return std::nullopt;
}

std::optional<FaultLine> read_fault_line(std::string_view line) {
    for (const OopsFormat *format : oops_formats()) {
        for (const std::string_view label : format->fault_labels) {
            const size_t start = line.find(label);
            if (start == line.npos)
                continue;
            std::string_view rest = trim_front(line.substr(start + label.size()));
            const bool is_prefixed = skip(rest, "0x");
            // One with 0x has no leading zeros, so only the colon after it shows that it is whole.
            const auto address =
                is_prefixed ? take_number(rest, 16) : take_value(rest, format->target);
            if (address && (!is_prefixed || rest.starts_with(':')))
                return FaultLine{format, *address};
        }
    }
    return std::nullopt;
}

std::vector<Register> read_registers(std::string_view line, const OopsFormat &format) {
    constexpr size_t selector_length = 4;
    std::vector<Register> registers;
    while (line.find(':') != line.npos) {
        std::string_view name = take_until(line, ':');
        name = take_last_word(name);
        line = trim_front(line);
        // As in "RSP: 0018:ffffc90000013e28".
        if (line.find(':') == selector_length)
            line.remove_prefix(selector_length + 1);
        if (const auto value = take_value(line, format.target))
            registers.push_back({name, *value});
    }
    return registers;
}

std::optional<Code> read_code_line(std::string_view line, const OopsFormat &format) {
    constexpr std::string_view label = "Code: ";
    line = trim_front(line);
    if (!skip(line, label))
        return std::nullopt;

    Code code;
    bool has_trap = false;
    for (std::string_view digits; !(digits = take_word(line)).empty();) {
        const bool is_trap = (digits.starts_with('<') && digits.ends_with('>')) ||
                             (digits.starts_with('(') && digits.ends_with(')'));
        if (is_trap)
            digits = digits.substr(1, digits.size() - 2);
        const auto unit =
            digits.size() == format.code_unit * 2 ? parse_number(digits, 16) : std::nullopt;
        if (!unit && (has_trap || is_trap))
            break;
        if (!unit) {
            code.bytes.clear();
            continue;
        }
        if (is_trap)
            code.trap = code.bytes.size();
        has_trap |= is_trap;
        for (unsigned i = 0; i < format.code_unit; ++i)
            code.bytes += static_cast<char>(*unit >> 8 * i);
    }
    return has_trap ? std::optional(code) : std::nullopt;
}

} // namespace ksr
