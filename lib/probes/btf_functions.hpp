// SPDX-License-Identifier: MIT
#pragma once

#include "base/file.hpp"

#include <linux/btf.h>
#include <span>
#include <unordered_map>
#include <vector>

namespace ksr {

// A function as the running kernel's BTF describes it.
struct BtfFunction {
    // With typedefs and qualifiers removed. The kind is BTF_KIND_UNKN for void and for "...".
    struct Value {
        uint32_t kind;
        uint32_t size;

        bool is_struct() const { return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION; }
    };

    uint32_t id;
    Value result;
    std::vector<Value> arguments;
};

// The functions in the BTF of the running kernel, or in the split BTF of one of its modules.
class BtfFunctions {
public:
    // Only functions of the wanted names can be found later. A module's BTF continues the IDs and
    // the strings of the core's, which is the base and must outlive this.
    BtfFunctions(Bytes bytes, const BtfFunctions *base, std::span<const std::string_view> wanted);

    bool is_absent() const { return bytes_.view.empty(); }
    // False if the BTF is damaged, or has kinds of types that are newer than this reader.
    bool is_understood() const { return is_understood_; }

    // The first of that name, which is the one that libbpf attaches to.
    std::optional<BtfFunction> find(std::string_view name) const;

private:
    struct Type {
        btf_type header;
        const char *details;
    };

    bool split_sections();
    bool index_types();
    uint32_t first_id() const { return base_ ? base_->positions_.size() + 1 : 1; }
    const char *name_at(uint32_t offset) const;
    Type type_of(uint32_t id) const;
    BtfFunction::Value value_of(uint32_t id) const;

    Bytes bytes_;
    const BtfFunctions *base_;
    std::string_view types_;
    std::string_view strings_;
    std::vector<uint32_t> positions_; // by ID, from first_id()
    std::unordered_map<std::string_view, uint32_t> ids_;
    bool is_understood_ = false;
};

} // namespace ksr
