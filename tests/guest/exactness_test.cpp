// SPDX-License-Identifier: MIT
//
// Every source against the kernel's own %pS, %ps and %pB.
#include "guest/guest.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <random>

namespace test {
namespace {

using ksymrespp::Resolver;

struct Truth {
    std::vector<uint64_t> addresses;
    std::vector<std::string> full, name_only, backtrace;

    explicit Truth(std::vector<uint64_t> asked)
        : addresses(std::move(asked)), full(kernel_text(addresses, 'S')),
          name_only(kernel_text(addresses, 's')), backtrace(kernel_text(addresses, 'B')) {}
};

// Says whether a difference is one that docs/limits.md lists.
using Excuse = std::function<bool(const ksymres_symbol &ours, const std::string &kernels)>;

void expect_same(const Resolver &resolver, const Truth &truth, const Excuse &excused = nullptr) {
    ASSERT_FALSE(truth.addresses.empty());
    std::vector<ksymres_symbol> symbols;
    size_t wrong = 0;
    const bool is_from_file = resolver.backend() == KSYMRES_BACKEND_KALLSYMS;
    const auto compare = [&](const std::vector<std::string> &expected, unsigned format) {
        std::array<char, FIXTURE_MAX_LINE> text{};
        for (size_t i = 0; i < symbols.size() && wrong < 10; ++i) {
            ksymres_format(&symbols[i], format, text.data(), text.size());
            const std::string ours = is_from_file ? without_lto_suffix(text.data()) : text.data();
            const std::string kernels =
                is_from_file ? without_lto_suffix(expected[i]) : expected[i];
            if (kernels != ours && !(excused && excused(symbols[i], kernels))) {
                ADD_FAILURE() << std::hex << symbols[i].address << ": ours " << text.data()
                              << ", the kernel's " << expected[i];
                ++wrong;
            }
        }
    };
    resolver.resolve(truth.addresses, symbols);
    compare(truth.full, 0);
    compare(truth.name_only, KSYMRES_FORMAT_NAME_ONLY);
    resolver.resolve(truth.addresses, symbols, KSYMRES_RESOLVE_BACKTRACE);
    compare(truth.backtrace, 0);
}

void add_around(std::vector<uint64_t> &addresses, uint64_t address) {
    addresses.insert(addresses.end(), {address - 1, address, address + 1});
}

// The core never changes, so one asking serves every test.
const Truth &core_truth() {
    static const Truth truth = [] {
        std::vector<uint64_t> addresses;
        for (const KallsymsLine &line : read_kallsyms())
            if (line.module.empty())
                add_around(addresses, line.address);
        return Truth(std::move(addresses));
    }();
    return truth;
}

bool differs_only_in_size(const ksymres_symbol &ours, std::string kernels) {
    const size_t size = kernels.find("/0x");
    if (size == std::string::npos || !(ours.flags & KSYMRES_SYMBOL_NO_SIZE))
        return false;
    kernels.erase(size, kernels.find(' ', size) - size);
    return without_lto_suffix(kernels) == without_lto_suffix(ksymrespp::to_string(ours));
}

bool is_past_section_end(const ksymres_symbol &ours, const std::string &kernels) {
    const std::string name = kernels.substr(0, kernels.find('+'));
    return kernel_is_before(5, 16) && !ours.name &&
           (name == "_end" || name == "_etext" || name == "_einittext");
}

class Exactness : public EachBackend {
protected:
    bool from_text() const {
        return GetParam() == KSYMRES_BACKEND_KALLSYMS ||
               (GetParam() == KSYMRES_BACKEND_BPF && !can_copy_tables());
    }

    // Since Linux 6.4, nothing in /proc or /sys gives the size of a region.
    Excuse module_excuse() const {
        if (!from_text() || procfs_gives_region_sizes())
            return nullptr;
        return [](const ksymres_symbol &ours, const std::string &kernels) {
            return differs_only_in_size(ours, kernels) ||
                   (!ours.name && !follows_in_page(ours.address) &&
                    kernels.find("+0x0/") == std::string::npos);
        };
    }

    static bool follows_in_page(uint64_t address) {
        return std::ranges::any_of(symbol_starts, [&](uint64_t start) {
            return start < address && start / 4096 == address / 4096;
        });
    }

