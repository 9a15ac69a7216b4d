// SPDX-License-Identifier: MIT
//
// A resolver that has been asked often enough to read the kernel's counters instead of polling.
#include "guest/guest.hpp"
#include "host/bpf_changes.hpp"
#include "host/bpf_programs.hpp"
#include "host/host.hpp"

#include <array>
#include <fstream>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <thread>

namespace test {
namespace {

using ksymrespp::Resolver;

void keep_busy(const Resolver &resolver, const std::vector<uint64_t> &stack) {
    std::vector<ksymres_symbol> symbols;
    for (unsigned call = 0; call < ksr::polls_before_attaching + 8; ++call)
        resolver.resolve(stack, symbols, KSYMRES_RESOLVE_LOCATE);
}

// For the calling thread. The resolver then fails if it asks the kernel anything.
void refuse_questions() {
    std::vector<sock_filter> code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const uint32_t call : {SYS_ioctl, SYS_bpf, SYS_openat, SYS_pread64}) {
        code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
        code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO));
    }
    code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    const sock_fprog program{static_cast<uint16_t>(code.size()), code.data()};
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

bool needs_no_system_call(const Resolver &resolver, const std::vector<uint64_t> &stack) {
    std::vector<ksymres_symbol> symbols(stack.size());
    int result = -1;
    std::jthread([&] {
        refuse_questions();
        result = ksymres_resolve(resolver.get(), stack.data(), stack.size(), KSYMRES_RESOLVE_LOCATE,
                                 symbols.data(), sizeof symbols[0]);
    }).join();
    return result == 0;
}

bool has_perf_ring() {
    return ksr::read_file("/proc/self/maps", 1 << 20).find("[perf_event]") != std::string::npos;
}

class Busy : public EachBackend {
protected:
    bool is_signalled() const {
        return GetParam() == KSYMRES_BACKEND_MODULE ||
               (GetParam() == KSYMRES_BACKEND_BPF && can_copy_tables());
    }

    // Returns just after the resolver's poll of each second, so that no timer hides a fault.
    void wait_for_counters(const Resolver &resolver, uint64_t address) const {
        keep_busy(resolver, {address});
        usleep(1'100'000);
        ASSERT_EQ(resolver.resolve(address).status, KSYMRES_STATUS_BPF);
    }

    static void expect_unknown_once_freed(const Resolver &resolver, BpfProgram &program) {
        const std::string name = kernel_text({program.start}, 's')[0];
        program.fd = ksr::Fd();
        for (; kernel_text({program.start}, 's')[0] == name; usleep(1000))
            resolver.resolve(program.start + 1);
        const char *now = resolver.resolve(program.start + 1).name;
        EXPECT_NE(now ? now : "", name);
    }

    LoadedModule fixture = LoadedModule::fixture();
    const fixture_addresses known = known_addresses();
};

