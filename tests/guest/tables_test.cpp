// SPDX-License-Identifier: MIT
//
// Look-ups by name, and modules' regions, against /proc.
#include "guest/guest.hpp"
#include "host/host.hpp"
#include "host/proc_modules.hpp"

#include <algorithm>

namespace test {
namespace {

using ksymrespp::Resolver;

std::vector<KallsymsLine> matches(const Resolver &resolver, const char *pattern) {
    std::vector<KallsymsLine> lines;
    resolver.lookup(pattern, [&](const ksymres_entry &entry) {
        lines.push_back({entry.address, entry.type, entry.name, entry.module ? entry.module : ""});
    });
    return lines;
}

void expect_whole_table(const Resolver &resolver) {
    // Only the real file has trampolines, kprobe pages, and programs that are about to be freed.
    const auto is_passing = [](const KallsymsLine &line) {
        return line.module.starts_with("__builtin__") ||
               (line.module == "bpf" && !line.name.ends_with("_listed"));
    };
    std::vector<KallsymsLine> ours = matches(resolver, nullptr);
    std::vector<KallsymsLine> kernels = read_kallsyms();
    std::erase_if(ours, is_passing);
    std::erase_if(kernels, is_passing);
    // The assembler ends riscv's label ".L0 " with a space, which a parser of text drops.
    for (std::vector<KallsymsLine> *lines : {&ours, &kernels})
        for (KallsymsLine &line : *lines)
            if (line.name == ".L0 ")
                line.name.pop_back();
    // The freed init functions that ftrace has kept come after the oldest module.
    const std::string oldest = ksr::read_proc_modules().back().name;
    const auto last_own =
        std::ranges::find(kernels.rbegin(), kernels.rend(), oldest, &KallsymsLine::module);
    kernels.erase(std::remove_if(last_own.base(), kernels.end(),
                                 [](const KallsymsLine &line) { return line.module != "bpf"; }),
                  kernels.end());
    const auto [our_line, kernels_line] = std::ranges::mismatch(ours, kernels);
    if (our_line != ours.end() && kernels_line != kernels.end()) {
        EXPECT_EQ(*our_line, *kernels_line);
    }
    EXPECT_EQ(ours.size(), kernels.size());
}

using Tables = EachBackend;

TEST_P(Tables, ListAllOfKallsymsBeforeAndAfterALoad) {
    const Resolver resolver(GetParam());
    expect_whole_table(resolver);
    const LoadedModule fixture = LoadedModule::fixture();
    const BpfProgram program("listed");
    expect_whole_table(resolver);
    EXPECT_EQ(matches(resolver, "ksymres-fixture:fixture_twin").size(), 2);
    EXPECT_EQ(matches(resolver, "vmlinux:fixture_twin").size(), 0);
    EXPECT_EQ(matches(resolver, "bpf_prog_*_listed").size(), has_bpf_jit() ? 1 : 0);
}

TEST_P(Tables, LocateTextFromTheBaseInProcModulesAndNameOtherRegions) {
    const LoadedModule fixture = LoadedModule::fixture();
    const fixture_addresses known = known_addresses();
    const Resolver resolver(GetParam());
    const Resolver reference(KSYMRES_BACKEND_MODULE);

    const ksymres_symbol function = resolver.resolve(known.function, KSYMRES_RESOLVE_LOCATE);
    EXPECT_EQ(function.region, KSYMRES_REGION_TEXT);
    EXPECT_EQ(function.image_offset, known.function - ksr::read_proc_modules().front().base);
    ASSERT_NE(function.build_id, nullptr);
    EXPECT_EQ(std::string(function.build_id).size(), 40);
    EXPECT_STRNE(function.build_id, resolver.kernel().build_id);

    // Without KALLSYMS_ALL data has no symbols, so only the size of its region can place it.
    const bool places_data = GetParam() == KSYMRES_BACKEND_MODULE ||
                             GetParam() == KSYMRES_BACKEND_NETLINK || procfs_gives_region_sizes() ||
                             has_kallsyms_all();
    for (const auto &[address, region] : {std::pair(known.data, KSYMRES_REGION_DATA),
                                          {known.rodata, KSYMRES_REGION_RODATA},
                                          {known.ro_after_init, KSYMRES_REGION_RO_AFTER_INIT}}) {
        const ksymres_symbol symbol = resolver.resolve(address, KSYMRES_RESOLVE_LOCATE);
        EXPECT_EQ(symbol.region, places_data ? region : KSYMRES_REGION_NONE);
        EXPECT_EQ(symbol.image_offset,
                  places_data ? reference.resolve(address, KSYMRES_RESOLVE_LOCATE).image_offset
                              : 0);
    }
    EXPECT_EQ(resolver.resolve(known.core_function, KSYMRES_RESOLVE_LOCATE).image_offset,
              known.core_function - matches(reference, "vmlinux:_stext").at(0).address);
}

TEST_P(Tables, GiveTheRegionsThatTheModuleGives) {
    ASSERT_EQ(system("modprobe xfs"), 0);
    const auto describe = [&](ksymres_backend backend) {
        std::ostringstream text;
        Resolver(backend).list_modules([&](const ksymres_module &module) {
            text << module.name << ' ' << (module.build_id ? module.build_id : "none") << std::hex;
            for (const auto *region : std::span(module.regions, module.region_count))
                text << ' ' << region->region << ':' << region->start << '/'
                     << (procfs_gives_region_sizes() ? region->size : 0);
            text << '\n';
        });
        return text.str();
    };
    EXPECT_NE(describe(GetParam()).find("xfs "), std::string::npos);
    EXPECT_EQ(describe(GetParam()), describe(KSYMRES_BACKEND_MODULE));
}

FOR_EACH_BACKEND(Tables);

TEST(Lookup, FindsEverySymbolByItsName) {
    const Scratch scratch;
    const Resolver resolver;
    const LoadedModule fixture = LoadedModule::fixture();
    std::unordered_map<std::string, std::vector<KallsymsLine>> by_pattern;
    for (const KallsymsLine &line : read_kallsyms())
        if (line.module.empty() || line.module == FIXTURE_MODULE)
            by_pattern[(line.module.empty() ? "vmlinux" : line.module) + ':' + line.name].push_back(
                line);
    EXPECT_GT(by_pattern.size(), 10000);
    for (const auto &[pattern, lines] : by_pattern)
        ASSERT_EQ(matches(resolver, pattern.c_str()), lines) << pattern;
}

} // namespace
} // namespace test