    // Around a sample of its symbols, and all over and just outside its regions.
    static std::vector<uint64_t> sample_module(const std::string &name, size_t count) {
        std::mt19937_64 random(1);
        std::vector<uint64_t> starts;
        Resolver resolver(KSYMRES_BACKEND_MODULE);
        resolver.lookup((name + ":*").c_str(),
                        [&](const ksymres_entry &entry) { starts.push_back(entry.address); });
        symbol_starts = starts;
        std::ranges::shuffle(starts, random);
        starts.resize(std::min(starts.size(), count));

        std::vector<uint64_t> addresses;
        for (const uint64_t start : starts)
            add_around(addresses, start);
        resolver.list_modules([&](const ksymres_module &module) {
            for (size_t i = 0; module.name == name && i < module.region_count; ++i) {
                const ksymres_module_region &region = *module.regions[i];
                add_around(addresses, region.start);
                add_around(addresses, region.start + region.size);
                for (size_t sample = 0; sample < count / 2; ++sample)
                    addresses.push_back(region.start + random() % region.size);
            }
        });
        return addresses;
    }

    static inline std::vector<uint64_t> symbol_starts;
    LoadedModule fixture = LoadedModule::fixture();
};

TEST_P(Exactness, AroundEveryCoreSymbol) {
    EXPECT_GT(core_truth().addresses.size(), 30000);
    expect_same(Resolver(GetParam()), core_truth(), from_text() ? is_past_section_end : nullptr);
}

TEST_P(Exactness, InXfs) {
    ASSERT_EQ(system("modprobe xfs"), 0);
    expect_same(Resolver(GetParam()), Truth(sample_module("xfs", 150)), module_excuse());
}

TEST_P(Exactness, InTheFixtureModule) {
    const Truth truth(sample_module(FIXTURE_MODULE, 1000));
    // Older kernels cut the long name in /proc/kallsyms and in %pS alike.
    EXPECT_TRUE(std::ranges::any_of(truth.full, [](const std::string &text) {
        return text.starts_with(std::string(FIXTURE_LONG_NAME, 127));
    }));
    expect_same(Resolver(GetParam()), truth, module_excuse());
}

TEST_P(Exactness, InABpfProgram) {
    if (!has_bpf_jit())
        GTEST_SKIP() << "this kernel does not compile BPF programs";
    const Resolver resolver(GetParam());
    const BpfProgram program("exact");
    std::vector<uint64_t> addresses;
    for (uint64_t address = program.start - 2; address <= program.start + program.size + 2;
         ++address)
        addresses.push_back(address);
    const Truth truth(addresses);
    EXPECT_NE(truth.full[2].find("_exact+0x0/"), std::string::npos);
    const Excuse padded_size = [&](const ksymres_symbol &ours, const std::string &kernels) {
        return differs_only_in_size(ours, kernels) ||
               (!ours.name && ours.address >= program.start + program.size);
    };
    expect_same(resolver, truth, from_text() && kernel_is_before(5, 18) ? padded_size : nullptr);
}

TEST_P(Exactness, OnJunk) {
    const int local = 0;
    constexpr uint64_t vsyscall = 0xffffffffff600000;
    const Excuse is_vsyscall = [&](const ksymres_symbol &ours, const std::string &) {
        return ours.address == vsyscall && !ours.name &&
               (GetParam() == KSYMRES_BACKEND_BPF || from_text());
    };
    expect_same(Resolver(GetParam()),
                Truth({0, 1, 0x400000, reinterpret_cast<uintptr_t>(&local), known_addresses().heap,
                       0x8000000000000000, 0xdead000000000100, vsyscall, ~0ULL - 1, ~0ULL}),
                is_vsyscall);
}

FOR_EACH_BACKEND(Exactness);

TEST(ExactnessOfCopies, IndexAndSnapshotMatchTheKernel) {
    const Scratch scratch;
    const LoadedModule fixture = LoadedModule::fixture();
    const BpfProgram program("saved");
    const fixture_addresses known = known_addresses();
    const std::string path = scratch.path("snapshot");
    Resolver().save_snapshot(path.c_str());

    // Saving built the index, which a new resolver turns to part of the way through.
    expect_same(Resolver(), core_truth(), is_past_section_end);
    const Resolver saved(KSYMRES_BACKEND_SNAPSHOT, path.c_str());
    expect_same(saved, core_truth(), is_past_section_end);
    expect_same(saved, Truth({known.function + 1, known.long_name, known.twins[0], known.twins[1],
                              known.data, known.rodata + 3, known.ro_after_init, known.init_text,
                              known.heap, program.start, program.start + program.size}));
}

} // namespace
} // namespace test
