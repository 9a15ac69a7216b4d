// SPDX-License-Identifier: MIT
//
// The layouts of a kernel's types. Loading libbpf and letting it check every type would take
// several times as long as the answer that needs them.
#pragma once

#include "base/file.hpp"
#include "kernel/memory.hpp"

#include <bit>
#include <vector>

namespace ksr {

class Btf {
public:
    struct Member {
        uint32_t offset; // in bytes
        uint32_t size;
    };

    // In either byte order. EBADMSG if the bytes are no BTF. No content can cause a read out of
    // bounds.
    explicit Btf(Bytes bytes);

    // The kernel's own. ENOENT if it has none.
    static Btf read(KernelMemory &memory);

    std::endian byte_order() const { return order_; }

    // Of a struct or union.
    std::optional<uint32_t> size_of(std::string_view type) const;

    // The path may have dots, and sees through members that have no name. Bit-fields are not found.
    std::optional<Member> member(std::string_view type, std::string_view path) const;
    // The same, but ENOTSUP if there is none.
    Member required_member(std::string_view type, std::string_view path) const;

    std::optional<int64_t> enum_value(std::string_view enumerator) const;

    // The per-CPU variables, each at its offset in their section. The names point into this.
    std::vector<std::pair<std::string_view, Member>> per_cpu_variables() const;

private:
    struct Type {
        uint32_t name;
        uint32_t kind;
        uint32_t count;
        bool flag;
        uint32_t size_or_type;
        size_t details; // where what follows the type starts
    };

    template <std::endian order>
    void index_types();
    uint32_t word(size_t position) const;
    Type type_at(size_t position) const;
    Type underlying(uint32_t id) const;
    uint32_t size_of_id(uint32_t id, int depth) const;
    bool is_named(uint32_t name, std::string_view wanted) const;
    std::optional<Member> find_in(const Type &record, std::string_view path,
                                  int &records_left) const;

    Bytes bytes_;
    std::endian order_ = std::endian::native;
    std::string_view types_;
    std::string_view strings_;
    std::vector<uint32_t> positions_; // by ID
    std::vector<uint32_t> records_;   // the positions of named structs and unions
    std::vector<uint32_t> enums_;
};

} // namespace ksr
