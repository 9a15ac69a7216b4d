// SPDX-License-Identifier: MIT
//
// Hosts that hide facts or lie about them. An answer is what %pS prints, or else is unknown.
#include "guest/guest.hpp"

#include <algorithm>
#include <ksymres/history.hpp>
#include <linux/filter.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/syscall.h>

namespace test {
namespace {

using ksymrespp::Resolver;

// Returns how many have a name. It may come without its size.
size_t expect_kernels_or_unknown(const Resolver &resolver, const std::vector<uint64_t> &addresses) {
    const std::vector<std::string> kernels = kernel_text(addresses, 's');
    std::vector<ksymres_symbol> symbols;
    resolver.resolve(addresses, symbols);
    size_t named = 0;
    for (size_t i = 0; i < symbols.size() && !testing::Test::HasFailure(); ++i) {
        if (symbols[i].name) {
            ++named;
            EXPECT_EQ(ksymrespp::to_string(symbols[i], KSYMRES_FORMAT_NAME_ONLY), kernels[i]);
        }
    }
    return named;
}

void mount_privately(const std::string &source, const char *target, const char *type, int flags) {
    ASSERT_EQ(unshare(CLONE_NEWNS), 0);
    ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    ASSERT_EQ(mount(source.c_str(), target, type, flags, nullptr), 0);
}

class Proven : public testing::Test {
protected:
    Scratch scratch;
    const LoadedModule fixture = LoadedModule::fixture();
};

TEST_F(Proven, BpfCodeOfUnknownLengthDoesNotNameWhatFollowsIt) {
    const ksr::Fd link = attach_trampoline();
    const BpfProgram before("before");
    // A classic filter is compiled like a program, and has no symbol.
    const ksr::Fd filtered(socket(AF_UNIX, SOCK_DGRAM, 0));
    sock_filter accept = BPF_STMT(BPF_RET | BPF_K, 0xffff);
    const sock_fprog filter{1, &accept};
    ASSERT_EQ(setsockopt(filtered.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter), 0);
    const BpfProgram after("after");

    std::vector<uint64_t> addresses;
    for (const KallsymsLine &line : read_kallsyms())
        if (line.name.ends_with("_before") || line.name.starts_with("bpf_trampoline_"))
            for (uint64_t offset = 0; line.module == "bpf" && offset < 4096; offset += 8)
                addresses.push_back(line.address + offset);
    EXPECT_GT(expect_kernels_or_unknown(Resolver(KSYMRES_BACKEND_KALLSYMS), addresses), 0);
    run_in_child([&] {
        drop_capabilities(~(1ULL << CAP_SYSLOG));
        EXPECT_EQ(expect_kernels_or_unknown(Resolver(KSYMRES_BACKEND_KALLSYMS), addresses), 0);
    });
}

// The second fixture module, with another name for its function.
class Rebuilt {
public:
    explicit Rebuilt(const std::string &function) {
        std::string image = ksr::read_file(fixture_file(FIXTURE_OTHER_MODULE), 1 << 30);
        for (size_t at = 0; (at = image.find("other_function", at)) != std::string::npos;)
            image.replace(at, function.size(), function);
        EXPECT_EQ(syscall(SYS_init_module, image.data(), image.size(), ""), 0) << errno;
        Resolver(KSYMRES_BACKEND_MODULE)
            .lookup((FIXTURE_OTHER_MODULE ":" + function).c_str(),
                    [&](const ksymres_entry &entry) { address = entry.address; });
    }
    Rebuilt(const Rebuilt &) = delete;
    Rebuilt &operator=(const Rebuilt &) = delete;
    ~Rebuilt() { syscall(SYS_delete_module, FIXTURE_OTHER_MODULE, 0); }

