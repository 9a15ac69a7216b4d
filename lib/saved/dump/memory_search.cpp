// SPDX-License-Identifier: MIT
#include "saved/dump/memory_search.hpp"

#include "base/binary_cursor.hpp"
#include "core/grammar.hpp"
#include "kernel/structs.hpp"
#include "saved/image/kallsyms_search.hpp"

namespace ksr {
namespace {

constexpr size_t step = 1 << 20;
constexpr size_t farthest = 128 << 20;

// A growing copy of the image, with zeros for the gaps between sections that are not mapped.
class ImageCopy {
public:
    ImageCopy(KernelMemory &memory, uint64_t from) : memory_(memory), start_(page_of(from).start) {}

    uint64_t start() const { return start_; }
    std::string_view bytes() const { return bytes_; }
    // What the last step added, after that much of what was there.
    std::string_view latest(size_t overlap) const {
        return bytes().substr(bytes_.size() - std::min(bytes_.size(), step + overlap));
    }

    // False once it is past the image.
    bool grow() {
        constexpr size_t widest_gap = 8 << 20;
        if (bytes_.size() >= farthest || bytes_.size() - last_read_ >= widest_gap)
            return false;
        bytes_.resize(bytes_.size() + step);
        for (size_t at = bytes_.size() - step; at < bytes_.size(); at += page_size)
            if (memory_.read(start_ + at, &bytes_[at], page_size))
                last_read_ = at;
        return true;
    }

private:
    KernelMemory &memory_;
    uint64_t start_;
    std::string bytes_;
    size_t last_read_ = 0;
};

} // namespace

UnpackedKallsyms search_for_kallsyms(KernelMemory &memory, const Target &target) {
    constexpr size_t tokens_size = 32 << 10;
    for (ImageCopy image(memory, target.text_start); image.grow();) {
        if (!has_packed_kallsyms(image.latest(tokens_size)))
            continue;
        // The addresses may follow the tokens.
        image.grow();
        image.grow();
        if (auto found = find_kallsyms({image.bytes(), image.start(), target}))
            return std::move(found->table);
    }
    throw Error(ENOENT, "cannot find the kernel's table of symbols");
}

Range search_for_btf(KernelMemory &memory, const Target &target, uint64_t from) {
    using namespace std::string_view_literals;
    constexpr size_t header_size = 24;
    // The BPF programs that are built into a kernel have far less.
    constexpr uint64_t smallest = 256 << 10;
    const std::string_view magic = target.byte_order == std::endian::little
                                       ? "\x9f\xeb\1\0\x18\0\0\0\0\0\0\0"sv
                                       : "\xeb\x9f\1\0\0\0\0\x18\0\0\0\0"sv;
    for (ImageCopy image(memory, from); image.grow();) {
        const std::string_view bytes = image.latest(header_size);
        for (size_t at = 0;
             (at = bytes.find(magic, at)) != bytes.npos && at + header_size <= bytes.size(); ++at) {
            // The header ends with the offset and the size of the strings, which come last.
            BinaryCursor strings(bytes.substr(at + header_size - 8), "BTF", target.byte_order);
            if (const uint64_t size = header_size + strings.fixed(4) + strings.fixed(4);
                size >= smallest)
                return {image.start() + (&bytes[at] - image.bytes().data()), size};
        }
    }
    return {};
}

CodeLists search_for_code_lists(KernelMemory &memory, const Target &target, const Btf &btf,
                                uint64_t any_variable) {
    constexpr uint64_t reach = 4 << 20;
    constexpr size_t most_lists = 50'000;
    const size_t word = target.word_size;
    const auto word_at = [&](uint64_t address) -> uint64_t {
        const std::optional<std::string> bytes = memory.read_bytes(address, word);
        return bytes ? load_word(bytes->data(), target) : 0;
    };
    const Btf::Member link = btf.required_member("module", "list");
    const Btf::Member self = btf.required_member("module", "mkobj.mod");
    const auto is_module = [&](uint64_t node) {
        return word_at(node - link.offset + self.offset) == node - link.offset;
    };
    const std::optional<Btf::Member> bpf_link = btf.member("bpf_ksym", "lnode");
    const std::optional<Btf::Member> bpf_name = btf.member("bpf_ksym", "name");
    constexpr size_t start_of_name = 32;
    const auto is_bpf_symbol = [&](uint64_t node) {
        const std::string name =
            bpf_link && bpf_name
                ? memory.read_bytes(node - bpf_link->offset + bpf_name->offset, start_of_name)
                      .value_or("")
                : "";
        return is_bpf_name(name.c_str());
    };

    ImageCopy data(memory, any_variable - reach);
    while (data.bytes().size() < 2 * reach && data.grow()) {
    }
    const Range image = Range::between(target.text_start, any_variable + 4 * reach);
    CodeLists found;
    size_t tried = 0;
    for (size_t at = 0; at + 2 * word <= data.bytes().size() && tried < most_lists; at += word) {
        const uint64_t head = data.start() + at;
        const uint64_t first = load_word(&data.bytes()[at], target);
        const uint64_t last = load_word(&data.bytes()[at + word], target);
        if (!target.may_be_kernel(first) || !target.may_be_kernel(last) ||
            (first | last) % word != 0 || (image.contains(first) && image.contains(last)))
            continue;
        ++tried;
        if (word_at(first + word) != head || word_at(last) != head)
            continue;
        if (found.modules == 0 && is_module(first) && is_module(last))
            found.modules = head;
        // A dispatcher's own symbol lies in the image, and is no head.
        else if (found.bpf_symbols == 0 && is_bpf_symbol(first) && is_bpf_symbol(last) &&
                 !is_bpf_symbol(head))
            found.bpf_symbols = head;
    }
    return found;
}

} // namespace ksr
