// SPDX-License-Identifier: MIT
//
// The access table: each backend, for each kind of caller, under each setting of the kernel.
#include "guest/guest.hpp"
#include "host/host.hpp"

#include <fstream>
#include <grp.h>
#include <gtest/gtest.h>
#include <ksymres/ksymres.h>
#include <linux/capability.h>
#include <sched.h>
#include <string>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr const char *device = "/dev/ksymres";
constexpr uint64_t syslog_only = 1ULL << CAP_SYSLOG;
constexpr uint64_t tracing = 1ULL << CAP_BPF | 1ULL << CAP_PERFMON;

bool write_text(const std::string &path, const std::string &text) {
    return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

class ScopedSysctl {
public:
    ScopedSysctl(const std::string &name, int value) : path_("/proc/sys/kernel/" + name) {
        if (std::ifstream(path_) >> saved_) {
            EXPECT_TRUE(write_text(path_, std::to_string(value)));
        }
    }
    ~ScopedSysctl() {
        if (exists())
            write_text(path_, saved_);
    }
    bool exists() const { return !saved_.empty(); }

private:
    std::string path_;
    std::string saved_;
};

bool keep_capabilities(uint64_t kept) {
    return test::drop_capabilities(~kept);
}

bool become_user(uint64_t capabilities) {
    constexpr uid_t nobody = 65534;
    return prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(0, nullptr) == 0 && setgid(nobody) == 0 &&
           setuid(nobody) == 0 && keep_capabilities(capabilities);
}

struct Caller {
    const char *name;
    bool (*become)();
    bool has_syslog; // in the initial user namespace
};

constexpr Caller callers[] = {
    {"root", [] { return true; }, true},
    {"root_without_syslog", [] { return keep_capabilities(~syslog_only); }, false},
    {"root_in_user_namespace",
     [] { return unshare(CLONE_NEWUSER) == 0 && write_text("/proc/self/uid_map", "0 0 1"); },
     false},
    {"user", [] { return become_user(0); }, false},
    {"user_who_may_trace", [] { return become_user(tracing); }, false},
    {"user_with_syslog", [] { return become_user(tracing | syslog_only); }, true},
};

void PrintTo(const Caller &caller, std::ostream *out) {
    *out << caller.name;
}

// What /proc/kallsyms shows this process: zero if it hides addresses.
uint64_t shown_text_start() {
    std::ifstream kallsyms("/proc/kallsyms");
    for (std::string line; std::getline(kallsyms, line);)
        if (line.ends_with(" _stext"))
            return std::stoull(line, nullptr, 16);
    return 0;
}

// Zero if the backend names the address and finds it by name; otherwise an errno value.
int try_backend(ksymres_backend backend, uint64_t text_start) {
    const ksymres_options options{.size = sizeof options, .backend = backend};
    ksymres *resolver = nullptr;
    if (const int result = ksymres_open(&options, &resolver); result != 0)
        return -result;

    ksymres_symbol symbol{};
    uint64_t found = 0;
    const auto keep = [](const ksymres_entry *entry, void *address) {
        *static_cast<uint64_t *>(address) = entry->address;
        return 0;
    };
    const bool right = ksymres_resolve(resolver, &text_start, 1, 0, &symbol, sizeof symbol) == 0 &&
                       symbol.status == KSYMRES_STATUS_CORE &&
                       ksymres_lookup(resolver, "vmlinux:_stext", keep, &found) == 0 &&
                       found == text_start;
    ksymres_close(resolver);
    return right ? 0 : EBADMSG;
}

// Runs a function as the caller, in a child, and returns its result: a number below 255.
template <class Function>
int run_as(const Caller &caller, Function function) {
    const pid_t child = fork();
    if (child == 0)
        _exit(caller.become() ? function() : 255);
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

class AccessTable : public testing::TestWithParam<std::tuple<ksymres_backend, Caller>> {
protected:
    void SetUp() override {
        text_start_ = shown_text_start();
        ASSERT_NE(text_start_, 0U);
        // This leaves an index in the cache, which must not open a way round the rule.
        ASSERT_EQ(try_backend(KSYMRES_BACKEND_MODULE, text_start_), 0) << ksymres_last_error();
        ASSERT_EQ(chmod(device, 0666), 0);
    }

    void TearDown() override { chmod(device, 0600); }

    void check(int kptr_restrict, int perf_event_paranoid) const {
        SCOPED_TRACE("kptr_restrict=" + std::to_string(kptr_restrict) +
                     " perf_event_paranoid=" + std::to_string(perf_event_paranoid));
        const ksymres_backend backend = std::get<0>(GetParam());
        const Caller caller = std::get<1>(GetParam());
        const ScopedSysctl restriction("kptr_restrict", kptr_restrict);
        const ScopedSysctl paranoia("perf_event_paranoid", perf_event_paranoid);

        const bool privileged = caller.has_syslog && kptr_restrict < 2;
        const bool public_to_all =
            kptr_restrict == 0 && paranoia.exists() && perf_event_paranoid <= 1;
        const bool shown = privileged || public_to_all;
        ASSERT_EQ(run_as(caller, [] { return shown_text_start() != 0; }), shown);

        const bool reads_kallsyms =
            backend == KSYMRES_BACKEND_KALLSYMS || backend == KSYMRES_BACKEND_AUTO;
        const int result = run_as(caller, [&] { return try_backend(backend, text_start_); });
        // An old kernel may refuse the program before the caller is refused.
        if (backend == KSYMRES_BACKEND_BPF && test::kernel_is_before(6, 1)) {
            EXPECT_TRUE(result == EPERM || result == EOPNOTSUPP) << result;
        } else {
            EXPECT_EQ(result, (reads_kallsyms ? shown : privileged) ? 0 : EPERM);
        }
    }

private:
    uint64_t text_start_ = 0;
};

TEST_P(AccessTable, AnswersNobodyWhomKallsymsDenies) {
    check(0, 1);
    check(0, 2);
    check(1, 1);
    check(2, 1);
}

INSTANTIATE_TEST_SUITE_P(
    Guest, AccessTable,
    testing::Combine(testing::Values(KSYMRES_BACKEND_AUTO, KSYMRES_BACKEND_MODULE,
                                     KSYMRES_BACKEND_NETLINK, KSYMRES_BACKEND_BPF,
                                     KSYMRES_BACKEND_KALLSYMS),
                     testing::ValuesIn(callers)),
    [](const auto &row) {
        return ksymres_backend_name(std::get<0>(row.param)) + std::string("_for_") +
               std::get<1>(row.param).name;
    });

} // namespace
