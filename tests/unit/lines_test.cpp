// SPDX-License-Identifier: MIT
//
// The lines API, on the files that tests/data/tiny_kernel/build makes.
#include "support/scratch.hpp"

#include <cstdlib>
#include <gtest/gtest.h>
#include <ksymres/lines.hpp>
#include <set>
#include <sstream>
#include <thread>

namespace {

using ksymrespp::Frame;
using ksymrespp::Source;
using ksymrespp::Symbol;

std::string shell(const std::string &command) {
    std::string output;
    FILE *pipe = popen(command.c_str(), "r");
    for (int byte = 0; (byte = fgetc(pipe)) != EOF;)
        output += static_cast<char>(byte);
    EXPECT_EQ(pclose(pipe), 0) << command;
    return output.substr(0, output.find_last_not_of('\n') + 1);
}

// "FILE:LINE" of the line that has this "at:" comment.
std::string at(const std::string &mark) {
    return shell("cd tests/data/tiny_kernel && grep -rn 'at: " + mark + " \\*/' * | cut -d: -f1,2");
}

std::string describe(const Frame *frame) {
    std::string text;
    for (; frame; frame = frame->caller)
        text += std::string(frame->function ? frame->function : "?") + ' ' +
                (frame->file ? frame->file : "?") + ':' + std::to_string(frame->line) + ';';
    return text;
}

class LinesTest : public testing::Test {
protected:
    static void SetUpTestSuite() {
        top = shell("mktemp -d");
        kernel = top + "/kernel";
        shell("tests/data/tiny_kernel/build " + kernel);
    }
    static void TearDownTestSuite() { shell("rm -r " + top); }

    void SetUp() override { unsetenv("DEBUGINFOD_URLS"); }

    ksymrespp::Lines open(const std::string &path, unsigned flags = 0) {
        const char *paths[] = {path.c_str(), nullptr};
        const auto notify = [](const ksymres_notice *notice, void *context) {
            auto &test = *static_cast<LinesTest *>(context);
            if (notice->type == KSYMRES_NOTICE_WARNING)
                test.warnings.emplace_back(notice->text);
            else
                test.finished_tasks += notice->done == notice->total;
        };
        return ksymrespp::Lines({0, paths, nullptr, notify, this, flags, 0});
    }

    static Symbol named(const char *name, uint64_t offset = 0, const char *module = nullptr) {
        Symbol symbol{};
        symbol.name = name;
        symbol.offset = offset;
        symbol.module = module;
        symbol.status = module ? KSYMRES_STATUS_MODULE : KSYMRES_STATUS_CORE;
        symbol.flags = KSYMRES_SYMBOL_NO_SIZE;
        return symbol;
    }

    static std::set<std::string> chains_in(const ksymrespp::Lines &lines, const char *name,
                                           const char *module = nullptr) {
        std::set<std::string> chains;
        for (uint64_t offset = 0; offset < 256; ++offset)
            chains.insert(describe(lines.find(named(name, offset, module)).frame));
        return chains;
    }

    static uint64_t address_of(const std::string &file, const std::string &name, int copy = 1) {
        return std::stoull(shell("nm -n " + file + " | grep ' " + name + "$' | sed -n " +
                                 std::to_string(copy) + "p"),
                           nullptr, 16);
    }

    static std::string build_id_of(const std::string &file) {
        return shell("readelf -n " + file + " | sed -n 's/.*Build ID: //p'");
    }

    static std::string inlined_call_in(const std::string &function) {
        return "inner " + at("inner") + ";outer " + at("outer") + ';' + function + ' ' +
               at(function) + ';';
    }

