// SPDX-License-Identifier: MIT
#include "oops/text/frame_owner.hpp"

#include "base/number.hpp"
#include "base/words.hpp"
#include "core/grammar.hpp"
#include "core/module_name.hpp"

namespace ksr {
namespace {

using namespace words;

// OpenWrt's kernels have no names, and print [zed@ffffffffc0100000+0x2000] after an address.
bool take_module_base(string_view &rest, TextFrame &frame) {
    string_view text = rest;
    const string_view module = skip(text, "[") ? take(text, is_in_module) : "";
    if (module.empty() || !skip(text, "@"))
        return false;
    const auto base = parse_hex(take(text, [](char c) { return c != '+' && c != ']'; }));
    SymbolText extent;
    frame.module = module;
    if (!take_offset(text, extent) || !skip(text, "]")) {
        frame.defect = FrameDefect::cut;
    } else if (base && frame.address - *base < extent.offset) {
        frame.module_offset = frame.address - *base;
        frame.region = KSYMRES_REGION_TEXT;
    } else {
        frame.defect = FrameDefect::hashed_base;
    }
    rest = text;
    return true;
}

} // namespace

void take_module_of(string_view &rest, TextFrame &frame) {
    string_view text = trim_front(rest);
    if (take_module_base(text, frame)) {
        rest = text;
        return;
    }
    SymbolText symbol;
    if (!take_module(text, symbol))
        return;
    // Some tools add the taint letters, as in [zed(OE)].
    const string_view module = symbol.module.substr(0, symbol.module.find('('));
    if (!consists_of(module, is_in_module) || (module.size() >= 8 && consists_of(module, is_hex)))
        return;
    rest = text;
    // BCC and SystemTap have a name for the core kernel, and BCC one for what it cannot place.
    if (module == "kernel" || module == "vmlinux" || module == "unknown") {
        frame.has_object = module != "unknown";
        return;
    }
    frame.module = module;
    frame.build_id = symbol.build_id;
    frame.module_offset = symbol.module_offset;
    frame.region = symbol.region;
    frame.is_out_of_tree = contains(symbol.module.substr(module.size()), "O");
}

void take_perf_object(string_view &rest, TextFrame &frame, bool in_kernel_half) {
    string_view text = trim_front(rest);
    const size_t end = text.rfind(')');
    if (!skip(text, "(") || end == npos)
        return;
    string_view object = text.substr(0, end - 1);
    if (object.starts_with("[kernel") || object == "[unknown]") {
        frame.is_user = object == "[unknown]" && !in_kernel_half;
    } else if (object.starts_with('[')) {
        frame.is_user = object == "[vdso]" || object == "[vsyscall]";
        take_module_of(object, frame);
    } else if (object == "inlined") {
        // The function that it was inlined in follows, with the same address.
        frame.is_user = true;
    } else if (contains(object, "/") && !contains(object, ":")) {
        object.remove_prefix(object.rfind('/') + 1);
        frame.module = module_file_stem(object);
        frame.is_user = frame.module.empty() && !contains(object, "vmlinux") && object != "kcore" &&
                        !in_kernel_half;
    } else if (!object.starts_with("vmlinux") && !is_bpf_name(object)) {
        return;
    }
    frame.has_object = true;
    rest = text.substr(end);
}

} // namespace ksr
