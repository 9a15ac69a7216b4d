// SPDX-License-Identifier: MIT
//
// Symbol files, snapshots and caches, mostly through the public API.
#include "base/cache.hpp"
#include "base/checksum.hpp"
#include "base/element_size.hpp"
#include "base/error.hpp"
#include "base/little_endian.hpp"
#include "saved/kallsyms/kallsyms_text.hpp"
#include "saved/snapshot/snapshot.hpp"
#include "support/scratch.hpp"

#include <gtest/gtest.h>
#include <ksymres/ksymres.hpp>
#include <random>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <thread>

namespace {

using ksymrespp::Resolver;
using Lines = std::vector<std::string>;

constexpr uint64_t core = 0xffffffff81000000;

class Files : public testing::Test {
protected:
    Resolver open(const std::string &text, uint64_t slide = 0) {
        return Resolver(KSYMRES_BACKEND_KALLSYMS, scratch.write("symbols", text).c_str(), slide);
    }

    static Resolver sample() {
        return Resolver(KSYMRES_BACKEND_KALLSYMS, "tests/data/kallsyms.txt");
    }

    std::string refusal(const std::string &content,
                        ksymres_backend kind = KSYMRES_BACKEND_KALLSYMS) {
        try {
            const Resolver opened(kind, scratch.write("refused", content).c_str());
            return "accepted";
        } catch (const ksymrespp::Error &error) {
            return error.what();
        }
    }

    static std::string text(const Resolver &resolver, uint64_t address) {
        return ksymrespp::to_string(resolver.resolve(address));
    }

    static Lines found(const Resolver &resolver, const char *pattern) {
        Lines lines;
        resolver.lookup(pattern, [&](const ksymres_entry &entry) {
            lines.push_back(entry.type + (' ' + std::string(entry.name)) +
                            (entry.module ? ' ' + std::string(entry.module) : ""));
        });
        return lines;
    }

    test::Scratch scratch;
};

#define EXPECT_MENTIONS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST_F(Files, NameOnlyWhatTheKernelWould) {
    const Resolver resolver = sample();
    EXPECT_EQ(text(resolver, core + 0x117), "vfs_read+0x17/0x90");
    EXPECT_EQ(text(resolver, core + 0x3ff), "helper+0xff/0x100");
    EXPECT_EQ(text(resolver, core + 0x2000010), "start_kernel+0x0/0x70");
    // Before the text, per-CPU, past the text, data without KALLSYMS_ALL, and a kprobe page.
    for (const uint64_t stray :
         {core - 1, 0x1000UL, core + 0x400, core + 0x1000000, 0xffffffffc0600000})
        EXPECT_EQ(resolver.resolve(stray).status, KSYMRES_STATUS_UNKNOWN) << std::hex << stray;
}

TEST_F(Files, NameDataIfTheKernelListsItsEnd) {
    const Resolver resolver = open("ffffffff81000000 T _stext\nffffffff81000100 T _etext\n"
                                   "ffffffff82000000 B big_array\nffffffff86000000 B _end\n");
    EXPECT_EQ(text(resolver, 0xffffffff85ffffff), "big_array+0x3ffffff/0x4000000");
    EXPECT_EQ(text(resolver, 0xffffffff86000000), "0xffffffff86000000");
}

TEST_F(Files, SortModulesAndBoundEachOfTheirRegions) {
    const Resolver resolver = sample();
    EXPECT_EQ(text(resolver, 0xffffffffc0100010), "zed_open+0x10/0x80 [zed]");
    EXPECT_EQ(text(resolver, 0xffffffffc0100084), "zed_read+0x4/0x80 [zed]")
        << "first alias; $d skipped";
    EXPECT_EQ(text(resolver, 0xffffffffc01000c4), "zed_read+0x44/0x80 [zed]");
    EXPECT_EQ(text(resolver, 0xffffffffc0100104), "helper+0x4 [zed]")
        << "the text's end is not listed";
    EXPECT_EQ(text(resolver, 0xffffffffc0200008), "yak_open+0x8 [yak]");
    EXPECT_EQ(text(resolver, 0xffffffffc0300008), "zed_state+0x8 [zed]");
    EXPECT_EQ(text(resolver, 0xffffffffc0180000), "0xffffffffc0180000");
    EXPECT_EQ(text(resolver, 0xffffffffc0500000), "bpf_prog_0123456789abcdef_count+0x0");
}

