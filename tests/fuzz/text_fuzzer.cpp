// SPDX-License-Identifier: MIT
//
// The readers of users' text: its encoding, lists of addresses, and annotate's scanner.
#include "base/error.hpp"
#include "base/input.hpp"
#include "fuzz/exercise.hpp"
#include "ksymres/input/address_list.hpp"
#include "oops/decode/annotator.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace {

// Damage ends the text, and so does a size that a few compressed bytes could make endless.
std::string_view next_block(ksr::Input &input, size_t read_so_far) {
    try {
        return read_so_far < 1 << 16 ? input.next_block() : "";
    } catch (const ksr::StreamError &) {
        return "";
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ksr::Symbolizer resolver({KSYMRES_BACKEND_KALLSYMS, "tests/data/kallsyms.txt"});
    const ksr::Fd file(memfd_create("input", 0));
    fuzz::check(write(file.get(), data, size) == static_cast<ssize_t>(size));

    ksr::Input input("/proc/self/fd/" + std::to_string(file.get()));
    ksr::tool::AddressList list(
        "input", [](std::string_view) {}, [](std::string_view) { return ""; });
    std::string original;
    std::string annotated;
    ksr::Output output(annotated);
    ksr::Annotator annotator(resolver, {}, output);
    ksr::PlainText plain;
    std::vector<ksr::FoundAddress> found;
    for (std::string_view block; !(block = next_block(input, original.size())).empty();
         original += block) {
        list.read(block);
        ksr::gather_addresses(block, list.addresses);
        ksr::scan_addresses(plain.undo(block), found);
        annotator.preview(block);
        annotator.annotate(block);
    }
    output.flush();
    fuzz::check(!found.empty() || annotated == original);
    return 0;
}