    uint64_t address = 0;
};

TEST_F(Proven, WithoutSysAModuleIsToldFromItsRebuiltSelf) {
    run_in_child([] {
        mount_privately("none", "/sys", "tmpfs", 0);
        const Resolver resolver(KSYMRES_BACKEND_KALLSYMS);
        // The kernel frees module memory lazily, so it takes a few tries to get the same address.
        for (int round = 0; round < 3; ++round) {
            std::optional<Rebuilt> module("older_function");
            const uint64_t address = module->address;
            ASSERT_STREQ(resolver.resolve(address).name, "older_function");
            for (int attempt = 0; attempt < 20; ++attempt) {
                module.reset();
                usleep(20'000);
                if (module.emplace("newer_function").address == address) {
                    EXPECT_STREQ(resolver.resolve(address).name, "newer_function");
                    return;
                }
            }
        }
        ADD_FAILURE() << "the module never got its old address";
    });
}

TEST_F(Proven, WithoutSysAHistoryHasModules) {
    run_in_child([] {
        mount_privately("none", "/sys", "tmpfs", 0);
        for (const ksymres_backend backend : {KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_KALLSYMS}) {
            const Resolver resolver(backend);
            const ksymrespp::History history(resolver);
            std::optional<Rebuilt> module("older_function");
            history.update();
            history.update();
            const uint64_t time = history.period().last;
            const uint64_t address = module->address;
            module.emplace("newer_function");
            history.update();
            history.update();
            EXPECT_STREQ(history.resolve(time, address).name, "older_function");
            EXPECT_STREQ(history.resolve(history.period().last, module->address).name,
                         "newer_function");
        }
    });
}

TEST_F(Proven, ATableThatContradictsTheKernelNamesNoAddress) {
    std::string forged = ksr::read_file("/proc/kallsyms", 1 << 30);
    for (size_t at = 0; (at = forged.find(" t ", at)) != std::string::npos; at += 3)
        forged[at + 3] = 'X';
    const std::string path = scratch.write("kallsyms", forged);
    std::vector<uint64_t> addresses;
    for (uint64_t offset = 0; offset < 1 << 16; offset += 256)
        addresses.push_back(known_addresses().core_function - offset);
    run_in_child([&] {
        mount_privately(path, "/proc/kallsyms", nullptr, MS_BIND);
        drop_capabilities(1ULL << CAP_SYS_ADMIN | 1ULL << CAP_BPF);
        const Resolver resolver(KSYMRES_BACKEND_MODULE);
        resolver.lookup("vmlinux:msleep", [](const ksymres_entry &) {});
        EXPECT_EQ(expect_kernels_or_unknown(resolver, addresses), addresses.size());
        EXPECT_THROW(resolver.save_snapshot(scratch.path("snapshot").c_str()), ksymrespp::Error);
    });
}

TEST_F(Proven, AMissingCapPerfmonIsNamed) {
    if (!can_copy_tables())
        GTEST_SKIP() << "this kernel has no eBPF backend";
#ifdef __riscv
    GTEST_SKIP() << "with no mitigations of speculation, the verifier needs no CAP_PERFMON";
#endif
    run_in_child([] {
        drop_capabilities(1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON);
        ksymres *resolver = nullptr;
        const ksymres_options options{.size = sizeof options, .backend = KSYMRES_BACKEND_BPF};
        EXPECT_EQ(ksymres_open(&options, &resolver), -EPERM);
        EXPECT_TRUE(std::string(ksymres_last_error()).find("CAP_PERFMON") != std::string::npos)
            << ksymres_last_error();
    });
}

// As `setarch --uname-2.6` does.
TEST_F(Proven, AFalseReleaseChangesNoAnswer) {
    const BpfProgram program("release");
    std::vector<uint64_t> addresses{program.start + 1};
    Resolver(KSYMRES_BACKEND_MODULE).lookup(FIXTURE_MODULE ":*", [&](const ksymres_entry &entry) {
        addresses.insert(addresses.end(), {entry.address, entry.address | 0xfff});
    });
    const auto answers = [&](ksymres_backend backend) {
        const Resolver resolver(backend);
        std::vector<ksymres_symbol> symbols;
        resolver.resolve(addresses, symbols);
        std::string texts;
        for (const ksymres_symbol &symbol : symbols)
            texts += ksymrespp::to_string(symbol) + '\n';
        return texts;
    };
    for (const ksymres_backend backend : {KSYMRES_BACKEND_BPF, KSYMRES_BACKEND_KALLSYMS}) {
        if (backend == KSYMRES_BACKEND_BPF && !can_copy_tables())
            continue;
        const std::string honest = answers(backend);
        run_in_child([&] {
            ASSERT_NE(personality(UNAME26), -1);
            EXPECT_EQ(answers(backend), honest);
        });
    }
}

} // namespace
} // namespace test
