// SPDX-License-Identifier: MIT
//
// A host as most people have it: no ksymres.ko, other modules, BPF code, and parts of /proc hidden.
#include "guest/guest.hpp"
#include "host/bpf_call.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sys/mount.h>

namespace test {
namespace {

using ksymrespp::Resolver;

class HiddenKallsyms {
public:
    HiddenKallsyms() {
        EXPECT_EQ(mount("/dev/null", "/proc/kallsyms", nullptr, MS_BIND, nullptr), 0);
    }
    ~HiddenKallsyms() { umount2("/proc/kallsyms", MNT_DETACH); }
};

std::vector<std::string> our_text(const Resolver &resolver,
                                  const std::vector<uint64_t> &addresses) {
    std::vector<ksymres_symbol> symbols;
    resolver.resolve(addresses, symbols);
    std::vector<std::string> texts;
    texts.reserve(symbols.size());
    for (const ksymres_symbol &symbol : symbols)
        texts.push_back(ksymrespp::to_string(symbol));
    return texts;
}

size_t count_matches(const Resolver &resolver, const char *pattern) {
    size_t count = 0;
    resolver.lookup(pattern, [&](const ksymres_entry &) { ++count; });
    return count;
}

class RealHost : public testing::Test {
protected:
    void SetUp() override {
        if (!can_copy_tables())
            GTEST_SKIP() << "this kernel does not let eBPF copy its tables";
    }

    Scratch scratch;
};

TEST_F(RealHost, NeedsNeitherTheModuleNorKallsymsNorACache) {
    if (!test::can_copy_core_table())
        GTEST_SKIP() << "this kernel has no VMCOREINFO";
    ASSERT_EQ(system("modprobe xfs"), 0);
    const LoadedModule fixture = LoadedModule::fixture();
    const LoadedModule other = LoadedModule::other();
    const BpfProgram program("hidden");
    std::vector<uint64_t> addresses{program.start, program.start + program.size};
    for (const KallsymsLine &line : read_kallsyms())
        if (line.module == "xfs" || line.module.starts_with(FIXTURE_MODULE))
            addresses.push_back(line.address + addresses.size() % 2);
    ASSERT_GT(addresses.size(), 5000);

    const WithoutKsymres without;
    const HiddenKallsyms hidden;
    const Resolver resolver;
    const std::vector<std::string> ours = our_text(resolver, addresses);
    const std::vector<std::string> kernels = kernel_text(addresses, 'S');
    const auto [our_line, kernels_line] = std::ranges::mismatch(ours, kernels);
    if (our_line != ours.end()) {
        EXPECT_EQ(*our_line, *kernels_line);
    }
    for (const char *pattern : {"vfs_read", "xfs:xfs_file_open", "bpf_prog_*_hidden"})
        EXPECT_EQ(count_matches(resolver, pattern), 1) << pattern;
    resolver.save_snapshot(scratch.path("snapshot").c_str());
    EXPECT_EQ(resolver.backend(), KSYMRES_BACKEND_BPF);
}

TEST_F(RealHost, NamesATrampolineAndOnlyGuessesTheInitNamesThatFtraceKeeps) {
    if (!test::can_copy_core_table())
        GTEST_SKIP() << "this kernel has no VMCOREINFO";
    const ksr::Fd link = test::attach_trampoline();
    if (!link)
        GTEST_SKIP() << "no trampoline can be attached here";
    const LoadedModule fixture = LoadedModule::fixture();
    const std::vector<KallsymsLine> lines = read_kallsyms();
    const auto trampoline = std::ranges::find_if(lines, [](const KallsymsLine &line) {
        return line.module == "bpf" && line.name.starts_with("bpf_trampoline_");
    });
    ASSERT_NE(trampoline, lines.end());
    const uint64_t freed = known_addresses().init_text;
    const std::vector<uint64_t> addresses{trampoline->address + 3, freed};
    const std::vector<std::string> kernels = kernel_text(addresses, 'S');
    ASSERT_TRUE(kernels[1].starts_with("fixture_init_text+"));

    const HiddenKallsyms hidden;
    for (const ksymres_backend backend : {KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_BPF}) {
        const Resolver resolver(backend);
        EXPECT_EQ(our_text(resolver, addresses)[0], kernels[0]);
        EXPECT_EQ(resolver.resolve(freed).status, KSYMRES_STATUS_UNKNOWN);
        const Resolver guessing(ksymres_options{.backend = backend, .flags = KSYMRES_OPEN_GUESS});
        const ksymres_symbol symbol = guessing.resolve(freed, KSYMRES_RESOLVE_LOCATE);
        EXPECT_EQ(ksymrespp::to_string(symbol), kernels[1] + " ?");
        EXPECT_EQ(symbol.flags, KSYMRES_SYMBOL_FREED | KSYMRES_SYMBOL_GUESSED);
        EXPECT_EQ(symbol.region, KSYMRES_REGION_NONE);
        EXPECT_EQ(count_matches(resolver, trampoline->name.c_str()), 1);
    }
}

TEST_F(RealHost, ANameThatIsTooLongIsCutAsInKallsyms) {
    const LoadedModule overlong(fixture_file(FIXTURE_OVERLONG_MODULE), FIXTURE_OVERLONG_MODULE);
    const Resolver resolver(KSYMRES_BACKEND_BPF);
    uint64_t address = 0;
    resolver.lookup(FIXTURE_OVERLONG_MODULE ":fixture_long_*",
                    [&](const ksymres_entry &entry) { address = entry.address; });
    EXPECT_EQ(resolver.resolve(address).name,
              std::string(FIXTURE_LONG_NAME FIXTURE_LONG_NAME).substr(0, 511));
}

using Listings = EachBackend;

TEST_P(Listings, HideBpfCodeWhenTheFileDoes) {
    const BpfProgram program("secret");
    const Resolver resolver(GetParam());
    // The kernel goes on listing the closed programs of earlier tests for a while.
    size_t own = 0;
    resolver.lookup("bpf:*_secret",
                    [&](const ksymres_entry &entry) { own += entry.address == program.start; });
    EXPECT_EQ(own, 1);
    std::ofstream("/proc/sys/net/core/bpf_jit_harden") << "1";
    EXPECT_EQ(count_matches(resolver, "bpf:*"), 0);
    std::ofstream("/proc/sys/net/core/bpf_jit_harden") << "0";
}

FOR_EACH_BACKEND(Listings);

TEST(Fallback, AMaskedFileIsNotTheModulesFault) {
    const Scratch scratch;
    const Resolver resolver;
    const HiddenKallsyms hidden;
    run_in_child([&] {
        // Without these, only the file has the core's names.
        drop_capabilities(1ULL << CAP_SYS_ADMIN | 1ULL << CAP_BPF);
        EXPECT_THROW(count_matches(resolver, "vfs_read"), ksymrespp::Error);
        EXPECT_EQ(resolver.backend(), KSYMRES_BACKEND_MODULE);
    });
}

} // namespace
} // namespace test
