// SPDX-License-Identifier: MIT
//
// What decode --explain reads: registers, Code: lines and taints.
#include "base/words.hpp"
#include "fuzz/exercise.hpp"
#include "oops/pointer/explainer.hpp"
#include "oops/report/disassembly.hpp"
#include "oops/report/report_lines.hpp"
#include "oops/report/taints.hpp"

namespace {

void check_code(const ksr::Code &code, const ksr::OopsFormat &format,
                std::string_view other_bytes) {
    const auto no_name = [](uint64_t) { return std::string(); };
    const auto lines = ksr::disassemble(code, format, {"zed", 20, 40, false, {}, no_name, no_name});
    fuzz::check(std::ranges::count_if(lines, [](auto &line) { return line.starts_with("=>"); }) ==
                1);
    ksr::registers_in_address(0, code, ksr::read_registers(other_bytes, format), format);
    if (format.slide_from_code)
        format.slide_from_code(code.bytes, other_bytes, {0xffffffff81000000, 1 << 28});
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (std::string_view text(reinterpret_cast<const char *>(data), size); !text.empty();) {
        const std::string_view line = ksr::take_until(text, '\n');
        ksr::explain_taints(line);
        ksr::out_of_tree_modules(line);
        ksr::read_counter_line(line);
        ksr::read_fault_line(line);
        for (const ksr::OopsFormat *format : ksr::oops_formats()) {
            for (const ksr::Register &each : ksr::read_registers(line, *format))
                fuzz::check(
                    !ksr::Explainer({format->target}).explain(each.value).description.empty());
            if (const auto code = ksr::read_code_line(line, *format))
                check_code(*code, *format, text);
        }
    }
    return 0;
}
