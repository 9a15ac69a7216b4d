// SPDX-License-Identifier: MIT
//
// The caches in front of a source, and the text of an answer.
#include "core/resolver.hpp"

#include "core/grammar.hpp"
#include "host/bpf_changes.hpp"
#include "host/proc_modules.hpp"
#include "live/sprint_backend.hpp"

#include <gtest/gtest.h>
#include <ksymres/ksymres.hpp>
#include <map>
#include <random>
#include <set>
#include <thread>

namespace ksr {
namespace {

constexpr uint64_t core = 0xffffffff81000000;
constexpr uint64_t modules = 0xffffffffc0000000;

// Answers from a table that a test may change, and counts what it is asked.
class CountingSource : public SymbolSource {
public:
    struct Entry {
        uint64_t size;
        std::string name;
        Lifetime lifetime = Lifetime::forever;
    };

    ksymres_backend backend() const override { return KSYMRES_BACKEND_MODULE; }
    KernelIdentity identify() override { return {.build_id = "c0de", .text_start = core}; }

    std::unique_ptr<const BucketTable> core_table() override {
        gave_core_table = true;
        for (const auto &[start, entry] : table)
            names.append(entry.name).push_back('\0');
        auto whole = std::make_unique<BucketTable>(core, table.size(), names.data(), nullptr);
        for (const char *name = names.data(); const auto &[start, entry] : table)
            whole->add({start, entry.size}, std::exchange(name, name + entry.name.size() + 1));
        return whole;
    }

    std::vector<Module> modules(std::string_view) override { return {zed}; }

    KernelMap map(const Scope &) override { return {}; }

    void begin_call() override { ++calls; }
    uint64_t generation(Lifetime) override { return current; }
    uint64_t peek_generation(Lifetime) const noexcept override { return signalled ? +current : 0; }
    uint64_t lowest_address() const override { return 0x1000; }

    void resolve(std::span<const uint64_t> addresses, std::span<Answer> answers) override {
        asked += addresses.size();
        for (size_t i = 0; i < addresses.size(); ++i)
            answers[i] = find(addresses[i]);
    }

    Answer find(uint64_t address) const {
        auto above = table.upper_bound(address);
        if (above == table.begin() || address - (--above)->first >= above->second.size)
            return {.reach = {address, 1}};
        const auto &[start, entry] = *above;
        const bool in_module = entry.lifetime == Lifetime::modules;
        return {in_module ? KSYMRES_STATUS_MODULE : KSYMRES_STATUS_CORE,
                entry.name,
                in_module ? "zed" : "",
                start,
                entry.size,
                {start, entry.size},
                entry.lifetime,
                current};
    }

    std::map<uint64_t, Entry> table;
    Module zed{"zed", "beef", {{KSYMRES_REGION_TEXT, {ksr::modules, 0x1000}}}, true};
    std::atomic<uint64_t> current = 1;
    bool signalled = false;
    std::string names;
    bool gave_core_table = false;
    size_t asked = 0;
    size_t calls = 0;
};

class Caching : public testing::Test {
protected:
    std::vector<Symbol> resolve(const std::vector<uint64_t> &addresses, unsigned flags = 0) {
        std::vector<Symbol> symbols(addresses.size());
        resolver.resolve(addresses, flags, symbols.data());
        return symbols;
    }

    std::string text(uint64_t address, unsigned flags = 0) {
        return ksymrespp::to_string(resolve({address}, flags)[0], KSYMRES_FORMAT_MODULE_OFFSET);
    }

    // Tiny, unaligned and huge symbols, with holes. Returns the end.
    uint64_t fill_table(std::mt19937_64 &random) {
        uint64_t start = core;
        for (int i = 0; i < 6000; ++i) {
            const uint64_t size = 1 + random() % (i % 100 == 0 ? 100000 : i % 3 == 0 ? 8 : 600);
            source.table[start] = {size, "f" + std::to_string(i)};
            start += size + (i % 7 == 0 ? random() % 50 : 0);
        }
        return start;
    }

