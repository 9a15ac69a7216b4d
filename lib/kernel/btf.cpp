// SPDX-License-Identifier: MIT
#include "kernel/btf.hpp"

#include "base/byte_order.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <array>
#include <linux/btf.h>

namespace ksr {
namespace {

constexpr size_t btf_limit = size_t{256} << 20;
constexpr int deepest_nesting = 16;

[[noreturn]] void refuse() {
    throw Error(EBADMSG, "the kernel's BTF is damaged, or of a kind that is not known");
}

bool is_record(uint32_t kind) {
    return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION;
}

bool is_alias(uint32_t kind) {
    return kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE ||
           kind == BTF_KIND_RESTRICT || kind == BTF_KIND_TYPE_TAG;
}

// The size of what follows a type.
struct Details {
    uint8_t fixed;
    uint8_t for_each;
};

constexpr auto details_of_kind = [] {
    std::array<Details, BTF_KIND_ENUM64 + 1> details{};
    for (const int kind : {BTF_KIND_INT, BTF_KIND_VAR, BTF_KIND_DECL_TAG})
        details[kind].fixed = sizeof(uint32_t);
    details[BTF_KIND_ARRAY].fixed = sizeof(btf_array);
    for (const int kind : {BTF_KIND_STRUCT, BTF_KIND_UNION, BTF_KIND_DATASEC, BTF_KIND_ENUM64})
        details[kind].for_each = sizeof(btf_member);
    for (const int kind : {BTF_KIND_ENUM, BTF_KIND_FUNC_PROTO})
        details[kind].for_each = sizeof(btf_enum);
    return details;
}();

} // namespace

Btf::Btf(Bytes bytes) : bytes_(std::move(bytes)) {
    const std::string_view whole = bytes_.view;
    if (whole.size() < sizeof(btf_header))
        refuse();
    order_ = whole[0] == '\x9f' ? std::endian::little : std::endian::big;
    const auto field = [&](size_t at) -> size_t {
        return load_in_order<uint32_t>(&whole[at], order_);
    };
    const auto section = [&](size_t start_at, size_t size_at) {
        const uint64_t start = uint64_t{field(offsetof(btf_header, hdr_len))} + field(start_at);
        if (start + field(size_at) > whole.size())
            refuse();
        return whole.substr(start, field(size_at));
    };
    if (load_in_order<uint16_t>(whole.data(), order_) != BTF_MAGIC)
        refuse();
    types_ = section(offsetof(btf_header, type_off), offsetof(btf_header, type_len));
    strings_ = section(offsetof(btf_header, str_off), offsetof(btf_header, str_len));

    if (order_ == std::endian::little)
        index_types<std::endian::little>();
    else
        index_types<std::endian::big>();
}

// It passes over a hundred thousand types before any answer, so it reads no more than it must.
template <std::endian order>
void Btf::index_types() {
    const std::string_view types = types_;
    positions_.reserve(types.size() / 20);
    positions_.push_back(0); // void
    for (size_t position = 0; position + sizeof(btf_type) <= types.size();) {
        const auto info =
            load_in_order<uint32_t>(&types[position + offsetof(btf_type, info)], order);
        const uint32_t kind = BTF_INFO_KIND(info);
        // Newer kinds come after the types of data, so what precedes one is still of use.
        if (kind >= details_of_kind.size())
            break;
        const auto [fixed, for_each] = details_of_kind[kind];
        const size_t next =
            position + sizeof(btf_type) + fixed + size_t{for_each} * BTF_INFO_VLEN(info);
        if (next > types.size())
            refuse();
        positions_.push_back(position);
        if (is_record(kind) && word(position) != 0)
            records_.push_back(position);
        else if (kind == BTF_KIND_ENUM || kind == BTF_KIND_ENUM64)
            enums_.push_back(position);
        position = next;
    }
}

Btf Btf::read(KernelMemory &memory) {
    const uint64_t start = memory.address_of("__start_BTF");
    const uint64_t size = memory.address_of("__stop_BTF") - start;
    std::optional<std::string> bytes =
        start != 0 && size <= btf_limit ? memory.read_bytes(start, size) : std::nullopt;
    if (!bytes)
        throw Error(ENOENT, "the kernel has no BTF");
    return Btf(Bytes::from(std::move(*bytes)));
}

inline uint32_t Btf::word(size_t position) const {
    return load_in_order<uint32_t>(types_.data() + position, order_);
}

Btf::Type Btf::type_at(size_t position) const {
    const uint32_t info = word(position + offsetof(btf_type, info));
    return {word(position),
            BTF_INFO_KIND(info),
            BTF_INFO_VLEN(info),
            BTF_INFO_KFLAG(info) != 0,
            word(position + offsetof(btf_type, size)),
            position + sizeof(btf_type)};
}

Btf::Type Btf::underlying(uint32_t id) const {
    for (int depth = 0; depth < deepest_nesting && id != 0 && id < positions_.size(); ++depth) {
        const Type type = type_at(positions_[id]);
        if (!is_alias(type.kind))
            return type;
        id = type.size_or_type;
    }
    return {};
}

uint32_t Btf::size_of_id(uint32_t id, int depth) const {
    const Type type = underlying(id);
    if (type.kind == BTF_KIND_PTR)
        return size_of("list_head").value_or(0) / 2;
    if (type.kind != BTF_KIND_ARRAY)
        return type.size_or_type;
    return depth < deepest_nesting ? word(type.details + offsetof(btf_array, nelems)) *
                                         size_of_id(word(type.details), depth + 1)
                                   : 0;
}

inline bool Btf::is_named(uint32_t name, std::string_view wanted) const {
    return name < strings_.size() && wanted.size() < strings_.size() - name &&
           strings_[name + wanted.size()] == '\0' && strings_.substr(name).starts_with(wanted);
}

std::optional<uint32_t> Btf::size_of(std::string_view type) const {
    const auto found = std::ranges::find_if(
        records_, [&](uint32_t position) { return is_named(word(position), type); });
    return found != records_.end() ? std::optional(type_at(*found).size_or_type) : std::nullopt;
}

std::optional<Btf::Member> Btf::find_in(const Type &record, std::string_view path,
                                        int &records_left) const {
    const std::string_view first = path.substr(0, path.find('.'));
    for (size_t i = 0; is_record(record.kind) && records_left > 0 && i < record.count; ++i) {
        const size_t at = record.details + i * sizeof(btf_member);
        const uint32_t name = word(at);
        const uint32_t id = word(at + offsetof(btf_member, type));
        const uint32_t bits = word(at + offsetof(btf_member, offset));
        if ((name != 0 && !is_named(name, first)) || bits % 8 != 0 ||
            (record.flag && BTF_MEMBER_BITFIELD_SIZE(bits) != 0))
            continue;
        if (name != 0 && first.size() == path.size())
            return Member{bits / 8, size_of_id(id, 0)};
        const std::string_view rest = name != 0 ? path.substr(first.size() + 1) : path;
        if (const auto found = find_in(underlying(id), rest, --records_left))
            return Member{bits / 8 + found->offset, found->size};
    }
    return std::nullopt;
}

std::optional<Btf::Member> Btf::member(std::string_view type, std::string_view path) const {
    int records_left = 256; // damaged types may contain each other
    // Unrelated parts of the kernel may use one name.
    for (const uint32_t position : records_)
        if (is_named(word(position), type))
            if (const auto found = find_in(type_at(position), path, records_left))
                return found;
    return std::nullopt;
}

Btf::Member Btf::required_member(std::string_view type, std::string_view path) const {
    if (const std::optional<Member> found = member(type, path))
        return *found;
    throw Error(ENOTSUP,
                "the kernel's struct " + std::string(type) + " has no member " + std::string(path));
}

std::optional<int64_t> Btf::enum_value(std::string_view enumerator) const {
    for (const uint32_t position : enums_) {
        const Type type = type_at(position);
        const bool wide = type.kind == BTF_KIND_ENUM64;
        for (size_t i = 0; i < type.count; ++i) {
            const size_t at = type.details + i * (wide ? sizeof(btf_enum64) : sizeof(btf_enum));
            if (!is_named(word(at), enumerator))
                continue;
            const uint32_t low = word(at + offsetof(btf_enum, val));
            if (wide)
                return uint64_t{word(at + offsetof(btf_enum64, val_hi32))} << 32 | low;
            return type.flag ? int64_t{static_cast<int32_t>(low)} : int64_t{low};
        }
    }
    return std::nullopt;
}

std::vector<std::pair<std::string_view, Btf::Member>> Btf::per_cpu_variables() const {
    std::vector<std::pair<std::string_view, Member>> variables;
    for (size_t id = 1; id < positions_.size(); ++id) {
        const Type section = type_at(positions_[id]);
        if (section.kind != BTF_KIND_DATASEC || !is_named(section.name, ".data..percpu"))
            continue;
        for (size_t i = 0; i < section.count; ++i) {
            const size_t at = section.details + i * sizeof(btf_var_secinfo);
            const std::string_view name =
                strings_.substr(std::min<size_t>(underlying(word(at)).name, strings_.size()));
            variables.push_back({name.substr(0, name.find('\0')),
                                 {word(at + offsetof(btf_var_secinfo, offset)),
                                  word(at + offsetof(btf_var_secinfo, size))}});
        }
    }
    return variables;
}

} // namespace ksr
