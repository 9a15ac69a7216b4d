// SPDX-License-Identifier: MIT
//
// What `make test-matrix` adds to the guest tests. These load no module of their own, so they also
// run under lockdown. tests/vm/suites prepares the guest for them.
#include "guest/guest.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace test {
namespace {

using ksymrespp::Resolver;

struct Question {
    uint64_t address;
    bool in_core;
    std::string kernels_text;
};

// The first, middle and last byte of each symbol, by the size that %pS gives it.
std::vector<Question> ask_about_every_symbol() {
    constexpr uint64_t largest = 1 << 24; // the size of a module's last variable may wrap
    std::map<uint64_t, bool> in_core;
    for (const KallsymsLine &line : read_kallsyms())
        in_core.emplace_hint(in_core.end(), line.address, line.module.empty());
    std::vector<Question> questions;
    const auto ask = [&](size_t first) {
        std::vector<uint64_t> addresses;
        for (size_t i = first; i < questions.size(); ++i)
            addresses.push_back(questions[i].address);
        for (std::string &text : kernel_text(addresses, 'S'))
            questions[first++].kernels_text = std::move(text);
    };
    for (const auto &[address, is_core] : in_core)
        questions.push_back({address, is_core});
    ask(0);
    for (size_t i = 0; i < in_core.size(); ++i) {
        const Question start = questions[i];
        const size_t at = start.kernels_text.find("+0x0/");
        const uint64_t size =
            at == std::string::npos ? 0 : std::strtoull(&start.kernels_text[at + 5], nullptr, 16);
        if (size > 1 && size < largest)
            for (const uint64_t offset : {size / 2, size - 1})
                questions.push_back({start.address + offset, start.in_core});
    }
    ask(in_core.size());
    return questions;
}

std::string without_size(std::string text) {
    const size_t size = text.find("/0x");
    return size == std::string::npos ? text : text.erase(size, text.find(' ', size) - size);
}

class EverySymbol : public EachBackend {};

// Outside the core, docs/limits.md allows an answer to be unknown or to lack its size.
TEST_P(EverySymbol, IsNamedAsTheKernelNamesItOrIsUnknown) {
    static const std::vector<Question> questions = ask_about_every_symbol();
    ASSERT_GT(questions.size(), 30000);
    std::vector<uint64_t> addresses;
    addresses.reserve(questions.size());
    for (const Question &question : questions)
        addresses.push_back(question.address);
    const Resolver resolver(GetParam());
    std::vector<ksymres_symbol> symbols;
    resolver.resolve(addresses, symbols);

    int outside_core = 0, unknown = 0, sizeless = 0, suffixed = 0, wrong = 0;
    std::array<char, FIXTURE_MAX_LINE> text{};
    for (size_t i = 0; i < symbols.size() && wrong < 10; ++i) {
        const auto &[address, in_core, kernels] = questions[i];
        outside_core += !in_core;
        ksymres_format(&symbols[i], 0, text.data(), text.size());
        if (kernels == text.data())
            continue;
        // Before Linux 5.16 the kernel counts a section's end as a part of it.
        const bool may_differ = !in_core || kernels.starts_with("_end+") ||
                                kernels.starts_with("_etext+") ||
                                kernels.starts_with("_einittext+");
        if (may_differ && !symbols[i].name) {
            ++unknown;
        } else if (may_differ && without_size(kernels) == text.data()) {
            ++sizeless;
        } else if (GetParam() == KSYMRES_BACKEND_KALLSYMS &&
                   (kernels == without_lto_suffix(text.data()) ||
                    (!in_core && without_size(kernels) == without_lto_suffix(text.data())))) {
            ++suffixed;
        } else {
            ADD_FAILURE() << std::hex << address << ": ours " << text.data() << ", the kernel's "
                          << kernels;
            ++wrong;
        }
    }
    EXPECT_LT(unknown, outside_core / 2);
    RecordProperty("asked", static_cast<int>(symbols.size()));
    RecordProperty("unknown", unknown);
    RecordProperty("sizeless", sizeless);
    RecordProperty("suffixed", suffixed);
}

FOR_EACH_BACKEND(EverySymbol);

// A kernel that boots under lockdown loads only Debian's modules, so nothing can ask its %pS.
class Lockdown : public EachBackend {
protected:
    void SetUp() override {
        ASSERT_NE(ksr::read_file("/sys/kernel/security/lockdown", 4096).find("[confidentiality]"),
                  std::string::npos);
    }

    static uint64_t address_of(const std::string &name) {
        const std::vector<KallsymsLine> lines = read_kallsyms();
        const auto found = std::ranges::find(lines, name, &KallsymsLine::name);
        return found != lines.end() ? found->address : 0;
    }

    static std::string name_at(const Resolver &resolver, uint64_t address) {
        std::vector<ksymres_symbol> symbols;
        resolver.resolve(std::vector{address}, symbols);
        return symbols[0].name ? symbols[0].name : "";
    }
};

TEST_P(Lockdown, EachFunctionStartsWhereKallsymsSays) {
    std::set<std::pair<uint64_t, std::string>> listed;
    std::vector<uint64_t> addresses;
    for (const KallsymsLine &line : read_kallsyms()) {
        listed.emplace(line.address, line.name);
        if (line.type == 't' || line.type == 'T')
            addresses.push_back(line.address);
    }
    ASSERT_GT(addresses.size(), 10000);
    const Resolver resolver(GetParam());
    std::vector<ksymres_symbol> symbols;
    resolver.resolve(addresses, symbols);
    size_t unknown = 0;
    for (const ksymres_symbol &symbol : symbols) {
        unknown += !symbol.name;
        ASSERT_TRUE(!symbol.name ||
                    (symbol.offset == 0 && listed.contains({symbol.address, symbol.name})))
            << ksymrespp::to_string(symbol);
    }
    EXPECT_LT(unknown, addresses.size() / 100);
}

TEST_P(Lockdown, AModuleIsNamedOnlyWhileItIsLoaded) {
    const Resolver resolver(GetParam());
    EXPECT_EQ(name_at(resolver, address_of("schedule")), "schedule");
    ASSERT_EQ(system("modprobe nbd"), 0);
    const uint64_t address = address_of("nbd_ioctl");
    EXPECT_EQ(name_at(resolver, address + 1), "nbd_ioctl");
    ASSERT_EQ(system("rmmod nbd"), 0);
    EXPECT_EQ(name_at(resolver, address + 1), "");
}

TEST_P(Lockdown, ABpfProgramIsNamed) {
    const Resolver resolver(GetParam());
    const BpfProgram program("locked");
    EXPECT_TRUE(name_at(resolver, program.start + 1).ends_with("_locked"));
}

INSTANTIATE_TEST_SUITE_P(Backends, Lockdown,
                         testing::Values(KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS),
                         [](const auto &each) { return ksymres_backend_name(each.param); });

} // namespace
} // namespace test
