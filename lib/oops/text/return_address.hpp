// SPDX-License-Identifier: MIT
//
// Whether a frame of a stack is a return address, which is looked up one byte earlier, at its call.
#pragma once

#include "core/answer.hpp"

namespace ksr {

// What comes just before a frame, in a stack that lists the innermost first.
enum class InnerFrame : uint8_t {
    none, // the frame is the top of a sampled stack
    ordinary,
    interrupt_entry, // the frame is where the CPU was interrupted
    no_return,       // such as panic(): the call can be the last instruction of its caller
    unknown,         // a line that was cut
};

// Some older entries have the interrupted instruction after them only in a sampled stack.
InnerFrame as_inner_frame(std::string_view name, bool is_sampled = true);

inline bool is_return_address_after(InnerFrame inner) {
    return inner != InnerFrame::none && inner != InnerFrame::interrupt_entry;
}

bool is_interrupt_entry(std::string_view name, bool is_sampled = true);
// Whether what a cut left of a name could be one.
bool may_be_interrupt_entry(std::string_view start);

// What KSYMRES_RESOLVE_BACKTRACE does, for a batch in which only some are return addresses.
inline Symbol at_call(Symbol symbol) {
    if (symbol.offset != 0 || (!symbol.name && symbol.image_offset != 0)) {
        symbol.address -= symbol.address != 0;
        symbol.offset -= symbol.offset != 0;
        --symbol.image_offset;
    }
    return symbol;
}

} // namespace ksr
