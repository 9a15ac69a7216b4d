// SPDX-License-Identifier: MIT
//
// Reads a kernel's own bookkeeping by the names in its BTF.
//
// A running kernel changes it meanwhile, and no lock can be taken. So every walk is bounded, and
// what a walk finds is checked against a second record before it is believed.
#pragma once

#include "core/target.hpp"
#include "kernel/btf.hpp"
#include "kernel/vmcoreinfo.hpp"
#include "oops/allocators/host_hints.hpp"

#include <functional>
#include <map>
#include <vector>

namespace ksr {

// This kernel has no such type, member or variable, or the memory cannot be read.
struct Unreadable {};

struct Field {
    uint64_t offset = 0;
    uint64_t size = 0;
};

class StructReader {
public:
    StructReader(std::unique_ptr<KernelMemory> memory, Btf types, VmcoreInfo info,
                 const Target &target)
        : memory_(std::move(memory)), types_(std::move(types)), info_(std::move(info)),
          target_(target) {}

    HostHints hints;

    // If not, address_of() has only the variables that are exported or in VMCOREINFO.
    bool has_data_symbols();
    const Target &target() const { return target_; }
    const Btf &types() const { return types_; }

    // These give zero or nothing for what the kernel lacks.
    uint64_t address_of(const std::string &symbol);
    std::optional<Field> find_field(const std::string &type, const std::string &member);
    std::optional<uint64_t> find_constant(const std::string &name);
    std::optional<uint64_t> info_number(std::string_view key) const { return info_.number(key); }
    std::optional<std::string> bytes(uint64_t address, size_t size) {
        return memory_->read_bytes(address, size);
    }

    // The rest throw Unreadable.
    uint64_t require(const std::string &symbol);
    Field field(const std::string &type, const std::string &member);
    uint64_t size_of(const std::string &type);
    uint64_t page_size() const;

    uint64_t read(uint64_t object, Field field);
    uint64_t word(uint64_t address) { return read(address, {0, target_.word_size}); }
    std::vector<uint64_t> words(uint64_t address, size_t count);
    uint64_t variable(const std::string &symbol) { return word(require(symbol)); }
    uint32_t int_variable(const std::string &symbol) { return read(require(symbol), {0, 4}); }
    // Up to its NUL.
    std::string text(uint64_t address, size_t longest);

    using Visitor = std::function<void(uint64_t object)>;
    // The objects of a list_head, which are linked through `link`.
    void visit_list(uint64_t head, Field link, const Visitor &visit);
    // The same for an array of hlist_heads.
    void visit_table(uint64_t table, size_t buckets, Field link, const Visitor &visit);

    struct Cpu {
        unsigned number;
        uint64_t offset; // from a per-CPU variable's symbol to this CPU's copy
    };
    // All that are possible.
    const std::vector<Cpu> &cpus();

    unsigned word_size() const { return target_.word_size; }

private:
    std::unique_ptr<KernelMemory> memory_;
    Btf types_;
    VmcoreInfo info_;
    Target target_;
    std::map<std::string, uint64_t> addresses_;
    std::optional<bool> has_data_symbols_;
    std::optional<std::map<std::string, uint64_t>> exports_;
    std::map<std::string, std::optional<Field>> fields_;
    std::map<std::string, std::optional<uint64_t>> sizes_, constants_;
    std::vector<Cpu> cpus_;
};

} // namespace ksr