TEST_F(Files, OrderAliasesAsTheKernelDoesAndSlideOnlyAddresses) {
    const Resolver resolver = open("0000000000001000 D per_cpu_count\n"
                                   "ffffffff81000000 T __start_boot\nffffffff81000000 T _stext\n"
                                   "ffffffff81000010 W a_weak\nffffffff81000010 T __strong\n"
                                   "ffffffff81000020 T __a\nffffffff81000020 t z\n"
                                   "ffffffff81000024 t $x\nffffffff81000028 t .Llocal\n"
                                   "                 U undefined\n"
                                   "ffffffff81000030 0000000000000004 T sized\n"
                                   "ffffffff81000040 T _etext\n",
                                   0x200000);
    EXPECT_EQ(text(resolver, core + 0x200000), "_stext+0x0/0x10");
    EXPECT_EQ(text(resolver, core + 0x200010), "__strong+0x0/0x10");
    EXPECT_EQ(text(resolver, core + 0x20002c), "z+0xc/0x10");
    EXPECT_EQ(text(resolver, core + 0x200038), "sized+0x8/0x10");
    EXPECT_EQ(resolver.kernel().text_start, core + 0x200000);
    uint64_t per_cpu = 0;
    resolver.lookup("per_cpu_count", [&](const ksymres_entry &entry) { per_cpu = entry.address; });
    EXPECT_EQ(per_cpu, 0x1000);
}

TEST_F(Files, KnowNothingOfAGapInAnExcerpt) {
    const Resolver resolver = open("ffffffff81000000 t a\nffffffff81000010 t b\n--\n"
                                   "ffffffff81900000 t c\nffffffff81900020 t d\n");
    EXPECT_EQ(text(resolver, core + 1), "a+0x1/0x10");
    EXPECT_EQ(text(resolver, core + 0x10), "b+0x0");
    EXPECT_EQ(text(resolver, core + 0x1000), "0xffffffff81001000");
    EXPECT_EQ(text(resolver, core + 0x900001), "c+0x1/0x20");
    EXPECT_EQ(text(resolver, core + 0x900021), "0xffffffff81900021");
}

TEST_F(Files, KeepLongNamesWhole) {
    const std::string name(5000, 'R');
    EXPECT_EQ(text(open("ffffffff81000000 t " + name + "\nffffffff81000010 t b\n"), core),
              name + "+0x0/0x10");
}

TEST_F(Files, AreRefusedWithTheCause) {
    EXPECT_MENTIONS(refusal("0000000000000000 T a\n0000000000000000 T b\n"), "every address");
    EXPECT_MENTIONS(refusal("ffffffffffffffff B The real System.map is in the -dbg package\n"),
                    "stub");
    EXPECT_MENTIONS(refusal(std::string("ffffffffc0000000 t a [z\0d]\n", 27)), "NUL bytes");
    EXPECT_MENTIONS(refusal(""), "has no symbols");
    EXPECT_MENTIONS(refusal("ffffffff81000000 T a\nffff oops\nffffffff81000020 T b\n"), "line 2");
    EXPECT_MENTIONS(refusal(std::string(70000, 'x')), "longer than");
    const bool is_static = getauxval(AT_BASE) == 0;
    EXPECT_MENTIONS(refusal("\x1f\x8b\x08 cut"), is_static ? "libz.so.1" : "damaged or cut short");
    EXPECT_MENTIONS(refusal("\177ELF"), "open it as a vmlinux");
    EXPECT_MENTIONS(refusal("MZ boot sector", KSYMRES_BACKEND_VMLINUX), "bzImage");
    EXPECT_MENTIONS(refusal("hello", KSYMRES_BACKEND_SNAPSHOT), "not a ksymres snapshot");
}

TEST_F(Files, ShowTheirKindToAuto) {
    const std::string saved = scratch.path("saved");
    sample().save_snapshot(saved.c_str());
    EXPECT_EQ(Resolver(KSYMRES_BACKEND_AUTO, saved.c_str()).backend(), KSYMRES_BACKEND_SNAPSHOT);
    EXPECT_EQ(Resolver(KSYMRES_BACKEND_AUTO, "tests/data/kallsyms.txt").backend(),
              KSYMRES_BACKEND_KALLSYMS);
    for (const uint32_t backend :
         {KSYMRES_BACKEND_KALLSYMS, KSYMRES_BACKEND_VMLINUX, KSYMRES_BACKEND_VMCORE}) {
        const ksymres_options options{sizeof options, saved.c_str(), 0, backend};
        ksymres *opened = nullptr;
        EXPECT_EQ(ksymres_open(&options, &opened), -EBADMSG);
    }
    const Resolver reopened(KSYMRES_BACKEND_SNAPSHOT, saved.c_str());
    EXPECT_THROW(reopened.save_snapshot(saved.c_str(), {}), ksymrespp::Error);
}

