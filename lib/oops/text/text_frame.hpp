// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <ksymres/ksymres.h>
#include <string_view>

namespace ksr {

struct Form;

// Why a frame's numbers cannot be used.
enum class FrameDefect : uint8_t {
    none,
    cut,         // the line ends within it
    after_cut,   // a cut line above would have told whether it is a return address
    past_end,    // %pS names the next function for a call that ends its own
    rounded,     // a decimal address that ends in zeros
    hashed_base, // [zed@00000000a1b2c3d4+0x12000]
    no_offset,   // a name with neither an offset nor an address
};

// To follow a count of frames, or to stand alone.
const char *explain(FrameDefect defect);

// A position in the kernel that a line of text names. The views point into the line.
struct TextFrame {
    size_t start = 0;      // in the line, with any address and brackets
    size_t column = 0;     // of the name, or else of the address
    size_t end = 0;        // with any module, address or file
    std::string_view name; // empty for a raw address
    std::string_view module;
    std::string_view build_id;
    uint64_t address = 0; // zero if it is not shown
    uint64_t offset = 0;
    uint64_t size = 0; // zero if it is not shown
    uint64_t module_offset = 0;
    uint8_t region = KSYMRES_REGION_NONE;
    bool has_offset = false;
    FrameDefect defect = FrameDefect::none;

    // How it is written.
    bool is_bracketed = false;  // [<ffffffff81234567>]
    bool is_prefixed = false;   // 0xffffffff81234567
    bool follows_colon = false; // ffffffff81234567: foo+0x17
    bool is_decimal = false;    // its offset is
    bool has_object = false;    // perf's (file), or BCC's [kernel]
    bool is_user = false;       // so it is no frame of the kernel, but has a place in a stack

    // What the text around it shows. Only FrameScanner sets these.
    const Form *form = nullptr;
    bool is_return_address = false;
    bool is_form_unknown = false; // so the code has the last word on is_return_address
    bool has_user_caller = false; // a bare address in user space comes next in its stack
    bool is_unreliable = false;
    bool is_loose = false;       // it may as well be a pointer to data, or a word of prose
    bool is_out_of_tree = false; // its module
    uint64_t stack = 0;
    uint32_t depth = 0;
};

// The status that a resolver would have given to a symbol with this name.
uint8_t status_of(std::string_view name, bool in_module);

// What the text shows of a frame. `keep` makes a C string of each part that is not empty. The
// status is unknown unless a name and an offset can be trusted.
template <class Keep>
ksymres_symbol to_symbol(const TextFrame &frame, Keep keep) {
    const auto kept = [&](std::string_view text) { return text.empty() ? nullptr : keep(text); };
    const bool is_usable = frame.has_offset && frame.defect == FrameDefect::none;
    return {.address = frame.address,
            .offset = frame.offset,
            .size = frame.size,
            .name = kept(frame.name),
            .module = kept(frame.module),
            .build_id = kept(frame.build_id),
            .image_offset = frame.module_offset,
            .name_length = static_cast<uint32_t>(frame.name.size()),
            .status = is_usable ? status_of(frame.name, !frame.module.empty()) : uint8_t{},
            .region = frame.region,
            .flags = static_cast<uint16_t>(frame.size ? 0 : KSYMRES_SYMBOL_NO_SIZE)};
}

} // namespace ksr