    size_t count_wrong(uint64_t seed, uint64_t end) {
        std::mt19937_64 random(seed);
        std::vector<uint64_t> addresses(40000);
        for (uint64_t &address : addresses)
            address = source.table.lower_bound(core + random() % (end - core - 100000))->first +
                      random() % 40 - 8;
        size_t wrong = 0;
        for (const Symbol &symbol : resolve(addresses)) {
            const Answer expected = source.find(symbol.address);
            wrong += expected.name != (symbol.name ? symbol.name : "") ||
                     (symbol.name && symbol.offset != symbol.address - expected.start);
        }
        return wrong;
    }

    CountingSource source;
    Resolver resolver{source};
};

TEST_F(Caching, OneQuestionAnswersAWholeSymbolHoweverLarge) {
    source.table = {{core, {0x40, "small"}}, {core + 0x40, {0x4000000, "huge"}}};
    resolve({core + 1, core + 0x50});
    EXPECT_EQ(text(core), "small+0x0/0x40");
    EXPECT_EQ(text(core + 0x3f), "small+0x3f/0x40");
    EXPECT_EQ(text(core + 0x400003f), "huge+0x3ffffff/0x4000000");
    EXPECT_EQ(source.asked, 2);
    EXPECT_EQ(source.calls, 1);
    EXPECT_EQ(text(core + 0x4000040), "0xffffffff85000040");
}

TEST_F(Caching, AsksOnceForDuplicatesEvenOfAMiss) {
    source.table = {{core, {0x40, "known"}}};
    std::vector<uint64_t> addresses;
    for (int i = 0; i < 5000; ++i)
        addresses.insert(addresses.end(), {core + 4, 0xdead});
    const std::vector<Symbol> symbols = resolve(addresses);
    EXPECT_EQ(source.asked, 2);
    EXPECT_STREQ(symbols[9998].name, "known");
    EXPECT_EQ(symbols[9999].address, 0xdead);
    EXPECT_EQ(symbols[9999].status, KSYMRES_STATUS_UNKNOWN);
}

TEST_F(Caching, AReturnAddressBelongsToTheSymbolBeforeIt) {
    source.table = {{core, {0x40, "caller"}}, {core + 0x40, {0x10, "next"}}};
    EXPECT_EQ(text(core + 0x40, KSYMRES_RESOLVE_BACKTRACE), "caller+0x40/0x40");
    EXPECT_EQ(text(core + 0x40), "next+0x0/0x10");
    EXPECT_EQ(text(core, KSYMRES_RESOLVE_BACKTRACE), "0xffffffff81000000");
}

TEST_F(Caching, AModuleLastsOneGenerationAndItsStringsForEver) {
    source.table = {{modules + 0x20, {0x40, "old", Lifetime::modules}}};
    const Symbol old = resolve({modules + 0x21})[0];
    EXPECT_EQ(text(modules + 0x22, KSYMRES_RESOLVE_LOCATE), "old+0x2/0x40 [zed+0x22]");
    EXPECT_EQ(source.asked, 1);

    source.table[modules + 0x20].name = "new";
    source.zed.regions[0].range.start += 0x10;
    ++source.current;
    EXPECT_EQ(text(modules + 0x22, KSYMRES_RESOLVE_LOCATE), "new+0x2/0x40 [zed+0x12]");
    EXPECT_STREQ(old.name, "old");
}

TEST_F(Caching, WhatComesWithNoNoticeIsAskedInEachCall) {
    EXPECT_EQ(text(modules), "0xffffffffc0000000");
    source.table = {{modules, {0x40, "program", Lifetime::call}}};
    const char *name = resolve({modules})[0].name;
    EXPECT_EQ(resolve({modules})[0].name, name) << "each asking must not take more memory";
    source.table.clear();
    EXPECT_EQ(text(modules), "0xffffffffc0000000");
}

TEST_F(Caching, AgreesWithTheSourceFromManyThreads) {
    std::mt19937_64 random(7);
    const uint64_t end = fill_table(random);
    std::array<size_t, 4> wrong{};
    {
        std::vector<std::jthread> threads;
        threads.reserve(wrong.size());
        for (size_t i = 0; i < wrong.size(); ++i)
            threads.emplace_back([&, i] { wrong[i] = count_wrong(i, end); });
    }
    EXPECT_EQ(wrong, (std::array<size_t, 4>{}));
    EXPECT_TRUE(source.gave_core_table) << "the threads must run across that switch";
}

TEST_F(Caching, AWarmStackLeavesASourceAloneThatSignalsChanges) {
    source.signalled = true;
    source.table = {{core, {0x40, "core"}},
                    {modules, {0x40, "module", Lifetime::modules}},
                    {modules + 0x2000, {0x40, "program", Lifetime::bpf}}};
    const std::vector<uint64_t> stack{core, modules, modules + 0x2000};
    resolve(stack, KSYMRES_RESOLVE_LOCATE);
    const auto held = resolver.lock();
    const size_t calls = source.calls;
    EXPECT_EQ(text(modules + 1, KSYMRES_RESOLVE_LOCATE), "module+0x1/0x40 [zed+0x1]");
    EXPECT_EQ(text(modules + 0x2001), "program+0x1/0x40");
    EXPECT_EQ(text(0xfff), "0xfff");
    EXPECT_EQ(source.calls, calls);
}

TEST_F(Caching, NoThreadSeesAModuleOlderThanItsCall) {
    source.signalled = true;
    source.table = {{modules, {0x40, "1", Lifetime::modules}}};
    std::atomic<size_t> stale = 0;
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int i = 0; i < 3; ++i)
        threads.emplace_back([&](const std::stop_token &stop) {
            while (!stop.stop_requested()) {
                const uint64_t before = source.current;
                stale += std::stoull(resolve({modules}, KSYMRES_RESOLVE_LOCATE)[0].name) < before;
            }
        });
    for (int change = 0; change < 200; ++change) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        const auto held = resolver.lock();
        source.table[modules].name = std::to_string(++source.current);
    }
    threads.clear();
    EXPECT_EQ(stale, 0);
}