TEST_P(Busy, StillSeesEachChangeAtOnce) {
    LoadedModule other = LoadedModule::other();
    BpfProgram program("busy");
    const Resolver resolver(GetParam());
    uint64_t function = 0;
    resolver.lookup("*other:other_function",
                    [&](const ksymres_entry &entry) { function = entry.address; });
    const std::vector<uint64_t> stack{known.core_function, function, program.start + 1, known.heap};
    keep_busy(resolver, stack);
    // It still polls once in each second.
    bool is_warm = false;
    for (int attempt = 0; attempt < (is_signalled() ? 100 : 12) && !is_warm; ++attempt) {
        usleep(100'000);
        std::vector<ksymres_symbol> symbols;
        resolver.resolve(stack, symbols, KSYMRES_RESOLVE_LOCATE);
        is_warm = is_signalled() && needs_no_system_call(resolver, stack);
    }
    EXPECT_EQ(is_warm, is_signalled());

    run_in_child([&] { EXPECT_EQ(resolver.resolve(stack[2]).status, KSYMRES_STATUS_BPF); });
    other.unload();
    EXPECT_EQ(resolver.resolve(function).status, KSYMRES_STATUS_UNKNOWN);
    program.fd = ksr::Fd();
    while (kernel_text({stack[2]}, 's')[0].ends_with("_busy"))
        resolver.resolve(stack[2]);
    EXPECT_EQ(resolver.resolve(stack[2]).status, KSYMRES_STATUS_UNKNOWN);
}

TEST_P(Busy, AttachesNothingIfToldSoOrOnceClosed) {
    const BpfProgram program("alone");
    const std::vector<uint64_t> stack{known.function, program.start + 1};
    const size_t links = ksr::bpf_link_ids().size();
    {
        const Resolver resolver(
            ksymres_options{.backend = GetParam(), .flags = KSYMRES_OPEN_ATTACH_NOTHING});
        keep_busy(resolver, stack);
        EXPECT_FALSE(has_perf_ring());
        EXPECT_LE(ksr::bpf_link_ids().size(), links);
    }
    if (is_signalled()) {
        const Resolver resolver(GetParam());
        keep_busy(resolver, stack);
        EXPECT_TRUE(has_perf_ring());
    }
    EXPECT_FALSE(has_perf_ring());
    EXPECT_LE(ksr::bpf_link_ids().size(), links);
}

TEST_P(Busy, TheGenerationChangesWithTheCode) {
    const Resolver resolver(GetParam());
    // Programs of earlier tests may still be on their way out.
    uint64_t generation = 0;
    for (int attempt = 0; attempt < 20 && generation != resolver.generation(); ++attempt)
        generation = resolver.generation();
    const auto has_changed = [&] {
        return std::exchange(generation, resolver.generation()) != resolver.generation();
    };
    EXPECT_EQ(generation, resolver.generation());
    LoadedModule other = LoadedModule::other();
    EXPECT_TRUE(has_changed());
    other.unload();
    EXPECT_TRUE(has_changed());
    const BpfProgram program("new");
    EXPECT_TRUE(has_changed());
}

FOR_EACH_BACKEND(Busy);

using BusyWithCounters = Busy;

TEST_P(BusyWithCounters, ForgetsAProgramThatIsFreedLongAfterItsEvent) {
    BpfProgram program("late");
    const Resolver resolver(GetParam());
    wait_for_counters(resolver, program.start + 1);
    const std::jthread reader(
        [] { std::ofstream("/sys/module/" FIXTURE_MODULE "/parameters/hold_rcu_ms") << 1400; });
    usleep(100'000);
    expect_unknown_once_freed(resolver, program);
}

TEST_P(BusyWithCounters, SeesEventsOnAProcessorThatCameOnlineLater) {
    const auto set_online = [](int online) {
        return !(std::ofstream("/sys/devices/system/cpu/cpu1/online") << online << std::flush)
                    .fail();
    };
    if (!set_online(0))
        GTEST_SKIP() << "no processor can be taken offline here";
    BpfProgram program("hotplug");
    const Resolver resolver(GetParam());
    wait_for_counters(resolver, program.start + 1);
    ASSERT_TRUE(set_online(1));
    std::jthread([&] {
        cpu_set_t only{};
        CPU_SET(1, &only);
        ASSERT_EQ(sched_setaffinity(0, sizeof only, &only), 0);
        expect_unknown_once_freed(resolver, program);
    }).join();
}

INSTANTIATE_TEST_SUITE_P(Backends, BusyWithCounters,
                         testing::Values(KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_BPF),
                         [](const auto &each) { return ksymres_backend_name(each.param); });

TEST(Generation, MovesForAProgramThatCameAndWentBetweenTwoReadings) {
    for (const ksymres_backend backend : {KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_KALLSYMS}) {
        const Resolver resolver(backend, nullptr, 0, KSYMRES_OPEN_ATTACH_NOTHING);
        uint64_t before = 0, after = 0;
        ASSERT_EQ(ksymres_get_generation(resolver.get(), &before), 0);
        BpfProgram program("passing");
        ASSERT_EQ(resolver.resolve(program.start + 1).status, KSYMRES_STATUS_BPF);
        program.fd = ksr::Fd();
        ASSERT_EQ(ksymres_get_generation(resolver.get(), &after), 0);
        EXPECT_NE(before, after) << ksymres_backend_name(backend);
    }
}

TEST(Unprivileged, BpfCodeIsOnlyAGuessAndTakesNoReadingOfTheFile) {
    const Scratch scratch;
    BpfProgram program("timed");
    run_in_child([&] {
        drop_capabilities(~(1ULL << CAP_SYSLOG));
        const Resolver resolver(KSYMRES_BACKEND_KALLSYMS);
        uint64_t generation = 0;
        EXPECT_EQ(ksymres_get_generation(resolver.get(), &generation), 1);
        EXPECT_EQ(resolver.resolve(program.start).status, KSYMRES_STATUS_UNKNOWN);

        const auto bytes_read = [] {
            std::string label;
            size_t count = 0;
            std::ifstream("/proc/self/io") >> label >> count;
            return count;
        };
        const size_t before = bytes_read();
        for (int call = 0; call < 20; ++call)
            EXPECT_EQ(resolver.resolve(program.start + 1).status, KSYMRES_STATUS_UNKNOWN);
        // Both are zero if the kernel does not account for reads.
        EXPECT_LE(bytes_read() - before, before / 4);

        const Resolver guessing(
            ksymres_options{.backend = KSYMRES_BACKEND_KALLSYMS, .flags = KSYMRES_OPEN_GUESS});
        EXPECT_TRUE(
            ksymrespp::to_string(guessing.resolve(program.start + 1)).ends_with("_timed+0x1 ?"));
    });
}

} // namespace
} // namespace test
