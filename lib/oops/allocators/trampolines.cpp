// SPDX-License-Identifier: MIT
//
// Code that ftrace, kprobes and BPF generate to get from a traced function to its handler.
#include "oops/allocators/finders.hpp"

#include <algorithm>

namespace ksr {
namespace {

struct Trampoline {
    Range range;
    const char *type;
    uint64_t target = 0; // zero if there are several
    uint64_t handler = 0;
};

class TrampolineFinder final : public AllocationFinder {
public:
    explicit TrampolineFinder(const FinderInputs &inputs)
        : reader_(inputs.reader), names_(inputs.names) {
        for (const auto add : {&TrampolineFinder::add_ftrace, &TrampolineFinder::add_kprobes,
                               &TrampolineFinder::add_bpf}) {
            try {
                (this->*add)();
            } catch (const Unreadable &) {
                // Each is a build option.
            }
        }
    }

    Finding find(uint64_t address) override {
        for (const auto &[range, type, target, handler] : all_) {
            if (!range.contains(address))
                continue;
            // A kprobe can be on any instruction; the others are on a function.
            const bool is_kprobe = std::string_view(type) == "kprobe";
            return describe_trampoline(type, range.start, address,
                                       is_kprobe ? names_.text_at(target)
                                                 : names_.function_at(target),
                                       names_.function_at(handler));
        }
        return std::nullopt;
    }

private:
    void add_ftrace() {
        const auto member = [&](const char *name) { return reader_.field("ftrace_ops", name); };
        reader_.visit_list(
            reader_.require("ftrace_ops_trampoline_list"), member("list"), [&](uint64_t ops) {
                all_.push_back({{reader_.read(ops, member("trampoline")),
                                 reader_.read(ops, member("trampoline_size"))},
                                "ftrace",
                                only_function(reader_.read(ops, member("func_hash"))),
                                reader_.read(ops, member("func"))});
            });
    }

    uint64_t only_function(uint64_t hashes) {
        constexpr uint64_t most_bits = 12;
        const auto member = [&](const char *name) { return reader_.field("ftrace_hash", name); };
        const uint64_t filter =
            reader_.read(hashes, reader_.field("ftrace_ops_hash", "filter_hash"));
        if (filter == 0 || reader_.read(filter, member("count")) != 1)
            return 0;
        const uint64_t bits = std::min(reader_.read(filter, member("size_bits")), most_bits);
        uint64_t function = 0;
        reader_.visit_table(reader_.read(filter, member("buckets")), size_t{1} << bits,
                            reader_.field("ftrace_func_entry", "hlist"), [&](uint64_t entry) {
                                function =
                                    reader_.read(entry, reader_.field("ftrace_func_entry", "ip"));
                            });
        return function;
    }

    // A probe runs the instruction that it displaced in a slot, and an optimized one has a detour
    // in another.
    void add_kprobes() {
        std::optional<Field> slot;
        for (const char *name : {"ainsn.insn", "ainsn.xol_insn", "ainsn.api.insn"})
            slot = slot ? slot : reader_.find_field("kprobe", name);
        add_slots("kprobe_insn_slots", slot);
        add_slots("kprobe_optinsn_slots", reader_.find_field("optimized_kprobe", "optinsn.insn"));
    }

    void add_slots(const char *cache_name, std::optional<Field> slot) {
        const uint64_t cache = reader_.require(cache_name);
        std::vector<Range> pages;
        reader_.visit_list(cache + reader_.field("kprobe_insn_cache", "pages").offset,
                           reader_.field("kprobe_insn_page", "list"), [&](uint64_t page) {
                               pages.push_back(
                                   {reader_.read(page, reader_.field("kprobe_insn_page", "insns")),
                                    reader_.page_size()});
                           });
        if (slot && !pages.empty()) {
            constexpr size_t buckets = 64;
            const uint64_t size =
                reader_.read(cache, reader_.field("kprobe_insn_cache", "insn_size")) *
                reader_.field("kprobe", "opcode").size;
            const auto add_probe = [&](uint64_t probe) {
                // Only the probes that the kernel itself allocates can be optimized, and are as
                // large.
                if (slot->offset >= reader_.size_of("kprobe") &&
                    reader_.read(probe, reader_.field("kprobe", "pre_handler")) !=
                        reader_.address_of("aggr_pre_handler"))
                    return;
                const uint64_t start = reader_.read(probe, *slot);
                if (std::ranges::any_of(pages, [&](Range page) { return page.contains(start); }))
                    all_.push_back({{start, size},
                                    "kprobe",
                                    reader_.read(probe, reader_.field("kprobe", "addr"))});
            };
            reader_.visit_table(reader_.require("kprobe_table"), buckets,
                                reader_.field("kprobe", "hlist"), add_probe);
        }
        for (const Range page : pages)
            all_.push_back({page, "kprobe"});
    }

    void add_bpf() {
        constexpr size_t buckets = 1024;
        // Newer kernels have two tables: one by key, and one by address.
        const auto key_link = reader_.find_field("bpf_trampoline", "hlist_key");
        const auto add = [&](uint64_t trampoline) {
            const uint64_t image =
                reader_.read(trampoline, reader_.field("bpf_trampoline", "cur_image"));
            if (image == 0)
                return;
            const auto place = reader_.find_field("bpf_trampoline", "ip");
            all_.push_back(
                {Range::between(reader_.read(image, reader_.field("bpf_tramp_image", "ksym.start")),
                                reader_.read(image, reader_.field("bpf_tramp_image", "ksym.end"))),
                 "bpf",
                 reader_.read(trampoline,
                              place ? *place : reader_.field("bpf_trampoline", "func.addr"))});
        };
        reader_.visit_table(reader_.require(key_link ? "trampoline_key_table" : "trampoline_table"),
                            buckets,
                            key_link ? *key_link : reader_.field("bpf_trampoline", "hlist"), add);
    }

    StructReader &reader_;
    Names &names_;
    std::vector<Trampoline> all_; // a slot comes before the page that holds it
};

} // namespace

Explanation describe_trampoline(std::string_view type, uint64_t start, uint64_t address,
                                const std::string &target, const std::string &handler) {
    const char *article = type == "ftrace" ? "an " : "a ";
    Explanation found{KSYMRES_KIND_TRAMPOLINE, "offset " + hex(address - start) + " in " + article +
                                                   std::string(type == "bpf" ? "BPF" : type) +
                                                   " trampoline"};
    if (!target.empty())
        found.description += " for " + target;
    if (!handler.empty())
        found.description += " that calls " + handler;
    found.add_text("type", type);
    found.add_address("start", start);
    found.add_count("offset", address - start);
    found.add_text("target", target);
    found.add_text("handler", handler);
    return found;
}

std::unique_ptr<AllocationFinder> make_trampoline_finder(const FinderInputs &inputs) {
    return std::make_unique<TrampolineFinder>(inputs);
}

} // namespace ksr