    static inline std::string top, kernel;
    test::Scratch folder;
    std::string scratch = folder.path();
    std::vector<std::string> warnings;
    int finished_tasks = 0;
};

TEST_F(LinesTest, GivesInlinedCallsInnermostFirstWithPathsInsideTheTree) {
    const auto lines = open(kernel);
    EXPECT_TRUE(chains_in(lines, "start_kernel").contains(inlined_call_in("start_kernel")));
    EXPECT_EQ(describe(lines.find(named("asm_exc_tiny")).frame),
              "asm_exc_tiny " + at("asm_exc_tiny") + ';');
    EXPECT_EQ(lines.find(named("callee")).frame->path,
              shell("readlink -f tests/data/tiny_kernel/init/main.c"));
    EXPECT_TRUE(warnings.empty());
}

TEST_F(LinesTest, RelocatesEachSectionOfAModule) {
    const auto lines = open(kernel);
    EXPECT_TRUE(chains_in(lines, "zed_read", "zed_fs").contains(inlined_call_in("zed_read")));
    EXPECT_TRUE(
        chains_in(lines, "zed_init", "zed_fs").contains("zed_init " + at("zed_init") + ';'));
    EXPECT_TRUE(chains_in(lines, "from_header", "zed_fs")
                    .contains("from_header " + at("from_header") + ';'));
}

TEST_F(LinesTest, LooksUpAReturnAddressAtItsCall) {
    const auto lines = open(kernel);
    const std::string call = inlined_call_in("start_kernel");
    uint64_t after = 255;
    while (after > 1 && describe(lines.find(named("start_kernel", after - 1)).frame) != call)
        --after;
    EXPECT_NE(describe(lines.find(named("start_kernel", after)).frame), call);
    EXPECT_EQ(describe(lines.find(named("start_kernel", after), KSYMRES_RESOLVE_BACKTRACE).frame),
              call);
}

TEST_F(LinesTest, ListsNamesakesUnlessSomethingTellsThemApart) {
    const auto lines = open(kernel);
    const Source both = lines.find(named("twin"));
    ASSERT_TRUE(both.other);
    EXPECT_STREQ(both.frame->file, "fs/one.c");
    EXPECT_STREQ(both.other->frame->file, "fs/two.c");
    EXPECT_FALSE(both.other->other);
    EXPECT_EQ(lines.find(named("twin")).other, both.other);
    EXPECT_FALSE(lines.find(named("from_header")).other);

    const auto expect_second = [&](const Symbol &symbol) {
        const Source source = lines.find(symbol);
        ASSERT_TRUE(source.frame);
        EXPECT_STREQ(source.frame->file, "fs/two.c");
        EXPECT_FALSE(source.other);
    };
    const std::string vmlinux = kernel + "/vmlinux";
    Symbol sized = named("cousin");
    sized.flags = 0;
    sized.size = address_of(vmlinux, "last_of_two") - address_of(vmlinux, "cousin", 2);
    expect_second(sized);

    Symbol slid = named("twin");
    slid.address = address_of(vmlinux, "twin", 2) + 0x1a00000;
    expect_second(slid);

    Symbol located = named("twin");
    located.region = KSYMRES_REGION_TEXT;
    located.image_offset = address_of(vmlinux, "twin", 2) - address_of(vmlinux, "_stext");
    expect_second(located);

    located.module = "zed_fs";
    located.status = KSYMRES_STATUS_MODULE;
    located.image_offset = address_of(kernel + "/drivers/zed-fs.ko", "twin", 2);
    expect_second(located);
}

TEST_F(LinesTest, TellsWhyThereIsNoLine) {
    const auto lines = open(kernel);
    EXPECT_EQ(lines.find(Symbol{}).status, KSYMRES_SOURCE_NO_LINE);
    EXPECT_EQ(lines.find(named("counter")).status, KSYMRES_SOURCE_NO_LINE);
    EXPECT_EQ(lines.find(named("nothing")).status, KSYMRES_SOURCE_NO_SYMBOL);
    EXPECT_EQ(lines.find(named("callee", 0x1000)).status, KSYMRES_SOURCE_MISMATCH);
    EXPECT_TRUE(warnings.empty());

    for (int i = 0; i < 2; ++i)
        EXPECT_EQ(lines.find(named("f", 0, "absent")).status, KSYMRES_SOURCE_NO_DEBUG_FILE);
    ASSERT_EQ(warnings.size(), 1U);
    EXPECT_NE(warnings[0].find("looked in " + kernel), std::string::npos);
}

TEST_F(LinesTest, IndexesOnlyForLargeBatchesAndThenNeedsNoDebugFile) {
    const std::string copy = scratch + "/vmlinux", build_id = build_id_of(kernel + "/vmlinux");
    shell("cp " + kernel + "/vmlinux " + copy);
    std::vector<Symbol> symbols(20000, named(nullptr));
    for (size_t i = 0; i < symbols.size(); ++i) {
        symbols[i].build_id = build_id.c_str();
        symbols[i].region = KSYMRES_REGION_TEXT;
        symbols[i].image_offset = i % 1024;
    }

    const auto lines = open(scratch);
    std::vector<const Frame *> unindexed;
    for (size_t i = 0; i < 1024; ++i)
        unindexed.push_back(lines.find(symbols[i]).frame);
    EXPECT_EQ(finished_tasks, 0);
    std::vector<Source> sources, reloaded;
    lines.find(symbols, sources);
    EXPECT_EQ(finished_tasks, 1);

    shell("rm " + copy);
    const auto later = open(scratch);
    later.find(symbols, reloaded);
    ASSERT_TRUE(unindexed[0]);
    for (size_t i = 0; i < symbols.size(); i += 7) {
        ASSERT_EQ(describe(sources[i].frame), describe(unindexed[i % 1024])) << i;
        ASSERT_EQ(describe(reloaded[i].frame), describe(unindexed[i % 1024])) << i;
    }
}

TEST_F(LinesTest, RebuildsADamagedIndex) {
    const std::string expected =
        describe(open(kernel, KSYMRES_LINES_ALWAYS_INDEX).find(named("callee")).frame);
    shell("truncate -s -24 " + scratch + "/*.lines*");
    for (int run = 0; run < 2; ++run)
        EXPECT_EQ(describe(open(kernel, KSYMRES_LINES_ALWAYS_INDEX).find(named("callee")).frame),
                  expected);
    EXPECT_EQ(finished_tasks, 2);
}

TEST_F(LinesTest, NeverIndexesOrCrashesOnDamagedDwarf) {
    const std::string copy = scratch + "/vmlinux";
    for (const std::string section : {".debug_line", ".debug_info", ".debug_abbrev"}) {
        SCOPED_TRACE(section);
        folder.write("junk", std::string(64, '\xfe'));
        shell((std::ostringstream() << "objcopy --update-section " << section << '=' << scratch
                                    << "/junk " << kernel << "/vmlinux " << copy)
                  .str());
        warnings.clear();
        EXPECT_FALSE(open(copy, KSYMRES_LINES_ALWAYS_INDEX).find(named("callee")).frame);
        EXPECT_EQ(warnings.size(), 1U);
        EXPECT_EQ(shell("find " + scratch + " -name '*.lines*'"), "");
    }
}

TEST_F(LinesTest, KeepsNamesFromRecordsOutOfPaths) {
    Symbol symbol = named("callee");
    symbol.build_id = "../../vmlinux";
    const auto lines = open(kernel);
    EXPECT_EQ(lines.find(symbol).status, KSYMRES_SOURCE_NO_DEBUG_FILE);
    EXPECT_EQ(lines.find(named("callee", 0, "../x")).status, KSYMRES_SOURCE_NO_DEBUG_FILE);
    EXPECT_NE(warnings.at(0).find("malformed"), std::string::npos);
}

TEST_F(LinesTest, ServesManyThreads) {
    const auto lines = open(kernel);
    const auto expected = chains_in(open(kernel), "start_kernel");
    std::vector<std::jthread> threads(4);
    for (auto &thread : threads)
        thread = std::jthread([&] { EXPECT_EQ(chains_in(lines, "start_kernel"), expected); });
}

TEST_F(LinesTest, AcceptsStructsThatHaveGrown) {
    struct {
        Symbol symbol;
        uint64_t later;
    } symbols[2] = {{named("callee"), 1}, {named("weak_hook"), 2}};
    struct {
        Source source;
        uint64_t later = 9;
    } sources[2];
    const auto lines = open(kernel);
    ASSERT_EQ(ksymres_lines_find(lines.get(), &symbols[0].symbol, 2, sizeof symbols[0], 0,
                                 &sources[0].source, sizeof sources[0]),
              0);
    EXPECT_STREQ(sources[1].source.frame->function, "weak_hook");
    EXPECT_EQ(sources[1].later, 0U);
}

TEST_F(LinesTest, SearchesWithNoResolver) {
    const auto lines = open(kernel);
    std::vector<std::string> found;
    lines.search(nullptr, {.text = "outer", .module = "zed-fs", .type = KSYMRES_QUERY_INLINED},
                 [&](const ksymres_place &place) {
                     EXPECT_EQ(place.symbol->address, 0U);
                     found.push_back(place.symbol->name + (' ' + describe(place.frame->caller)));
                 });
    EXPECT_EQ(found, std::vector{"zed_read zed_read " + at("zed_read") + ';'});
    EXPECT_THROW(lines.search(nullptr, {.text = "main.c"}, [](auto &) {}), ksymrespp::Error);
}

TEST_F(LinesTest, LooksUpManyNamesAsItWouldEach) {
    const ksymrespp::Resolver resolver(KSYMRES_BACKEND_VMLINUX, (kernel + "/vmlinux").c_str());
    using Matches = std::vector<std::pair<size_t, uint64_t>>;
    for (const size_t count : {5, 100}) {
        const char *kinds[] = {"twin", "absent", "last_of_*", "vmlinux:callee", "zed:callee"};
        std::vector<const char *> patterns;
        Matches each, batch;
        for (size_t i = 0; i < count; ++i)
            resolver.lookup(patterns.emplace_back(kinds[i % 5]), [&](const ksymres_entry &entry) {
                each.emplace_back(i, entry.address);
            });
        resolver.lookup_batch(patterns, [&](size_t i, const ksymres_entry &entry) {
            batch.emplace_back(i, entry.address);
        });
        EXPECT_EQ(batch, each);
        EXPECT_EQ(batch.size(), count);
    }
}

TEST_F(LinesTest, RefusesBadArguments) {
    const auto lines = open(kernel);
    const Symbol symbol = named("callee");
    Source source{};
    const uint64_t address = 0;
    EXPECT_EQ(ksymres_lines_find(nullptr, &symbol, 1, sizeof symbol, 0, &source, sizeof source),
              -EINVAL);
    EXPECT_EQ(ksymres_lines_find(lines.get(), &symbol, 1, 8, 0, &source, sizeof source), -EINVAL);
    EXPECT_EQ(ksymres_lines_find(lines.get(), &symbol, 1, sizeof symbol, 0, &source, 8), -EINVAL);
    EXPECT_EQ(
        ksymres_lines_find(lines.get(), &symbol, 1, sizeof symbol, 64, &source, sizeof source),
        -EINVAL);
    EXPECT_EQ(ksymres_lines_find(lines.get(), nullptr, 0, sizeof symbol, 0, nullptr, sizeof source),
              0);
    EXPECT_EQ(ksymres_lines_find_addresses(lines.get(), "Makefile", nullptr, &address, 1, &source,
                                           sizeof source),
              -EBADMSG);
    EXPECT_EQ(ksymres_lines_find_addresses(lines.get(), nullptr, ".absent", &address, 1, &source,
                                           sizeof source),
              -ENOENT);
    EXPECT_THROW(open(scratch + "/absent"), ksymrespp::Error);
}

} // namespace
