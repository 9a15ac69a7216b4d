// SPDX-License-Identifier: MIT
#include "oops/boot/boot.hpp"

#include "base/hex.hpp"
#include "core/grammar.hpp"

namespace ksr {

std::optional<NamedAddress> NamedAddress::of(const TextFrame &frame) {
    if (frame.name.empty() || frame.address == 0 || frame.is_user ||
        frame.defect != FrameDefect::none || !frame.module.empty() || is_bpf_name(frame.name))
        return std::nullopt;
    return NamedAddress{std::string(frame.name), frame.address,
                        frame.has_offset ? std::optional(frame.offset) : std::nullopt, frame.size,
                        frame.is_loose};
}

BuildMatch compare_build_ids(std::string_view one, std::string_view other) {
    if (one.empty() || other.empty())
        return BuildMatch::unknown;
    return one.starts_with(other) || other.starts_with(one) ? BuildMatch::same
                                                            : BuildMatch::different;
}

std::optional<std::string> Boot::contradicts_build(const ksymres_kernel &kernel) const {
    if (kernel.build_id && compare_build_ids(build_id, kernel.build_id) == BuildMatch::different)
        return "the text is from build " + build_id + ", but the symbols are from " +
               kernel.build_id;
    if (!release.empty() && kernel.release && release != kernel.release)
        return "the text is from kernel " + release + ", but the symbols are from " +
               kernel.release;
    return std::nullopt;
}

std::optional<std::string> Boot::contradicts_boot(const ksymres_kernel &kernel) const {
    if (!boot_id.empty() && kernel.boot_id) {
        std::string own = kernel.boot_id;
        std::erase(own, '-');
        if (boot_id != own)
            return "the text is from boot " + boot_id + ", but the symbols are from boot " + own;
    }
    if (kernel_offset && kernel.text_start != 0) {
        // _stext lies closer than this to the start of the image.
        constexpr uint64_t reach = 2 << 20;
        const bool disabled = kernel_offset->link_address == 0;
        const uint64_t image =
            disabled ? x86_link_address : kernel_offset->link_address + kernel_offset->slide;
        if (kernel.text_start - image >= reach && (!disabled || kernel.text_start > image))
            return "the text has a Kernel Offset of " + hex(kernel_offset->slide) +
                   ", and the symbols have another";
    }
    // Two boots of one kernel look alike, but only the last can be the one that is running.
    if (ended && kernel.boot_id && boot_id.empty() && !kernel_offset)
        return "part of the text is from an earlier boot";
    return std::nullopt;
}

} // namespace ksr
