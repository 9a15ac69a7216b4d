// SPDX-License-Identifier: MIT
#include "oops/boot/kernel_code.hpp"

#include <numeric>

namespace ksr {
namespace {

// The kernel patches its code as it boots, but not most of it.
bool is_mostly_same(std::string_view one, std::string_view other) {
    return one.size() == other.size() &&
           2 * std::inner_product(one.begin(), one.end(), other.begin(), size_t{0}, std::plus(),
                                  std::equal_to()) >
               one.size();
}

} // namespace

std::optional<uint64_t> address_of(const FunctionOffset &place, const Symbolizer &symbols) {
    std::vector<uint64_t> starts;
    if (!place.function.empty())
        symbols.lookup(
            ((place.module.empty() ? "vmlinux" : place.module) + ':' + place.function).c_str(),
            [&](const ksymres_entry &entry) { starts.push_back(entry.address); });
    std::erase_if(starts, [&](uint64_t start) {
        return place.size != 0 && symbols.resolve(start).size != place.size;
    });
    return starts.size() == 1 ? std::optional(starts[0] + place.offset) : std::nullopt;
}

KernelCode::KernelCode(const std::string &path, bool gives_guesses)
    : symbols({KSYMRES_BACKEND_VMLINUX, path, 0, gives_guesses ? KSYMRES_OPEN_GUESS : 0}) {}

std::string KernelCode::read(uint64_t address, size_t size) {
    if (!bytes_)
        bytes_.emplace(symbols.path());
    return bytes_->read(address, size);
}

std::optional<uint64_t> KernelCode::slide_in(const Code &code, const FunctionOffset &trap,
                                             const OopsFormat &format) {
    const auto address = address_of(trap, symbols);
    if (!address)
        return std::nullopt;
    const std::string bytes = read(*address - code.trap, code.bytes.size());
    // No image is larger, and most are far smaller.
    const Range image{symbols.kernel().text_start, 256 << 20};
    return is_mostly_same(code.bytes, bytes) ? format.slide_from_code(code.bytes, bytes, image)
                                             : std::nullopt;
}

std::optional<bool> KernelCode::follows_call(const FunctionOffset &place) {
    constexpr size_t length = OopsFormat::longest_call;
    const OopsFormat *format = oops_format_of(matcher.target());
    const auto address = format ? address_of(place, symbols) : std::nullopt;
    const std::string bytes = address ? read(*address - length, length) : "";
    if (!address || bytes.size() != length)
        return std::nullopt;
    const std::optional<CallInstruction> call = format->call_at_end(bytes);
    if (!call || !call->distance)
        return call.has_value();
    // Other instructions can end in bytes that look like a call, but not like one of a function.
    const Symbol target = symbols.resolve(*address + *call->distance);
    return target.name && target.offset == 0;
}

} // namespace ksr
