// SPDX-License-Identifier: MIT
//
// Samples are taken while code takes turns at the same addresses, and are named afterwards.
#include "guest/guest.hpp"
#include "host/bpf_call.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <fstream>
#include <ksymres/history.hpp>
#include <map>
#include <poll.h>
#include <set>
#include <thread>

namespace {

using ksymrespp::History;
using ksymrespp::Resolver;
using test::BpfProgram;
using test::LoadedModule;

uint64_t monotonic_time() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Sample {
    uint64_t time;
    uint64_t address;
    std::string truth; // the kernel's %pS at that time
};

Sample sample_at(uint64_t address) {
    return {monotonic_time(), address, test::kernel_text({address}, 'S').front()};
}

// The size of a module's last function may not be known.
bool agrees(ksymres_symbol symbol, const std::string &truth) {
    if (symbol.flags & KSYMRES_SYMBOL_NO_SIZE) {
        symbol.size = std::stoull(truth.substr(truth.find('/') + 1), nullptr, 16);
        symbol.flags = 0;
    }
    return ksymrespp::to_string(symbol) == truth;
}

ksymres_miss miss_of(const History &history, const Sample &sample) {
    ksymres_miss miss{};
    const ksymres_symbol symbol = history.resolve(sample.time, sample.address, 0, &miss);
    EXPECT_EQ(symbol.name != nullptr, miss == KSYMRES_MISS_NONE);
    EXPECT_TRUE(!symbol.name || agrees(symbol, sample.truth))
        << ksymrespp::to_string(symbol) << " for " << sample.truth;
    return miss;
}

// One of two modules of one size, and a BPF program that is named after it.
class Tenant {
public:
    explicit Tenant(unsigned turn)
        : tag_(turn % 2 ? "odd00" : "even0"), module_(FIXTURE_MODULE "_" + tag_) {
        const std::string image = test::other_module_as(tag_);
        EXPECT_EQ(syscall(SYS_init_module, image.data(), image.size(), ""), 0) << errno;
        program_.emplace(tag_.c_str());
        text = test::module_base(module_) + 0x10;
        code = program_->start + 1;
    }
    Tenant(const Tenant &) = delete;
    Tenant &operator=(const Tenant &) = delete;

    ~Tenant() {
        program_.reset();
        EXPECT_EQ(syscall(SYS_delete_module, module_.c_str(), 0), 0) << errno;
        // The kernel frees both a while later, and only then can the next have their addresses.
        while (sample_at(code).truth.find(tag_ + '+') != std::string::npos)
            usleep(1000);
        usleep(50'000);
    }

    uint64_t text = 0;
    uint64_t code = 0;

private:
    std::string tag_;
    std::string module_;
    std::optional<BpfProgram> program_;
};

// As a profiler's poll loop would.
std::jthread follow(const History &history) {
    return std::jthread([&](const std::stop_token &stop) {
        for (pollfd due{history.fd(), POLLIN}; !stop.stop_requested();)
            if (poll(&due, 1, 50) > 0)
                history.update();
    });
}

// The history's end moves only when its follower has been woken and has done.
void wait_until_named(const History &history, const Sample &sample) {
    for (int left = 6000; left > 0; --left, usleep(5000))
        if (history.period().last >= sample.time && miss_of(history, sample) == KSYMRES_MISS_NONE)
            return;
    ADD_FAILURE() << sample.truth << " was never named";
}

class Turns : public test::EachBackend {
protected:
    void take_turns(unsigned count) {
        const std::string path = scratch.path("followed.ksym");
        const Resolver resolver(GetParam());
        const History live(resolver, {.path = path.c_str()});
        std::jthread follower = follow(live);
        for (unsigned turn = 0; turn < count && !HasFailure(); ++turn)
            take_turn(turn, live);
        follower = {};

        const Resolver saved(KSYMRES_BACKEND_SNAPSHOT, path.c_str());
        const History replayed(saved);
        for (const History *history : {&live, &replayed}) {
            size_t named = 0;
            for (const Sample &sample : samples_)
                named += miss_of(*history, sample) == KSYMRES_MISS_NONE;
            EXPECT_GE(named * 100, samples_.size() * 99) << named << " of " << samples_.size();
            expect_located(*history);
        }
        for (const auto &owners : {modules_at_, programs_at_})
            if (std::ranges::none_of(owners, [](auto &at) { return at.second.size() > 1; }))
                GTEST_SKIP() << "the kernel used no address twice, so nothing was tested";
    }

private:
    // The first samples come before the follower has run, and the last after it has.
    void take_turn(unsigned turn, const History &history) {
        const Tenant tenant(turn);
        const auto take_samples = [&] {
            for (const uint64_t address : {core_, tenant.code, tenant.text})
                samples_.push_back(sample_at(address));
        };
        modules_at_[tenant.text].insert(turn % 2);
        programs_at_[tenant.code & ~63ULL].insert(turn % 2);
        take_samples();
        wait_until_named(history, samples_.back());
        take_samples();
        build_id_ =
            ksr::module_build_id(FIXTURE_MODULE + std::string(turn % 2 ? "_odd00" : "_even0"));
    }

    void expect_located(const History &history) const {
        const Sample &last = samples_.back();
        const auto symbol = history.resolve(last.time, last.address, KSYMRES_RESOLVE_LOCATE);
        EXPECT_EQ(symbol.build_id ? symbol.build_id : "", build_id_);
        EXPECT_EQ(symbol.region, KSYMRES_REGION_TEXT);
        EXPECT_EQ(symbol.image_offset, 0x10);
        // ftrace keeps this name, though others may have its memory.
        EXPECT_STRNE(history.resolve(last.time, test::known_addresses().init_text).name,
                     "fixture_init_text");
    }

