// SPDX-License-Identifier: MIT
#include "oops/text/text_frame.hpp"

#include "core/grammar.hpp"

namespace ksr {

const char *explain(FrameDefect defect) {
    switch (defect) {
    case FrameDefect::none:
        break;
    case FrameDefect::cut:
        return "the line was cut short, so the offset or the module may be incomplete; copy the "
               "text without a pager";
    case FrameDefect::after_cut:
        return "a line above was cut short, so it may or may not be a return address";
    case FrameDefect::past_end:
        return "it follows a call that never returns, so the kernel named the function after the "
               "caller";
    case FrameDefect::rounded:
        return "the address ends in zeros, so a spreadsheet or JavaScript may have rounded it";
    case FrameDefect::hashed_base:
        return "the module's base is a hashed %p; boot with no_hash_pointers";
    case FrameDefect::no_offset:
        return "there is neither an offset nor an address; print one, as perf's -F +symoff and "
               "ftrace's sym-offset do";
    }
    return nullptr;
}

uint8_t status_of(std::string_view name, bool in_module) {
    if (is_bpf_name(name))
        return KSYMRES_STATUS_BPF;
    return in_module ? KSYMRES_STATUS_MODULE : KSYMRES_STATUS_CORE;
}

} // namespace ksr
