// SPDX-License-Identifier: MIT
//
// What the text around a frame says about it.
#pragma once

#include <string_view>

namespace ksr {

enum class Role {
    fault,    // the instruction that trapped or was interrupted; the trace repeats it
    warning,  // the same, unless the architecture raises warnings by a call
    link,     // the link register: a return address
    exact,    // an instruction that is no part of a stack
    call,     // a return address that is no part of a stack
    traced,   // a return address in a stack
    numbered, // the same, unless its number is zero
    callee,   // the function that the next frame on the line called
    data,     // no code
};

struct Form {
    enum Flags {
        bare = 1,  // its address may have neither brackets nor 0x
        thumb = 2, // its bit 0 may tell the instruction set
        above = 4, // the label is on the line before
    };

    std::string_view writer;
    // How the text before the frame ends, and how the text after it starts. Blanks do not count,
    // since wrapping adds and drops them. * is any text, % is a number in hex or decimal, and ^ is
    // the start of the message.
    std::string_view before;
    std::string_view after;
    Role role;
    unsigned flags = 0;
};

// The first that fits, or null. `before` has a newline wherever a message starts or may start.
const Form *find_form(std::string_view before, std::string_view after);

// Whether a line with no frame opens a stack, or can lie within one.
bool is_stack_heading(std::string_view message);
bool is_within_stack(std::string_view message);

} // namespace ksr
