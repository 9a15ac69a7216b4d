// SPDX-License-Identifier: MIT
//
// The rules of %pS that differ between kernels, and how each is found out.
#include "core/grammar.hpp"
#include "kernel/data_rule.hpp"
#include "live/suffix_rule.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"

#include <gtest/gtest.h>

namespace ksr {
namespace {

constexpr uint64_t core_text = 0xffffffff81000000;
constexpr uint64_t module_text = 0xffffffffc0000000;
constexpr uint64_t module_data = module_text + 0x8000;

Image module_with(std::string_view variable) {
    const std::vector<Row> rows{{module_text, "function", 't'}, {module_data, variable, 'd'}};
    return Image::of_module({.name = "zed",
                             .regions = {{KSYMRES_REGION_TEXT, {module_text, 0x1000}},
                                         {KSYMRES_REGION_DATA, {module_data, 0x1000}}}},
                            SymbolTable::build(rows, 0));
}

TEST(DataRule, FollowsTheSizeThatTheKernelPrints) {
    const auto rule_if = [](uint64_t size) {
        return probe_data_rule(module_with("variable"), [&](uint64_t address) {
            EXPECT_EQ(address, module_data + 0xfff);
            return size;
        });
    };
    EXPECT_EQ(rule_if(0x1000), DataRule::own_region);
    EXPECT_EQ(rule_if(-0x7000ULL), DataRule::whole_module);
    EXPECT_EQ(rule_if(8), DataRule::unknown);
}

TEST(DataRule, NeverAsksAboutAnOverlongName) {
    const auto must_not_ask = [](uint64_t) -> uint64_t { throw std::logic_error("asked"); };
    EXPECT_EQ(probe_data_rule(module_with(std::string(511, 'x')), must_not_ask), DataRule::unknown);
}

TEST(SuffixRule, StripsWhatTheKernelStrips) {
    const std::vector<Row> rows{{core_text, "_stext", 'T'},
                                {core_text + 0x10, "first", 't'},
                                {core_text + 0x10, "alias.llvm.7", 't'},
                                {core_text + 0x20, "promoted.llvm.123", 't'},
                                {core_text + 0x30, "twin.45", 't'},
                                {core_text + 0x40, "_etext", 'T'}};
    const Image core = Image::of_core(SymbolTable::build(rows, core_text));
    const auto names_if_cut_at = [&](std::string_view marker) {
        const auto name_in = [](const Image &image, uint64_t address) {
            return image.find(address, image.extents.front()).name;
        };
        const SuffixRule rule(core, [&](uint64_t address) {
            const std::string_view name = name_in(core, address);
            return name.substr(0, name.find(marker));
        });
        const Image printed = rule.apply(core);
        return std::string(name_in(printed, core_text + 0x21))
            .append(" ")
            .append(name_in(printed, core_text + 0x31))
            .append(" ")
            .append(rule.apply("in_module.llvm.9"));
    };
    EXPECT_EQ(names_if_cut_at("nothing"), "promoted.llvm.123 twin.45 in_module.llvm.9");
    EXPECT_EQ(names_if_cut_at(".llvm."), "promoted twin.45 in_module");
    EXPECT_EQ(names_if_cut_at("."), "promoted twin in_module");
}

std::string name_in_listing(const std::string &text, uint64_t address) {
    const KernelMap map = to_map(parse_listing(text, "listing"), 0);
    return std::string(MapFinder(map).find(address).name);
}

TEST(ModuleRows, LoongArchLabelsNameNothing) {
    const std::string text = "ffffffff81000000 T _stext\n"
                             "ffffffffc0000000 t function\t[zed]\n"
                             "ffffffffc0000010 t L0\1\t[zed]\n"
                             "ffffffffc0000040 t next\t[zed]\n";
    EXPECT_EQ(name_in_listing(text, module_text + 0x14), "function");
}

TEST(ModuleRows, FreedInitFunctionsOfTheLastModuleNameNothing) {
    const std::string text = "ffffffff81000000 T _stext\n"
                             "ffffffffc0000000 t function\t[zed]\n"
                             "ffffffffc0002000 r __ksymtab_exported\t[zed]\n"
                             "ffffffffc0004000 d __this_module\t[zed]\n"
                             "ffffffffc0001000 T exported\t[zed]\n"
                             "ffffffffc0009000 T zed_init\t[zed]\n";
    EXPECT_EQ(name_in_listing(text, module_text + 0x1004), "exported");
    EXPECT_EQ(name_in_listing(text, module_text + 0x9004), "");
}

TEST(Grammar, IgnoresTheSourceLineThatAKernelMayAppend) {
    const SymbolText in_core = parse_symbol("foo+0x4/0x30 (fs/foo.c:123)").value();
    EXPECT_EQ(std::tuple(in_core.name, in_core.size, in_core.module), std::tuple("foo", 0x30, ""));
    EXPECT_EQ(parse_symbol("foo+0x4/0x30 [zed] (foo.c:123)").value().module, "zed");
}

} // namespace
} // namespace ksr