TEST_F(Files, GuessOnlyWhenAskedTo) {
    constexpr uint64_t in_bpf = 0xffffffffc0500010;
    EXPECT_EQ(sample().resolve(in_bpf).flags, 0);
    EXPECT_EQ(text(sample(), in_bpf), "0xffffffffc0500010");
    const Resolver guessing(KSYMRES_BACKEND_KALLSYMS, "tests/data/kallsyms.txt", 0,
                            KSYMRES_OPEN_GUESS);
    EXPECT_TRUE(ksymrespp::is_guessed(guessing.resolve(in_bpf)));
    EXPECT_EQ(text(guessing, in_bpf), "bpf_prog_0123456789abcdef_count+0x10 ?");
}

TEST_F(Files, GiveEveryMatchOfAName) {
    const Resolver resolver = sample();
    EXPECT_EQ(found(resolver, "helper"), (Lines{"t helper", "t helper", "t helper zed"}));
    EXPECT_EQ(found(resolver, "vmlinux:helper").size(), 2);
    EXPECT_EQ(found(resolver, "z*:zed_[or]*"),
              (Lines{"t zed_read zed", "T zed_open zed", "t zed_read_alias zed"}));
    EXPECT_EQ(found(resolver, "inner"), Lines{"t inner.llvm.8123"});
    EXPECT_EQ(found(resolver, "vfs_read"), Lines{"T vfs_read"}) << "the exact name comes first";
    EXPECT_EQ(found(resolver, "vfs_rea"), Lines{});
    EXPECT_EQ(found(resolver, "*.llvm.[[:digit:]]*").size(), 2);
}

TEST_F(Files, RandomTablesAgreeWithALinearSearch) {
    std::mt19937_64 random(11);
    for (int round = 0; round < 30; ++round) {
        std::vector<uint64_t> starts(1 + random() % 200);
        std::ostringstream file;
        for (size_t i = 0; i < starts.size(); ++i)
            file << std::hex << (starts[i] = core + random() % 3000) << " t s" << std::dec << i
                 << '\n';
        const Resolver resolver = open(file.str());
        const uint64_t last = *std::max_element(starts.begin(), starts.end());
        for (uint64_t address = core; address < core + 3100; address += 7) {
            int best = -1;
            for (int i = 0; i < std::ssize(starts) && address <= last; ++i)
                if (starts[i] <= address && (best < 0 || starts[i] > starts[best]))
                    best = i;
            const char *name = resolver.resolve(address).name;
            ASSERT_EQ(name ? name : "s-1", "s" + std::to_string(best));
        }
    }
}

TEST_F(Files, AnswerAlikeBeforeAndAfterTheSwitchToBuckets) {
    std::mt19937_64 random(13);
    std::ostringstream file;
    uint64_t end = core;
    for (int i = 0; i < 9000; ++i) {
        file << std::hex << end << " t s" << i << (i % 500 == 499 ? "\n--\n" : "\n");
        end += i % 9 == 0 ? 0 : random() % (i % 100 == 0 ? 2000 : 60);
    }
    const ksr::KernelMap map = ksr::parse_symbol_file(file.str(), "it", 0);
    const ksr::MapFinder finder(map);
    const Resolver resolver = open(file.str());
    for (const unsigned bias : {0, 0, 1}) {
        for (uint64_t address = core - 3; address < end + 300; address += 1 + random() % 9) {
            const ksr::Answer expected = finder.find(address - bias);
            const ksymres_symbol symbol =
                resolver.resolve(address, bias * KSYMRES_RESOLVE_BACKTRACE);
            ASSERT_EQ(std::tuple(std::string_view(symbol.name, symbol.name_length), symbol.offset,
                                 symbol.size),
                      std::tuple(expected.name, symbol.name ? address - expected.start : 0,
                                 expected.size.value_or(0)));
        }
    }
}

