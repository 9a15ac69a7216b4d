// SPDX-License-Identifier: MIT
//
// Addresses as people type them, and as they turn up in text.
#include "base/escape.hpp"
#include "base/input.hpp"
#include "core/address_text.hpp"
#include "oops/decode/annotator.hpp"
#include "support/scratch.hpp"

#include <gtest/gtest.h>
#include <random>

namespace ksr::tool {
namespace {

TEST(Address, IsReadInEverySpelling) {
    for (const char *token :
         {"0xffffffff81234567", "ffffffff81234567", "0XFFFFFFFF81234567", "[<ffffffff81234567>]",
          "\"0xffffffff81234567\"", "'ffffffff81234567'", "`ffffffff81234567`",
          "ffffffff81234567:", "0xffffffff81234567L", "0xffffffff81234567ULL", "ffffffff`81234567",
          "0xffff_ffff_8123_4567", "\u201c0xffffffff81234567\u201d", "18446744071581156711",
          "-2128394905", "0010:ffffffff81234567", "0010:[<ffffffff81234567>]",
          "call_site=0xffffffff81234567"}) {
        const ParsedAddress parsed = parse_address(token);
        EXPECT_EQ(parsed.verdict, ParsedAddress::good) << token;
        EXPECT_EQ(parsed.value, 0xffffffff81234567) << token;
    }
    EXPECT_EQ(parse_address("81234567").value, 0x81234567);
    EXPECT_EQ(strip_tags(0x2ea9800008123454), 0xffff800008123454);
    EXPECT_EQ(strip_tags(0xf0007f0000001000), 0x7f0000001000);
}

TEST(Address, IsRefusedForTheRightReason) {
    const std::initializer_list<std::pair<const char *, ParsedAddress::Verdict>> cases{
        {"1.8446744071581157e+19", ParsedAddress::rounded},
        {"2E+19", ParsedAddress::rounded},
        {"18446744071581157000", ParsedAddress::perhaps_rounded},
        {"(____ptrval____)", ParsedAddress::withheld},
        {"00000000a1b2c3d4", ParsedAddress::perhaps_hashed},
        {"0x1ffffffff81234567", ParsedAddress::too_large},
        {"18446744073709551616", ParsedAddress::too_large},
        {"-9223372036854775809", ParsedAddress::too_large},
        {"0000000000000008", ParsedAddress::good},
        {"ptr=00000000a1b2c3d4", ParsedAddress::perhaps_hashed},
        {"bytes=64", ParsedAddress::malformed},
        {"0000:00", ParsedAddress::malformed},
        {"0x", ParsedAddress::malformed},
        {"-", ParsedAddress::malformed},
        {"--5", ParsedAddress::malformed},
        {"vfs_read", ParsedAddress::malformed},
        {"ffffffff8123456g", ParsedAddress::malformed}};
    for (const auto &[token, verdict] : cases)
        EXPECT_EQ(parse_address(token).verdict, verdict) << token;
}

TEST(Address, TheFastPathJudgesEveryByteAsTheSlowOneDoes) {
    for (size_t at = 0; at < 16; ++at) {
        for (int byte = 0; byte < 256; ++byte) {
            std::string digits = "fedCBA9876543210";
            digits[at] = static_cast<char>(byte);
            ASSERT_EQ(parse_sixteen_digits(digits.data()),
                      std::isxdigit(byte) ? std::optional(std::stoul(digits, nullptr, 16))
                                          : std::nullopt);
            ASSERT_EQ(is_plain(std::string_view(digits).substr(0, at + 1 + byte % (16 - at))),
                      byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\');
        }
    }
}

TEST(Escaping, LeavesTextAndDisarmsTheRest) {
    EXPECT_EQ(printable("caf\u00e9\x1b[2J\xff\xc2\x9b"), "caf\u00e9\\x1b[2J\\xff\\xc2\\x9b");
    EXPECT_EQ(json_escaped("a\"b\\c\n\xff\u00e9"), "a\\\"b\\\\c\\u000a\\ufffd\u00e9");
}

TEST(Input, ConvertsUtf16AndCutsLongLinesBetweenWords) {
    const test::Scratch scratch;
    Input utf16(scratch.write("utf16", std::string("\xff\xfe"
                                                   "a\0\xe9\0\x3d\xd8\x00\xde\n\0",
                                                   12)));
    EXPECT_EQ(utf16.next_block(), "a\u00e9\U0001f600\n");

    std::string line;
    while (line.size() < 3 * Input::longest_block)
        line += "0xffffffff81234567,";
    Input input(scratch.write("long", line));
    std::string copy;
    for (std::string_view block; !(block = input.next_block()).empty(); copy += block)
        EXPECT_TRUE(block.ends_with(',') && block.size() < 2 * Input::longest_block);
    EXPECT_TRUE(copy == line);
}

class Annotating : public testing::Test {
protected:
    // Each piece arrives by itself, as from a pipe.
    std::string annotate(std::initializer_list<std::string_view> pieces) const {
        std::string result;
        Output output(result);
        Annotator annotator(resolver, {}, output);
        for (const std::string_view piece : pieces) {
            annotator.preview(piece);
            annotator.annotate(piece);
        }
        output.flush();
        return result;
    }

    void expect_unchanged(std::string_view text) const { EXPECT_EQ(annotate({text}), text); }

    Symbolizer resolver{{KSYMRES_BACKEND_KALLSYMS, "tests/data/kallsyms.txt"}};
};

TEST_F(Annotating, NamesRawAddressesInPlace) {
    EXPECT_EQ(annotate({"app;0xffffffff81000117;0xffffffffc0100010;0xffffffff89999999 12\n"}),
              "app;vfs_read+0x17/0x90;zed_open+0x10/0x80 [zed];0xffffffff89999999 12\n");
    EXPECT_EQ(annotate({"kmalloc: call_site=ffffffff81000117 \xff\r\n[<FFFFFFFF81000190>]"}),
              "kmalloc: call_site=vfs_read+0x17/0x90 \xff\r\n[<vfs_write+0x0/0x70>]");
    EXPECT_EQ(annotate({"{ call_site: 18446744071578845463 } hitcount: 3\n"}),
              "{ call_site: vfs_read+0x17/0x90 } hitcount: 3\n");
    EXPECT_EQ(annotate({"\x1b[31mffffffff81000117\x1b[0m"}), "\x1b[31mvfs_read+0x17/0x90\x1b[0m");
}

TEST_F(Annotating, LeavesWhatIsNotARawKernelAddress) {
    expect_unchanged("RIP: 0033:0x7f12345678ab x_ffffffff81000117 ffffffff81000117z\n");
    expect_unchanged("sha 00ffffffff81000117 1.18446744071578845463 18446744071578845463.5\n");
    expect_unchanged("[<ffffffff81000117>] ? vfs_read+0x17/0x90\n");
    expect_unchanged(" => vfs_read+0x17/0x90 <ffffffff81000117>\n");
    expect_unchanged("\tffffffff81000117 vfs_read+0x17 ([kernel.kallsyms])\n");
}

TEST_F(Annotating, KeepsJsonValid) {
    EXPECT_EQ(annotate({R"({"a": 18446744071578845463, "b": "x\"\nffffffff81000117"})"}),
              R"({"a": "vfs_read+0x17/0x90", "b": "x\"\nvfs_read+0x17/0x90"})");
    EXPECT_EQ(annotate({"[\n", "  18446744071578845463,\n", "  18446744071578845463\n]\n"}),
              "[\n  \"vfs_read+0x17/0x90\",\n  \"vfs_read+0x17/0x90\"\n]\n");
    EXPECT_EQ(annotate({R"({"long": "cut, )", R"(0xffffffff81000117"})"}),
              R"({"long": "cut, vfs_read+0x17/0x90"})");
    EXPECT_EQ(annotate({"[   12.345678] at 18446744071578845463\n"}),
              "[   12.345678] at vfs_read+0x17/0x90\n");
}

TEST_F(Annotating, NamesNothingInTextFromAnotherBoot) {
    expect_unchanged(
        "at ffffffff81000117\nKernel Offset: 0x1a00000 from 0xffffffff81000000 (...)\n");
    expect_unchanged("at ffffffff81000117\n[<ffffffff81000118>] vfs_read+0x17/0x90\n");
    EXPECT_EQ(annotate({"Kernel Offset: disabled\nffffffff81000117"}),
              "Kernel Offset: disabled\nvfs_read+0x17/0x90");
}

TEST(LogBoot, ContradictsOnlyAnotherKernelOrBoot) {
    const ksymres_kernel kernel{"6.1.0-9-amd64", nullptr, "01234567-89ab-cdef-0123-456789abcdef",
                                0xffffffff82a00000};
    const auto is_foreign = [&](std::string_view line) {
        LogTimeline timeline;
        timeline.read(line);
        const Boot &boot = timeline.boot_at(0);
        return boot.contradicts_build(kernel) || boot.contradicts_boot(kernel);
    };
    EXPECT_FALSE(is_foreign("[0.0] Linux version 6.1.0-9-amd64 (builder)"));
    EXPECT_TRUE(is_foreign("CPU: 1 PID: 7 Comm: a Tainted: G        W  OE      6.1.0-8-amd64 #1"));
    EXPECT_FALSE(is_foreign("CPU: 1 PID: 7 Comm: a Not tainted 6.1.0-9-amd64 #1 Debian"));
    EXPECT_FALSE(is_foreign("Kernel Offset: 0x1a00000 from 0xffffffff81000000 (relocation"));
    EXPECT_TRUE(is_foreign("Kernel Offset: 0x1800000 from 0xffffffff81000000 (relocation"));
    EXPECT_TRUE(is_foreign("Kernel Offset: disabled"));
    EXPECT_FALSE(is_foreign("-- Boot 0123456789abcdef0123456789abcdef --"));
    EXPECT_TRUE(is_foreign("-- Boot f123456789abcdef0123456789abcdef --"));
}

TEST_F(Annotating, ChangesExactlyTheAddressesInRandomBytes) {
    std::mt19937_64 random(9);
    const std::array<const char *, 3> spellings{"ffffffff81000117", "0xffffffff81000117",
                                                "18446744071578845463"};
    for (int round = 0; round < 300; ++round) {
        std::string text = "x";
        std::string expected = text;
        for (int piece = 0; piece < 20; ++piece) {
            std::string noise(random() % 40, '\0');
            for (char &byte : noise)
                byte =
                    static_cast<char>(random() % 2 ? random() : "0123456789abcdef"[random() % 16]);
            std::erase(noise, '"');
            text += noise + "=" + spellings[random() % spellings.size()] + ",";
            expected += noise + "=vfs_read+0x17/0x90,";
        }
        ASSERT_EQ(annotate({text}), expected);
    }
}

} // namespace
} // namespace ksr::tool
