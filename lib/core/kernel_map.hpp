// SPDX-License-Identifier: MIT
#pragma once

#include "core/bucket_table.hpp"
#include "core/module.hpp"
#include "core/symbol_table.hpp"
#include "core/target.hpp"

#include <functional>

namespace ksr {

// How the kernel names a module's addresses outside its text. Snapshots store these numbers.
enum class DataRule : uint8_t {
    // Name only what both rules would, and give no size.
    unknown,
    // Older kernels take the nearest symbol of any region, and end it at the end of the text at
    // the latest, so that its size may wrap.
    whole_module,
    // Newer ones keep to the region of the address.
    own_region,
};

// /proc/kallsyms puts these where a module's name would be.
inline bool is_label_name(std::string_view name) {
    return name == "bpf" || name.starts_with("__builtin__");
}

// The symbols of the core kernel or of one module, searched as the kernel searches them.
struct Image {
    // No name for the core. The labels [bpf] and [__builtin__*] are modules with no region.
    Module module;
    SymbolTable symbols;
    // The addresses that are known to belong to the image.
    std::vector<Range> extents;
    DataRule data_rule = DataRule::unknown;

    static Image of_core(SymbolTable symbols);
    // Trusts the module's regions where they have sizes, and infers the rest from the symbols.
    static Image of_module(Module module, SymbolTable symbols);

    bool is_core() const { return module.name.empty(); }
    bool is_label() const { return is_label_name(module.name); }

    // Of the core. Symbols that run past an extent are left out.
    std::unique_ptr<const BucketTable> to_buckets() const;

    // The extent is the one that holds the address.
    Answer find(uint64_t address, Range extent) const;
};

// A symbol that carries its own bounds: a BPF program, or one that a partial snapshot kept.
struct Span {
    Range reach;
    uint64_t start;
    std::optional<uint64_t> size;
    ksymres_status status;
    std::string name;
    std::string module;
    bool is_reach_guessed = false; // only the byte at `start` is certain
    const char *reason = nullptr;  // as Answer::reason, for a span with no name
};

// Empty or zero where the source cannot tell.
struct KernelIdentity {
    std::string release;
    std::string build_id;
    std::string boot_id;
    uint64_t text_start = 0;
    Target target;
};

// All that is known of one kernel at one moment.
struct KernelMap {
    KernelIdentity identity;
    std::vector<Image> images; // in the order of /proc/kallsyms
    std::vector<Span> spans;

    std::vector<Module> modules(std::string_view name) const;
};

// Finds addresses in a map, which must outlive it and not change.
class MapFinder {
public:
    explicit MapFinder(const KernelMap &map);
    Answer find(uint64_t address) const;

private:
    struct Place {
        Range range;
        const Image *image;
        const Span *span;
    };
    std::vector<Place> places_;
};

// Which images a caller needs. A source may give more.
struct Scope {
    bool core = true;
    bool bpf = true;
    std::function<bool(const std::string &)> module; // empty for none
    bool details = false;                            // exact regions, build IDs and the identity
    std::string_view prefix;                         // of every name that is needed

    static Scope everything() {
        return {.module = [](const std::string &) { return true; }, .details = true};
    }
};

} // namespace ksr