class Snapshots : public Files {
protected:
    std::string saved() {
        sample().save_snapshot(scratch.path("whole").c_str());
        return ksr::read_file(scratch.path("whole"), 1 << 20);
    }

    static void expect_as_sample(const Resolver &resolver) {
        const Resolver original = sample();
        EXPECT_EQ(found(resolver, nullptr), found(original, nullptr));
        original.lookup(nullptr, [&](const ksymres_entry &entry) {
            for (const uint64_t address :
                 {entry.address - 1, entry.address, entry.address + 0x1000})
                EXPECT_EQ(text(resolver, address), text(original, address));
        });
    }
};

TEST_F(Snapshots, AnswerAsTheirSourceAndAreSecret) {
    saved();
    expect_as_sample(Resolver(KSYMRES_BACKEND_SNAPSHOT, scratch.path("whole").c_str()));
    struct stat status {};
    ASSERT_EQ(stat(scratch.path("whole").c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0600);
}

TEST_F(Snapshots, OfVersionOneStillOpen) {
    expect_as_sample(Resolver(KSYMRES_BACKEND_SNAPSHOT, "tests/data/version1.ksym"));
}

TEST_F(Snapshots, OfHitsKnowNothingElse) {
    const std::string path = scratch.path("hits");
    sample().save_snapshot(path.c_str(), std::array{core + 0x117, 0xffffffffc0100084, 0x1234UL});
    const Resolver resolver(KSYMRES_BACKEND_SNAPSHOT, path.c_str());
    EXPECT_EQ(text(resolver, core + 0x18f), "vfs_read+0x8f/0x90");
    EXPECT_EQ(text(resolver, 0xffffffffc0100080), "zed_read+0x0/0x80 [zed]");
    for (const uint64_t other : {core + 0xff, core + 0x190, 0xffffffffc0100100, 0xffffffffc0200000})
        EXPECT_EQ(resolver.resolve(other).status, KSYMRES_STATUS_UNKNOWN);
    EXPECT_EQ(found(resolver, nullptr),
              (Lines{"T vfs_read", "t zed_read zed", "t zed_read_alias zed"}));
}

TEST_F(Snapshots, AreRefusedAfterAnyCutOrFlippedBit) {
    const std::string whole = saved();
    const auto complaint = [](std::string content) -> std::string {
        try {
            ksr::parse_snapshot(ksr::Bytes::from(std::move(content)), "it");
            return "accepted";
        } catch (const ksr::Error &error) {
            return error.what();
        }
    };
    for (size_t at = 8; at < whole.size(); ++at) {
        ASSERT_PRED_FORMAT2(testing::IsSubstring, "cut short", complaint(whole.substr(0, at)));
        std::string flipped = whole;
        flipped[at] ^= 1 << at % 8;
        ASSERT_NE(complaint(flipped), "accepted") << at;
    }
    std::string newer = whole;
    newer[8] = 3;
    EXPECT_MENTIONS(complaint(newer), "version 3, which needs a newer ksymres");
}

// The sanitizers judge these two; an answer must at least cover its address.
void expect_sound_answers(const ksr::KernelMap &map) {
    const ksr::MapFinder finder(map);
    for (const ksr::Image &image : map.images) {
        for (const uint32_t index : image.symbols.starting_with("")) {
            const uint64_t address = image.symbols.row(index).address;
            if (const ksr::Answer answer = finder.find(address); answer.reach.size != 0) {
                ASSERT_TRUE(answer.reach.contains(address));
            }
        }
    }
}

TEST_F(Snapshots, SurviveDamageThatHasAGoodChecksum) {
    const std::string whole = saved();
    std::mt19937_64 random(3);
    size_t accepted = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string damaged = whole;
        damaged[32 + random() % (whole.size() - 32)] = static_cast<char>(random());
        ksr::store_le(&damaged[24], ksr::checksum(std::string_view(damaged).substr(32)));
        try {
            expect_sound_answers(ksr::parse_snapshot(ksr::Bytes::from(damaged), "it"));
            ++accepted;
        } catch (const ksr::Error &) {
        }
    }
    EXPECT_GT(accepted, 0);
}