TEST(Grammar, ReadsEachFormOfTheKernelsText) {
    const auto parts = [](std::string_view text) {
        const SymbolText symbol = parse_symbol(text).value();
        return std::tuple(symbol.name, symbol.offset, symbol.size, symbol.module);
    };
    EXPECT_EQ(parts("foo.cold+0x17/0x90"), std::tuple("foo.cold", 0x17U, 0x90U, ""));
    EXPECT_EQ(parts("foo+0x0/0xffffffffffffe000 [zed]"), std::tuple("foo", 0U, -0x2000ULL, "zed"));
    EXPECT_EQ(parts("foo+0x1/0x2 [zed 0123abcd]"), std::tuple("foo", 1U, 2U, "zed"));
    EXPECT_EQ(parts("foo+0x1/0x2 (lib/a+0x.c:12)"), std::tuple("foo", 1U, 2U, ""));
    for (const char *text : {"0xffffffff81000000", "", "+0x1/0x2", "foo+0x1", "foo+0x/0x2"})
        EXPECT_FALSE(parse_symbol(text)) << text;
}

TEST(Grammar, CutsToFitAsSnprintfDoes) {
    const Symbol symbol{.offset = 0x10,
                        .size = 0x40,
                        .name = "foo",
                        .module = "zed",
                        .image_offset = 0x1a2,
                        .name_length = 3,
                        .region = KSYMRES_REGION_DATA};
    const std::string whole = "foo+0x10/0x40 [zed:data+0x1a2]";
    for (size_t size = 1; size < whole.size() + 3; ++size) {
        std::vector<char> buffer(size, '!');
        EXPECT_EQ(ksymres_format(&symbol, KSYMRES_FORMAT_MODULE_OFFSET, buffer.data(), size),
                  whole.size());
        EXPECT_EQ(buffer.data(), whole.substr(0, size - 1));
    }
    EXPECT_EQ(ksymrespp::to_string(symbol, KSYMRES_FORMAT_NAME_ONLY), "foo [zed]");
    EXPECT_EQ(ksymrespp::to_string({.offset = 1, .size = 2, .name = "mine"}), "mine+0x1/0x2");
}