    const LoadedModule fixture_ = LoadedModule::fixture();
    const uint64_t core_ = test::known_addresses().core_function + 1;
    std::vector<Sample> samples_;
    std::map<uint64_t, std::set<unsigned>> modules_at_, programs_at_;
    std::string build_id_;
};

TEST_P(Turns, AreNamedAsTheyWere) {
    take_turns(GetParam() == KSYMRES_BACKEND_MODULE ? 12 : 4);
}

FOR_EACH_BACKEND(Turns);

using StressHistory = Turns;

TEST_P(StressHistory, TakesManyTurns) {
    const char *cycles = getenv("KSYMRES_STRESS_CYCLES");
    if (!cycles)
        GTEST_SKIP() << "make test-stress runs this";
    take_turns(std::min(std::stoi(cycles), 200));
}

INSTANTIATE_TEST_SUITE_P(StressBackends, StressHistory,
                         testing::Values(KSYMRES_BACKEND_MODULE, KSYMRES_BACKEND_NETLINK,
                                         KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS),
                         [](const auto &each) { return ksymres_backend_name(each.param); });

class Histories : public testing::Test {
protected:
    test::Scratch scratch;
    const LoadedModule fixture = LoadedModule::fixture();
    const Resolver resolver{KSYMRES_BACKEND_MODULE};
};

TEST_F(Histories, DoNotLendANameToAModuleThatCameAndWentUnseen) {
    const History history(resolver);
    std::optional<Tenant> tenant(0);
    const Sample before = sample_at(tenant->text);
    history.update();
    tenant.emplace(1);
    const Sample unseen = sample_at(tenant->text);
    const Sample program = sample_at(tenant->code);
    tenant.emplace(0);
    const Sample after = sample_at(tenant->text);
    history.update();
    EXPECT_EQ(miss_of(history, before), KSYMRES_MISS_NONE);
    EXPECT_EQ(miss_of(history, unseen), KSYMRES_MISS_UNSEEN);
    EXPECT_EQ(miss_of(history, program), KSYMRES_MISS_NONE);
    EXPECT_EQ(miss_of(history, after), KSYMRES_MISS_NONE);
    EXPECT_EQ(miss_of(history, {1, after.address}), KSYMRES_MISS_OUTSIDE);
    EXPECT_EQ(miss_of(history, {UINT64_MAX, after.address}), KSYMRES_MISS_OUTSIDE);
}

TEST_F(Histories, ForgetTheOldestPastTheLimit) {
    const History history(resolver, {.memory_limit = 1});
    std::optional<Tenant> tenant(0);
    const Sample old = sample_at(tenant->text);
    EXPECT_EQ(miss_of(history, old), KSYMRES_MISS_NONE);
    tenant.emplace(1);
    EXPECT_EQ(miss_of(history, sample_at(tenant->text)), KSYMRES_MISS_NONE);
    EXPECT_EQ(miss_of(history, old), KSYMRES_MISS_OUTSIDE);
    EXPECT_GT(history.period().first, old.time);
}

TEST_F(Histories, WorkWithNoRightToEvents) {
    test::run_in_child([] {
        const Resolver own(KSYMRES_BACKEND_MODULE);
        std::optional<Tenant> tenant(0);
        // Capabilities belong to a thread, so the main one can still load code.
        std::optional<History> history;
        std::jthread([&] {
            ASSERT_TRUE(test::drop_capabilities(1ULL << CAP_SYS_ADMIN | 1ULL << CAP_BPF |
                                                1ULL << CAP_PERFMON));
            history.emplace(own);
        }).join();
        const Sample first = sample_at(tenant->text);
        EXPECT_EQ(miss_of(*history, first), KSYMRES_MISS_NONE);
        tenant.emplace(1);
        EXPECT_NE(miss_of(*history, sample_at(tenant->text)), KSYMRES_MISS_NONE);
        EXPECT_EQ(miss_of(*history, sample_at(tenant->text)), KSYMRES_MISS_NONE);
        EXPECT_EQ(miss_of(*history, first), KSYMRES_MISS_NONE);
    });
}

TEST_F(Histories, HideBpfCodeWhenKallsymsDoes) {
    const History history(resolver);
    std::ofstream("/proc/sys/net/core/bpf_jit_harden") << "1";
    const BpfProgram program("secret");
    EXPECT_EQ(history.resolve(monotonic_time(), program.start + 1).name, nullptr);
    std::ofstream("/proc/sys/net/core/bpf_jit_harden") << "0";
}

TEST_F(Histories, KeepATrampolineWithItsRealSize) {
    if (!test::can_copy_tables())
        GTEST_SKIP() << "only the kernel's own list has a trampoline's size";
    const History history(resolver);
    ksr::Fd link = test::attach_trampoline();
    if (!link)
        GTEST_SKIP() << "no trampoline can be attached here";
    uint64_t start = 0;
    resolver.lookup("bpf:bpf_trampoline_*", [&](auto &entry) { start = entry.address; });
    const Sample inside = sample_at(start + 3);
    const Sample beyond = sample_at(start + 4095);
    history.update();
    link = ksr::Fd();
    while (sample_at(inside.address).truth == inside.truth)
        usleep(10'000);
    EXPECT_NE(miss_of(history, sample_at(inside.address)), KSYMRES_MISS_NONE);
    EXPECT_EQ(miss_of(history, inside), KSYMRES_MISS_NONE);
    miss_of(history, beyond);
}

} // namespace
