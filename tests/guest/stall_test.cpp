// SPDX-License-Identifier: MIT
//
// Questions about init regions at the moment that the kernel frees them, with that moment made
// long. KSYMRES_STRESS_CYCLES says how many times a module loads. A panic fails the whole guest.
#include "guest/guest.hpp"
#include "kernel/structs.hpp"
#include "live/ebpf/guarded_sprint.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <sys/prctl.h>
#include <thread>

namespace test {
namespace {

constexpr const char *stall_count = "/sys/module/" FIXTURE_STALL_MODULE "/parameters/stalls";

uint64_t number_in(const std::string &path) {
    std::string text = "0";
    std::ifstream(path) >> text;
    return std::stoull(text, nullptr, 0);
}

// Returns how many look-ups in the kernel were held.
uint64_t ask_while_loading(const ksymrespp::Resolver &resolver) {
    // Its probe uses ftrace, which would keep the init names of any module that loads meanwhile.
    const LoadedModule stall(fixture_file(FIXTURE_STALL_MODULE), FIXTURE_STALL_MODULE);
    const char *cycles = getenv("KSYMRES_STRESS_CYCLES");
    const std::string section = "/sys/module/" FIXTURE_OTHER_MODULE "/sections/.init.text";
    // The next load often takes the init addresses of one of the last.
    std::array<std::atomic<uint64_t>, 4> recent{};
    std::atomic<size_t> named = 0;
    std::jthread asker([&](const std::stop_token &stop) {
        prctl(PR_SET_NAME, FIXTURE_STALLED_TASK);
        while (!stop.stop_requested()) {
            for (const std::atomic<uint64_t> &address : recent) {
                const char *module = resolver.resolve(address).module;
                named += module && module == std::string_view(FIXTURE_OTHER_MODULE);
            }
        }
    });
    const auto load_once = [&](size_t load, unsigned init_ms) {
        // A slow load shows its own address in good time.
        const std::jthread reader([&](const std::stop_token &stop) {
            for (; init_ms != 0 && !stop.stop_requested(); usleep(20'000))
                if (const uint64_t address = number_in(section); address != 0)
                    recent[load % recent.size()] = address;
        });
        const std::string parameters = "init_ms=" + std::to_string(init_ms);
        const LoadedModule other = LoadedModule::other(parameters.c_str());
        recent[load % recent.size()] = number_in(section);
    };
    for (size_t load = 0; load < (cycles ? std::stoul(cycles) : 20); ++load)
        load_once(load, load % 20 == 19 ? 400 : 0);
    // Where modules come from /proc/kallsyms, emulated readings outlast those loads, and by
    // far on a busy host.
    for (unsigned init_ms = 2000; named == 0 && init_ms <= 128'000; init_ms *= 2)
        load_once(0, init_ms);
    asker = {};
    EXPECT_GT(named, 0) << "no question met the module";
    return number_in(stall_count);
}

class StressOfInit : public testing::Test {
protected:
    void SetUp() override {
        const auto lines = read_kallsyms();
        for (const char *needed : {"register_kretprobe", "mod_find"})
            if (std::ranges::count(lines, needed, &KallsymsLine::name) != 1)
                GTEST_SKIP() << "this kernel has no " << needed;
#ifdef __riscv
        try {
            const LoadedModule stall(fixture_file(FIXTURE_STALL_MODULE), FIXTURE_STALL_MODULE);
        } catch (const std::exception &) {
            GTEST_SKIP() << "this kernel refuses a probe on a function's entry";
        }
#endif
    }

private:
    Scratch scratch_;
};

TEST_F(StressOfInit, TheModuleSurvivesTheWindow) {
    EXPECT_GT(ask_while_loading(ksymrespp::Resolver(KSYMRES_BACKEND_MODULE)), 0);
}

TEST_F(StressOfInit, WithoutTheModuleNothingEntersTheWindow) {
    const WithoutKsymres without;
    const ksymrespp::Resolver resolver;
    // The first question about a module's data makes the one guarded call of %pS.
    const LoadedModule fixture = LoadedModule::fixture();
    resolver.resolve(known_addresses().data);
    EXPECT_EQ(ask_while_loading(resolver), 0);
}

TEST_F(StressOfInit, TheGuardedCallIsMadeOnlyWhileItsGuardHolds) {
    if (!can_copy_tables())
        GTEST_SKIP() << "this kernel does not let eBPF copy its tables";
    const LoadedModule fixture = LoadedModule::fixture();
    const LoadedModule stall(fixture_file(FIXTURE_STALL_MODULE), FIXTURE_STALL_MODULE);
    const uint64_t data = known_addresses().data;
    ksr::BpfMemory memory;
    const uint64_t tree = memory.address_of("mod_tree");
    const ksr::BpfMemory::Guard guard{tree, ksr::read_sequence(memory, tree)};
    ksr::GuardedSprint sprint;
    const auto stalls_of = [&](const std::function<void()> &action) {
        const uint64_t before = number_in(stall_count);
        std::jthread([&] {
            prctl(PR_SET_NAME, FIXTURE_STALLED_TASK);
            action();
        }).join();
        return number_in(stall_count) - before;
    };
    EXPECT_GT(stalls_of([&] { EXPECT_TRUE(sprint.size_at(data, guard)); }), 0);
    LoadedModule::other().unload();
    EXPECT_EQ(stalls_of([&] { EXPECT_THROW(sprint.size_at(data, guard), ksr::TornRead); }), 0);
}

} // namespace
} // namespace test
