// SPDX-License-Identifier: MIT
#include "served/running_kernel.hpp"

#include "base/version.hpp"
#include "base/words.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <bit>

namespace ksr {

uint64_t RunningKernel::address_of(std::string_view name) {
    if (!addresses_)
        layout();
    return addresses_.value().at(std::ranges::find(variables, name) - variables.begin());
}

const RunningKernel::Layout &RunningKernel::layout() {
    if (layout_)
        return *layout_;
    using LayoutBytes = std::array<char, sizeof(Layout)>;
    const std::string stamp = boot_id() + ' ' + version() + '\n';
    if (const std::string stored = folder_.load("layout").value_or("");
        stored.starts_with(stamp) && stored.size() == stamp.size() + sizeof(Layout)) {
        LayoutBytes bytes;
        stored.copy(bytes.data(), bytes.size(), stamp.size());
        addresses_ = layout_.emplace(std::bit_cast<Layout>(bytes)).addresses;
        return *layout_;
    }
    folder_.begin_writing();
    addresses_ = find_variables();
    layout_.emplace(Layout{*addresses_, KallsymsTail(*this, btf())});
    folder_.store("layout",
                  stamp + std::string(reinterpret_cast<const char *>(&*layout_), sizeof(Layout)));
    return *layout_;
}

// The whole table is needed anyway, and one pass over it costs less than asking for each name.
RunningKernel::Addresses RunningKernel::find_variables() {
    Addresses found{};
    // A type cannot tell a variable from a function: Debian's 7.3 lists its data as text.
    bool in_text = false;
    for (const Row &row : core_symbols()) {
        in_text = in_text && row.name != "_etext";
        if (row.name.empty() || in_text)
            continue;
        in_text = row.name == "_stext";
        for (size_t i = 0; i < variables.size(); ++i)
            // Link-time optimisation adds a suffix to static names.
            if (std::string_view rest = row.name;
                rest.front() == variables[i].front() && words::skip(rest, variables[i]) &&
                (rest.empty() || rest.starts_with(".llvm.")) && found[i] == 0)
                found[i] = row.address;
    }
    return found;
}

const Btf &RunningKernel::btf() {
    // Finding the addresses may itself read the types.
    address_of("__start_BTF");
    if (!btf_)
        btf_ = Btf::read(*this);
    return *btf_;
}

const std::vector<Row> &RunningKernel::core_symbols() {
    if (!core_) {
        // Its programs must be closed before the kernel's list of them is read.
        BpfMemory memory;
        UnpackedKallsyms core = read_kallsyms(memory, memory.vmcoreinfo(), running_target());
        if (core.address_of("_stext") != memory.address_of("_stext"))
            throw Error(ENOTSUP, "this kernel packs its symbols in a form that ksymres misreads");
        core_ = std::move(core);
    }
    return core_->rows;
}

const std::vector<ModuleInMemory> &RunningKernel::modules(const ModuleSet &set) {
    if (modules_)
        return *modules_;
    std::vector<ModuleInMemory> listed;
    if (const uint64_t tree = address_of("mod_tree"); tree != 0) {
        const uint64_t sequence = tree + btf().required_member("mod_tree_root", "root.seq").offset;
        guard_ = {sequence, read_sequence(copier_, sequence)};
        listed = module_reader_.emplace(btf()).list(*this, variable_address(*this, "modules"));
    }
    if (!std::ranges::equal(listed, set.modules, [](const auto &theirs, const auto &ours) {
            return theirs.live && theirs.module.name == ours.name;
        }))
        throw ModulesChanging();
    return modules_.emplace(std::move(listed));
}

} // namespace ksr
