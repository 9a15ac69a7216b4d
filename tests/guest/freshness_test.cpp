// SPDX-License-Identifier: MIT
//
// A resolver that stays open while the kernel changes under it.
#include "guest/guest.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>

namespace test {
namespace {

using ksymrespp::Resolver;

std::string name_at(const Resolver &resolver, uint64_t address) {
    return ksymrespp::to_string(resolver.resolve(address), KSYMRES_FORMAT_NAME_ONLY);
}

uint64_t address_of(const char *pattern) {
    uint64_t address = 0;
    Resolver(KSYMRES_BACKEND_MODULE).lookup(pattern, [&](const ksymres_entry &entry) {
        address = entry.address;
    });
    return address;
}

// The fixture, in the midst of loading.
class HeldFixture {
public:
    HeldFixture() {
        while (access(FIXTURE_DEVICE, F_OK) != 0 &&
               loading_.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout) {
        }
    }
    HeldFixture(const HeldFixture &) = delete;
    HeldFixture &operator=(const HeldFixture &) = delete;
    ~HeldFixture() { finish(); }

    void finish() {
        release("hold_init");
        release("hold_live");
        loading_.wait();
    }

    static void release(const std::string &hold) {
        std::ofstream("/sys/module/" FIXTURE_MODULE "/parameters/" + hold) << "0";
    }

private:
    std::future<std::unique_ptr<LoadedModule>> loading_ = std::async(std::launch::async, [] {
        return std::make_unique<LoadedModule>(fixture_file(FIXTURE_MODULE), FIXTURE_MODULE,
                                              "hold_init=1 hold_live=1");
    });
};

using Freshness = EachBackend;

TEST_P(Freshness, ForgetsAnUnloadedModuleButKeepsItsStrings) {
    const Resolver resolver(GetParam());
    LoadedModule fixture = LoadedModule::fixture();
    const uint64_t function = known_addresses().twins[0];
    // Enough different addresses to make the resolver copy the module's table.
    for (uint64_t page = function & ~4095ULL, offset = 0; offset < 4096; offset += 8)
        resolver.resolve(page + offset);
    const ksymres_symbol before = resolver.resolve(function);

    fixture.unload();
    EXPECT_EQ(resolver.resolve(function).status, KSYMRES_STATUS_UNKNOWN);
    EXPECT_STREQ(before.name, "fixture_twin");
    EXPECT_STREQ(before.module, FIXTURE_MODULE);
}

TEST_P(Freshness, NamesTheModuleThatTookAnothersAddresses) {
    const Resolver resolver(GetParam());
    // A renamed copy, because a module of another size may never fit the same gap.
    const std::array<std::string, 2> names{FIXTURE_OTHER_MODULE, FIXTURE_MODULE "_again"};
    std::string image = ksr::read_file(getenv("KSYMRES_FIXTURE_OTHER_KO"), 1 << 24);
    for (size_t at = 0; (at = image.find(names[0], at)) != image.npos;)
        image.replace(at, names[0].size(), names[1]);
    const std::string renamed = scratch.write("renamed.ko", image);

    std::map<uint64_t, bool> page_was_copys;
    bool reused = false;
    // The kernel frees module memory lazily, so it takes a few tries.
    for (int round = 0; round < 40 && !reused; ++round) {
        const bool is_copy = round % 3 == 0;
        const std::string &name = names[is_copy];
        const LoadedModule module(is_copy ? renamed : fixture_file(FIXTURE_OTHER_MODULE),
                                  name.c_str());
        const uint64_t address = address_of((name + ":other_function").c_str());
        ASSERT_EQ(name_at(resolver, address), "other_function [" + name + "]");
        for (uint64_t offset = 0; offset < 4096; offset += 32) {
            const char *owner = resolver.resolve((address & ~4095ULL) + offset).module;
            ASSERT_TRUE(!owner || owner == name);
        }
        reused = page_was_copys.try_emplace(address / 4096, is_copy).first->second != is_copy;
    }
    EXPECT_TRUE(reused) << "no module ever took another's page";
}

TEST_P(Freshness, ForgetsInitTextOnceItIsFreed) {
    const Resolver resolver(GetParam());
    HeldFixture fixture;
    const uint64_t init_text = known_addresses().init_text;
#ifdef __powerpc64__
    if (Resolver(KSYMRES_BACKEND_MODULE).resolve(init_text, KSYMRES_RESOLVE_LOCATE).region ==
        KSYMRES_REGION_TEXT)
        GTEST_SKIP() << "this kernel frees no init sections";
#endif
    EXPECT_EQ(name_at(resolver, init_text), "fixture_init_text [" FIXTURE_MODULE "]");
    if (GetParam() != KSYMRES_BACKEND_KALLSYMS && can_copy_tables()) {
        EXPECT_EQ(ksymrespp::to_string(resolver.resolve(init_text)),
                  kernel_text({init_text}, 'S')[0]);
    }

    fixture.finish();
    EXPECT_EQ(name_at(resolver, init_text), kernel_text({init_text}, 's')[0]);
    EXPECT_EQ(resolver.resolve(init_text).status, KSYMRES_STATUS_UNKNOWN);
}

TEST_P(Freshness, FollowsABpfProgramThatIsReplaced) {
    if (!has_bpf_jit())
        GTEST_SKIP() << "this kernel does not compile BPF programs";
    const Resolver resolver(GetParam());
    const LoadedModule fixture = LoadedModule::fixture();
    BpfProgram first("first");
    EXPECT_TRUE(name_at(resolver, first.start).ends_with("_first"));
    EXPECT_EQ(resolver.resolve(first.start).status, KSYMRES_STATUS_BPF);

    // The kernel itself keeps the name until the code is freed.
    first.fd = ksr::Fd();
    while (kernel_text({first.start}, 's')[0].ends_with("_first"))
        usleep(1000);
    EXPECT_EQ(resolver.resolve(first.start).status, KSYMRES_STATUS_UNKNOWN);
    const BpfProgram second("second");
    EXPECT_TRUE(name_at(resolver, second.start).ends_with("_second"));
}

TEST_P(Freshness, ServesBothSidesOfAFork) {
    const LoadedModule fixture = LoadedModule::fixture();
    const fixture_addresses known = known_addresses();
    const Resolver resolver(GetParam());
    const pid_t child = fork();
    int right = 0;
    for (int i = 0; i < 50; ++i)
        right += name_at(resolver, child != 0 ? known.twins[0] : known.core_function + i % 2)
                     .starts_with(child != 0 ? "fixture_twin" : "msleep");
    if (child == 0)
        _exit(right);
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(right, 50);
    EXPECT_EQ(WEXITSTATUS(status), 50);
    size_t last_symbols = 0;
    resolver.lookup("_einittext", [&](const ksymres_entry &) { ++last_symbols; });
    EXPECT_EQ(last_symbols, 1);
}

TEST_P(Freshness, GoesOnAfterItsCallerDropsItsPrivilege) {
    const LoadedModule fixture = LoadedModule::fixture();
    const fixture_addresses known = known_addresses();
    run_in_child([&] {
        const Resolver resolver(GetParam());
        ASSERT_TRUE(drop_capabilities(~0ULL));
        // Netlink checks each request, and before Linux 5.19 so does bpf().
        if (GetParam() == KSYMRES_BACKEND_NETLINK ||
            (GetParam() == KSYMRES_BACKEND_BPF && kernel_is_before(5, 19)))
            EXPECT_THROW(resolver.resolve(known.twins[0]), ksymrespp::Error);
        else
            EXPECT_EQ(name_at(resolver, known.twins[0]), "fixture_twin [" FIXTURE_MODULE "]");
    });
}

TEST_P(Freshness, APromiseOfPrivilegeChangesNoAnswerEvenIfBroken) {
    const LoadedModule fixture = LoadedModule::fixture();
    const uint64_t twin = known_addresses().twins[0];
    const std::string name = "fixture_twin [" FIXTURE_MODULE "]";
    const ksymres_options options{.backend = GetParam(), .flags = KSYMRES_OPEN_STAY_PRIVILEGED};
    EXPECT_EQ(name_at(Resolver(options), twin), name);
    run_in_child([&] {
        const Resolver resolver(options);
        ASSERT_TRUE(drop_capabilities(~0ULL));
        try {
            EXPECT_EQ(name_at(resolver, twin), name);
        } catch (const ksymrespp::Error &error) {
            EXPECT_EQ(error.code(), EPERM) << error.what();
        }
    });
}

FOR_EACH_BACKEND(Freshness);

void break_descriptors(const std::string &target) {
    const ksr::Fd harmless = ksr::open_for_reading("/dev/null");
    for (const auto &link : std::filesystem::directory_iterator("/proc/self/fd"))
        if (std::filesystem::read_symlink(link) == target)
            dup2(harmless.get(), std::stoi(link.path().filename()));
}

TEST(Fallback, AutoCarriesOnWhenABackendFailsButANamedOneDoesNot) {
    const Scratch scratch;
    const LoadedModule fixture = LoadedModule::fixture();
    const uint64_t address = known_addresses().twins[0];
    const std::string expected = "fixture_twin [" FIXTURE_MODULE "]";
    const Resolver automatic;
    const Resolver named(KSYMRES_BACKEND_MODULE);
    EXPECT_EQ(name_at(automatic, address), expected);
    EXPECT_EQ(automatic.backend(), KSYMRES_BACKEND_MODULE);

    break_descriptors("/dev/ksymres");
    EXPECT_THROW(named.resolve(address), ksymrespp::Error);
    EXPECT_EQ(name_at(automatic, address), expected);
    EXPECT_EQ(automatic.backend(),
              kernel_is_before(5, 16) ? KSYMRES_BACKEND_KALLSYMS : KSYMRES_BACKEND_BPF);

    break_descriptors("anon_inode:bpf-prog");
    EXPECT_EQ(name_at(automatic, address), expected);
    // Where eBPF cannot copy a module's table, only an address in the core needs it.
    EXPECT_EQ(name_at(automatic, known_addresses().core_function), "msleep");
    EXPECT_EQ(automatic.backend(), KSYMRES_BACKEND_KALLSYMS);
}

TEST(Fallback, AutoDoesWithoutTheModule) {
    const Scratch scratch;
    const LoadedModule fixture = LoadedModule::fixture();
    const WithoutKsymres without;
    const Resolver resolver;
    EXPECT_EQ(resolver.backend(),
              kernel_is_before(5, 16) ? KSYMRES_BACKEND_KALLSYMS : KSYMRES_BACKEND_BPF);
    EXPECT_EQ(name_at(resolver, known_addresses().core_function), "msleep");
    EXPECT_THROW(Resolver{KSYMRES_BACKEND_MODULE}, ksymrespp::Error);
    EXPECT_THROW(Resolver{KSYMRES_BACKEND_NETLINK}, ksymrespp::Error);
}

TEST(Fallback, NetlinkCarriesOnOnceTheModuleIsBack) {
    const LoadedModule fixture = LoadedModule::fixture();
    const fixture_addresses known = known_addresses();
    const Resolver resolver(KSYMRES_BACKEND_NETLINK);
    EXPECT_EQ(name_at(resolver, known.twins[0]), "fixture_twin [" FIXTURE_MODULE "]");
    {
        const WithoutKsymres without;
        EXPECT_THROW(resolver.resolve(known.twins[0]), ksymrespp::Error);
    }
    EXPECT_EQ(name_at(resolver, known.twins[0]), "fixture_twin [" FIXTURE_MODULE "]");
}

std::vector<std::string> waiting_events(ksymrespp::Watch &watch) {
    std::vector<std::string> events;
    try {
        watch.read([&](const ksymres_event &event) {
            const char *sign = event.type == KSYMRES_EVENT_LOADED ? "+" : "-";
            events.push_back(event.type == KSYMRES_EVENT_LOST ? "lost"
                                                              : sign + std::string(event.module));
        });
    } catch (const ksymrespp::Error &error) {
        events.emplace_back(strerrorname_np(error.code()));
    }
    return events;
}

TEST(Watch, PollsReadableOnlyWhileEventsWait) {
    ksymrespp::Watch watch;
    pollfd readable{watch.fd(), POLLIN, 0};
    EXPECT_EQ(poll(&readable, 1, 0), 0);
    LoadedModule::other().unload();
    EXPECT_EQ(poll(&readable, 1, 0), 1);
    EXPECT_EQ(waiting_events(watch),
              (std::vector<std::string>{"+" FIXTURE_OTHER_MODULE, "-" FIXTURE_OTHER_MODULE}));
    EXPECT_EQ(poll(&readable, 1, 0), 0);
}

TEST(Watch, ReportsLostEventsAndThenCarriesOn) {
    ksymrespp::Watch watch;
    const int least = 1;
    ASSERT_EQ(setsockopt(watch.fd(), SOL_SOCKET, SO_RCVBUF, &least, sizeof least), 0);
    for (int i = 0; i < 6; ++i)
        LoadedModule::other().unload();
    EXPECT_EQ(waiting_events(watch), std::vector<std::string>{"lost"});
    const LoadedModule other = LoadedModule::other();
    EXPECT_EQ(waiting_events(watch), std::vector<std::string>{"+" FIXTURE_OTHER_MODULE});
}

TEST(Watch, EndsWhenKsymresItselfIsUnloaded) {
    ksymrespp::Watch prompt;
    ksymrespp::Watch flooded;
    const int least = 1;
    ASSERT_EQ(setsockopt(flooded.fd(), SOL_SOCKET, SO_RCVBUF, &least, sizeof least), 0);
    for (int i = 0; i < 6; ++i)
        LoadedModule::other().unload();
    waiting_events(prompt);
    ASSERT_EQ(system("rmmod ksymres && insmod \"$KSYMRES_KO\""), 0);

    EXPECT_EQ(waiting_events(prompt), (std::vector<std::string>{"-ksymres", "ENODEV"}));
    EXPECT_EQ(waiting_events(prompt), std::vector<std::string>{"ENODEV"});
    EXPECT_EQ(waiting_events(flooded), (std::vector<std::string>{"lost", "ENODEV"}));
}

} // namespace
} // namespace test