TEST_F(Files, SurviveRandomDamage) {
    const std::string whole = ksr::read_file("tests/data/kallsyms.txt", 1 << 20);
    std::mt19937_64 random(5);
    size_t accepted = 0;
    for (int round = 0; round < 1000; ++round) {
        std::string damaged = whole;
        damaged.replace(random() % whole.size(), random() % 4, random() % 3,
                        " \n[]0f-\t"[random() % 8]);
        try {
            expect_sound_answers(ksr::parse_symbol_file(damaged, "it", 0));
            ++accepted;
        } catch (const ksr::Error &) {
        }
    }
    EXPECT_GT(accepted, 0);
}

TEST(Cache, IsTrustedOnlyIfWholePrivateAndUnderItsOwnName) {
    const test::Scratch scratch;
    ASSERT_TRUE(ksr::store_cached("a", "content"));
    EXPECT_EQ(ksr::load_cached("a").value().view, "content");
    const std::string stored = ksr::read_file(scratch.path("a"), 100);

    scratch.write("b", stored);
    EXPECT_FALSE(ksr::load_cached("b"));
    chmod(scratch.path("a").c_str(), 0620);
    EXPECT_FALSE(ksr::load_cached("a"));
    for (const std::string &damaged : {stored.substr(1), 'C' + stored.substr(1), std::string()}) {
        scratch.write("a", damaged);
        EXPECT_FALSE(ksr::load_cached("a"));
    }
}

TEST(Api, RefusesBadArgumentsAndServesOlderAndNewerCallers) {
    ksymres *opened = nullptr;
    struct {
        ksymres_options known{sizeof *this, "tests/data/kallsyms.txt", 0, KSYMRES_BACKEND_KALLSYMS};
        uint64_t from_the_future = 1;
    } options;
    EXPECT_EQ(ksymres_open(&options.known, &opened), -E2BIG);
    options.from_the_future = 0;
    const ksymres_options never_set{.size = SIZE_MAX};
    EXPECT_EQ(ksymres_open(&never_set, &opened), -EINVAL);
    EXPECT_EQ(ksymres_open(&options.known, nullptr), -EINVAL);
    ASSERT_EQ(ksymres_open(&options.known, &opened), 0) << ksymres_last_error();

    const std::array addresses{core + 0x100, core + 0x190};
    std::array<ksymres_symbol, 2> array{};
    EXPECT_EQ(ksymres_resolve(opened, addresses.data(), 2, 0, array.data(), sizeof array), -EINVAL);
    std::array<char, 200> message{};
    std::thread([&] { ksymres_get_error(opened, message.data(), message.size()); }).join();
    EXPECT_STREQ(message.data(), "symbol_size is not sizeof(struct ksymres_symbol)");
    ksymres *unopened = nullptr;
    EXPECT_EQ(ksymres_open_with_error(&never_set, &unopened, message.data(), 9), -EINVAL);
    EXPECT_STREQ(message.data(), "the size");
    EXPECT_TRUE(ksr::is_element_size(128, 64, 128) && ksr::is_element_size(64, 64, 128));
    EXPECT_FALSE(ksr::is_element_size(256, 64, 128));
    struct Larger {
        ksymres_symbol known;
        uint64_t from_the_future = 1;
    };
    std::array<Larger, 2> symbols;
    EXPECT_EQ(
        ksymres_resolve(opened, addresses.data(), 2, 1U << 31, &symbols[0].known, sizeof(Larger)),
        -EINVAL);
    EXPECT_EQ(ksymres_resolve(opened, addresses.data(), 2, 0, &symbols[0].known, 8), -EINVAL);
    EXPECT_EQ(ksymres_resolve(opened, nullptr, 0, 0, nullptr, sizeof(ksymres_symbol)), 0);
    EXPECT_EQ(ksymres_resolve(opened, addresses.data(), 2, 0, &symbols[0].known, sizeof(Larger)),
              0);
    EXPECT_STREQ(symbols[1].known.name, "vfs_write");
    EXPECT_EQ(symbols[1].from_the_future, 0);
    EXPECT_EQ(ksymres_lookup(
                  opened, "helper", [](const ksymres_entry *, void *) { return 7; }, nullptr),
              7);
    ksymres_close(opened);

    options.known.path = "/no/such/file";
    EXPECT_EQ(ksymres_open(&options.known, &opened), -ENOENT);
    EXPECT_MENTIONS(ksymres_last_error(), "/no/such/file");
    EXPECT_EQ(opened, nullptr);
}

} // namespace
