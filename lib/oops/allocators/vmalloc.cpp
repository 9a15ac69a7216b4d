// SPDX-License-Identifier: MIT
//
// The areas of /proc/vmallocinfo, which hashes their addresses.
#include "oops/allocators/finders.hpp"
#include "oops/arch/oops_format.hpp"

namespace ksr {
namespace {

// From include/linux/vmalloc.h.
constexpr uint64_t vm_ioremap = 0x1, vm_map = 0x4, vm_no_guard = 0x40;

const char *trampoline_made_by(const std::string &function) {
    return function == "__get_insn_slot" || function == "alloc_insn_page" ? "kprobe"
           : function == "create_trampoline" || function == "arch_ftrace_update_trampoline"
               ? "ftrace"
               : nullptr;
}

class VmallocFinder final : public AllocationFinder {
public:
    explicit VmallocFinder(const FinderInputs &inputs)
        : reader_(inputs.reader), names_(inputs.names) {
        // One tree became several in Linux 6.9.
        if (const uint64_t root = reader_.address_of("vmap_area_root")) {
            roots_.push_back(root);
            return;
        }
        // Without KALLSYMS_ALL, VMCOREINFO leads to a list of that tree's areas.
        if ((list_ = reader_.address_of("vmap_area_list")))
            return;
        constexpr uint32_t most_nodes = 128;
        const uint64_t first =
            reader_.variable("vmap_nodes") + reader_.field("vmap_node", "busy.root").offset;
        for (uint32_t i = 0; i < std::min(reader_.int_variable("nr_vmap_nodes"), most_nodes); ++i)
            roots_.push_back(first + i * reader_.size_of("vmap_node"));
    }

    Finding find(uint64_t address) override {
        if (list_)
            return search(root_above_list(), address);
        for (const uint64_t root : roots_)
            if (Finding found = search(reader_.word(root), address))
                return found;
        return std::nullopt;
    }

private:
    static constexpr unsigned deepest = 64;

    uint64_t root_above_list() {
        constexpr uint64_t colour_bits = 3;
        uint64_t node =
            reader_.word(list_) - reader_.field("vmap_area", "list").offset + node_.offset;
        for (unsigned depth = 0; depth < deepest; ++depth) {
            const uint64_t parent = reader_.word(node) & ~colour_bits;
            if (parent == 0)
                return node;
            node = parent;
        }
        throw Unreadable();
    }

    Finding search(uint64_t node, uint64_t address) {
        for (unsigned depth = 0; node != 0 && depth < deepest; ++depth) {
            const uint64_t area = node - node_.offset;
            const uint64_t start = reader_.read(area, start_);
            if (address < start)
                node = reader_.read(node, left_);
            else if (const uint64_t end = reader_.read(area, end_); address >= end)
                node = reader_.read(node, right_);
            else
                return describe(area, Range::between(start, end), address);
        }
        return std::nullopt;
    }

    // An area can outlive the module that made it, and other code can take that module's place.
    std::string name_of_caller(uint64_t address) {
        const Symbol symbol = names_.symbol_at(address);
        if (symbol.status == KSYMRES_STATUS_CORE)
            return symbol_text(symbol);
        const OopsFormat *format = oops_format_of(reader_.target());
        if (symbol.status != KSYMRES_STATUS_MODULE || !format)
            return "";
        const auto code =
            reader_.bytes(address - OopsFormat::longest_call, OopsFormat::longest_call);
        return code && format->call_at_end(*code) ? symbol_text(symbol) : "";
    }

    Finding describe(uint64_t area, Range range, uint64_t address) {
        const auto member = [&](const char *name) { return reader_.field("vm_struct", name); };
        // The areas of vm_map_ram() have none.
        const uint64_t vm = reader_.read(area, reader_.field("vmap_area", "vm"));
        const uint64_t flags = vm ? reader_.read(vm, member("flags")) : vm_no_guard;
        const uint64_t caller = vm ? reader_.read(vm, member("caller")) : 0;
        if ((vm && reader_.read(vm, member("addr")) != range.start) ||
            reader_.read(area, start_) != range.start)
            return std::nullopt;
        if (!(flags & vm_no_guard))
            range.size -= reader_.page_size();

        // The lists of trampolines were not there to be read, or they would have had this one.
        if (const char *type = trampoline_made_by(names_.function_at(caller));
            type && range.contains(address))
            return describe_trampoline(type, range.start, address, "", "");

        const char *what = flags & vm_ioremap ? "an ioremap"
                           : flags & vm_map   ? "a vmap"
                                              : "a vmalloc";
        const std::string by = name_of_caller(caller);
        Explanation found{KSYMRES_KIND_VMALLOC,
                          (range.contains(address) ? "offset " + hex(address - range.start) + " in "
                                                   : "in the guard page after ") +
                              what + " area of " + std::to_string(range.size) + " bytes" +
                              (by.empty() ? "" : ", made by " + by)};
        found.add_address("start", range.start);
        found.add_count("offset", address - range.start);
        found.add_count("size", range.size);
        found.add_text("caller", by);
        return found;
    }

    StructReader &reader_;
    Names &names_;
    std::vector<uint64_t> roots_;
    uint64_t list_ = 0;
    const Field node_ = reader_.field("vmap_area", "rb_node");
    const Field start_ = reader_.field("vmap_area", "va_start");
    const Field end_ = reader_.field("vmap_area", "va_end");
    const Field left_ = reader_.field("rb_node", "rb_left");
    const Field right_ = reader_.field("rb_node", "rb_right");
};

} // namespace

std::unique_ptr<AllocationFinder> make_vmalloc_finder(const FinderInputs &inputs) {
    return std::make_unique<VmallocFinder>(inputs);
}

} // namespace ksr
