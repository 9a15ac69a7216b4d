// SPDX-License-Identifier: MIT
#pragma once

#include "base/byte_order.hpp"
#include "base/error.hpp"
#include "kernel/btf.hpp"
#include <algorithm>
#include <utility>

namespace ksr {

// Memory could not be read, or held what it cannot. In a running kernel, it has just changed.
class TornRead : public Error {
public:
    TornRead() : Error(EFAULT, "the kernel's lists of loaded code cannot be read whole") {}
};

// A copy of a struct, or of an array of them, from a kernel's memory.
class KernelStruct {
public:
    KernelStruct(KernelMemory &memory, uint64_t address, size_t size, std::endian order)
        : bytes_(size, '\0'), order_(order) {
        if (!memory.read(address, bytes_.data(), size))
            throw TornRead();
    }

    // An unsigned number or a pointer. `from` is where the struct starts, if it is inside another.
    uint64_t number(Btf::Member member, size_t from = 0) const {
        const char *bytes = raw(member, from).data();
        switch (member.size) {
        case 1:
            return static_cast<uint8_t>(*bytes);
        case 2:
            return load_in_order<uint16_t>(bytes, order_);
        case 4:
            return load_in_order<uint32_t>(bytes, order_);
        case 8:
            return load_in_order<uint64_t>(bytes, order_);
        default:
            throw TornRead();
        }
    }

    // An array of characters, up to its NUL.
    std::string_view text(Btf::Member member) const {
        const std::string_view bytes = raw(member);
        return bytes.substr(0, bytes.find('\0'));
    }

    std::string_view raw(Btf::Member member, size_t from = 0) const {
        if (from + member.offset + member.size > bytes_.size())
            throw TornRead();
        return {bytes_.data() + from + member.offset, member.size};
    }

private:
    std::string bytes_;
    std::endian order_;
};

// A symbol's name. It is read in pieces, to go little past its end.
inline std::string read_string(KernelMemory &memory, uint64_t address) {
    constexpr size_t piece_size = 8;
    constexpr size_t longest = 511;
    std::string name;
    while (name.size() < longest && name.find('\0') == std::string::npos) {
        const uint64_t at = address + name.size();
        const std::optional<std::string> piece =
            memory.read_bytes(at, piece_size - at % piece_size);
        if (!piece)
            throw TornRead();
        name += *piece;
    }
    return name.substr(0, std::min(name.find('\0'), longest));
}

// How the structs of one type are strung on a list_head.
class KernelList {
public:
    KernelList(const Btf &btf, std::string_view type, std::string_view link)
        : link_(btf.required_member(type, link)), size_(btf.size_of(type).value_or(0)),
          order_(btf.byte_order()) {
        if (size_ > largest_struct)
            throw TornRead();
    }

    // Calls visit(address, struct) for each, in order. Nothing is followed out of a struct that
    // does not point back, so a list that changes or is damaged leads nowhere else.
    template <class Visit>
    void walk(KernelMemory &memory, uint64_t head, Visit visit) const {
        const Btf::Member next{0, link_.size / 2};
        const Btf::Member previous{next.size, next.size};
        uint64_t node = KernelStruct(memory, head, next.size, order_).number(next);
        for (uint64_t before = head; node != head;) {
            const KernelStruct item(memory, node - link_.offset, size_, order_);
            if (item.number(previous, link_.offset) != before)
                throw TornRead();
            visit(node - link_.offset, item);
            before = std::exchange(node, item.number(next, link_.offset));
        }
    }

    size_t struct_size() const { return size_; }

private:
    static constexpr size_t largest_struct = 1 << 16;

    Btf::Member link_;
    size_t size_;
    std::endian order_;
};

} // namespace ksr