TEST(ChangeDetector, EachPollAfterAnEventIsANewGeneration) {
    uint64_t polls = 0;
    const ChangeDetector::Source subject = bpf_change_source(false, [&] { return ++polls; });
    std::set<uint64_t> fingerprints;
    for (int poll = 0; poll < 1000; ++poll)
        EXPECT_TRUE(fingerprints.insert(subject.poll(poll % 3 != 0).fingerprint).second);
}

TEST(Interpreting, KeepsOnlyRangesThatAreSound) {
    const auto reach = [](uint64_t address, const char *text) {
        const auto status = address < modules ? KSYMRES_STATUS_CORE : KSYMRES_STATUS_MODULE;
        const Range range = answer_from_text(address, *parse_symbol(text), status).reach;
        return std::pair(range.start, range.size);
    };
    EXPECT_EQ(reach(core + 4, "foo+0x4/0x3000"), std::pair(core, 0x3000UL));
    EXPECT_EQ(reach(core, "_etext+0x0/0x3000"), std::pair(core, 1UL));
    EXPECT_EQ(reach(modules + 4, "data+0x4/0xffffffffffffe000 [zed]"), std::pair(modules + 4, 1UL));
    EXPECT_EQ(reach(modules + 9, "data+0x9/0x8 [zed]"), std::pair(modules + 9, 1UL));
    EXPECT_EQ(reach(modules + 4, "data+0x4/0x90000 [zed]"), std::pair(modules, 0x1000UL));
}

TEST(Interpreting, TellsGeneratedBpfCodeFromTheCoresBpfFunctions) {
    for (const char *name :
         {"bpf_prog_2b956549c660136a_l4lb", "__cfi_bpf_prog_2b956549c660136a_l4lb",
          "bpf_prog_2b956549c660136a", "bpf_trampoline_6442450944", "bpf_dispatcher_xdp",
          "bpf__tcp_ops_init"})
        EXPECT_TRUE(is_bpf_name(name)) << name;
    for (const char *name : {"bpf_prog_put", "bpf_prog_add_deferred_cafe", "bpf_trampoline_get",
                             "bpf_dispatcher_xdp_func"})
        EXPECT_FALSE(is_bpf_name(name)) << name;
}

TEST(Regions, AreInferredFromSectionAddresses) {
    const ListedModule listed{"zed", modules, 0x6000, true};
    const std::vector<Section> sections{{".text", modules},
                                        {".exit.text", modules + 0x1000},
                                        {"__mcount_loc", modules + 0x2000},
                                        {".rodata", modules + 0x3000},
                                        {"__bug_table", modules + 0x4000},
                                        {".data", modules + 0x4040},
                                        {".init.text", modules + 0x9000}};
    const auto describe = [](const Module &module) {
        std::ostringstream text;
        for (const auto &[kind, range] : module.regions)
            text << std::hex << region_name(kind) << ' ' << range.start - modules << '/'
                 << range.size << ' ';
        return text.str();
    };
    EXPECT_EQ(describe(infer_regions(listed, sections, true)),
              "text 0/2000 data 4000/2000 rodata 2000/2000 ");
    EXPECT_EQ(describe(infer_regions(listed, sections, false)),
              "text 0/0 data 4000/0 rodata 2000/0 ");

    const Module without_sysfs = infer_regions(listed, {}, true);
    EXPECT_EQ(without_sysfs.region_of(modules + 8, {.offset = 8, .size = 0x40}),
              without_sysfs.text());
    EXPECT_EQ(without_sysfs.region_of(modules + 0x4040, {.size = -0x2040ULL}), nullptr);
}

} // namespace
} // namespace ksr
