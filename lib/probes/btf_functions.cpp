// SPDX-License-Identifier: MIT
#include "probes/btf_functions.hpp"

#include "probes/name_filter.hpp"

#include <cstring>

namespace ksr {
namespace {

template <class Struct>
Struct load_btf(const char *bytes) {
    Struct value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

// The size of what follows a type. Nothing for a kind that is not known.
std::optional<size_t> size_of_details(uint32_t info) {
    switch (BTF_INFO_KIND(info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
        return sizeof(uint32_t);
    case BTF_KIND_ARRAY:
        return sizeof(btf_array);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case BTF_KIND_ENUM64:
        return sizeof(btf_member) * BTF_INFO_VLEN(info);
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
        return sizeof(btf_param) * BTF_INFO_VLEN(info);
    default:
        return BTF_INFO_KIND(info) < BTF_KIND_ENUM64 ? std::optional<size_t>(0) : std::nullopt;
    }
}

} // namespace

BtfFunctions::BtfFunctions(Bytes bytes, const BtfFunctions *base,
                           std::span<const std::string_view> wanted)
    : bytes_(std::move(bytes)), base_(base) {
    for (const std::string_view name : wanted)
        ids_.emplace(name, 0);
    is_understood_ = (!base || base->is_understood()) && split_sections() && index_types();
}

bool BtfFunctions::split_sections() {
    const std::string_view whole = bytes_.view;
    if (whole.size() < sizeof(btf_header))
        return false;
    const auto header = load_btf<btf_header>(whole.data());
    const uint64_t start = header.hdr_len;
    if (header.magic != BTF_MAGIC || start + header.type_off + header.type_len > whole.size() ||
        start + header.str_off + header.str_len > whole.size())
        return false;
    types_ = whole.substr(start + header.type_off, header.type_len);
    strings_ = whole.substr(start + header.str_off, header.str_len);
    return strings_.empty() || strings_.back() == '\0';
}

bool BtfFunctions::index_types() {
    NameFilter filter;
    for (const auto &[name, id] : ids_)
        filter.add(name);
    positions_.reserve(types_.size() / 20);
    for (size_t position = 0; position + sizeof(btf_type) <= types_.size();) {
        const auto type = load_btf<btf_type>(&types_[position]);
        const std::optional<size_t> details = size_of_details(type.info);
        if (!details || position + sizeof type + *details > types_.size())
            return false;
        if (BTF_INFO_KIND(type.info) == BTF_KIND_FUNC) {
            const char *name = name_at(type.name_off);
            const auto wanted = filter.may_contain(name) ? ids_.find(name) : ids_.end();
            if (wanted != ids_.end() && wanted->second == 0)
                wanted->second = first_id() + positions_.size();
        }
        positions_.push_back(position);
        position += sizeof type + *details;
    }
    return true;
}

const char *BtfFunctions::name_at(uint32_t offset) const {
    const size_t inherited = base_ ? base_->strings_.size() : 0;
    if (offset < inherited)
        return &base_->strings_[offset];
    return offset - inherited < strings_.size() ? &strings_[offset - inherited] : "";
}

BtfFunctions::Type BtfFunctions::type_of(uint32_t id) const {
    if (id < first_id())
        return base_ ? base_->type_of(id) : Type{};
    if (id - first_id() >= positions_.size())
        return {};
    const char *start = &types_[positions_[id - first_id()]];
    return {load_btf<btf_type>(start), start + sizeof(btf_type)};
}

BtfFunction::Value BtfFunctions::value_of(uint32_t id) const {
    constexpr int most_aliases = 32;
    for (int depth = 0; depth < most_aliases; ++depth) {
        const btf_type type = type_of(id).header;
        switch (const uint32_t kind = BTF_INFO_KIND(type.info)) {
        case BTF_KIND_TYPEDEF:
        case BTF_KIND_CONST:
        case BTF_KIND_VOLATILE:
        case BTF_KIND_RESTRICT:
        case BTF_KIND_TYPE_TAG:
            id = type.type;
            break;
        case BTF_KIND_PTR:
            return {kind, sizeof(uint64_t)};
        default:
            return {kind, type.size};
        }
    }
    return {};
}

std::optional<BtfFunction> BtfFunctions::find(std::string_view name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end() || found->second == 0)
        return std::nullopt;
    const Type prototype = type_of(type_of(found->second).header.type);
    if (BTF_INFO_KIND(prototype.header.info) != BTF_KIND_FUNC_PROTO)
        return std::nullopt;
    BtfFunction function{found->second, value_of(prototype.header.type)};
    for (size_t i = 0; i < BTF_INFO_VLEN(prototype.header.info); ++i)
        function.arguments.push_back(
            value_of(load_btf<btf_param>(prototype.details + i * sizeof(btf_param)).type));
    return function;
}

} // namespace ksr
