// SPDX-License-Identifier: MIT
//
// Eight threads resolve while modules and BPF programs come and go at the same addresses.
// KSYMRES_STRESS_CYCLES says how many times.
//
// Time is counted in steps. Step 2n+1 loads the module and the program of cycle n, and step 2n+2
// unloads them. Both carry the cycle's tag in their names, so that a stale answer shows its age.
#include "guest/guest.hpp"
#include "host/bpf_changes.hpp"
#include "host/host.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <mutex>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace {

using ksymrespp::Resolver;
using ksymrespp::Symbol;

// Tags repeat, because a resolver keeps every name that it has handed out.
constexpr unsigned tag_count = 8;
constexpr size_t probes_per_cycle = 3;
constexpr size_t cycles_probed = 4;

// As long as the "other" that it replaces in the fixture's names.
std::string tag_of(unsigned cycle) {
    return "tag0" + std::to_string(cycle % tag_count);
}

std::string module_of(unsigned cycle) {
    return FIXTURE_MODULE "_" + tag_of(cycle);
}

std::string truth_of(uint64_t address) {
    return test::kernel_text({address}, 'S').front();
}

uint64_t init_text_of(unsigned cycle) {
    std::string text;
    std::ifstream("/sys/module/" + module_of(cycle) + "/sections/.init.text") >> text;
    return std::stoull(text, nullptr, 16);
}

struct Probe {
    uint64_t address;
    bool permanent;  // in the core, or in a module that stays
    bool is_current; // in code that is loaded at this step
    std::string truth;
};

// What the kernel says after a step, until the next begins.
struct Scene {
    unsigned step = 0;
    std::vector<Probe> probes;
};

// Whether the answer names something that existed at some time from one step to another.
bool existed_between(const Symbol &symbol, unsigned first_step, unsigned last_step) {
    for (unsigned cycle = first_step / 2; 2 * cycle + 1 <= last_step; ++cycle) {
        const std::string_view name = symbol.name;
        if (symbol.status == KSYMRES_STATUS_BPF && name.ends_with(tag_of(cycle)))
            return true;
        if (symbol.status == KSYMRES_STATUS_MODULE && symbol.module == module_of(cycle) &&
            (!name.starts_with("tag0") || name.starts_with(tag_of(cycle))))
            return true;
    }
    return false;
}

// /proc/kallsyms cannot tell every size.
std::string without_size(const std::string &text) {
    const size_t slash = text.find('/');
    const size_t space = text.find(' ');
    return text.substr(0, std::min(slash, space)) + (space == text.npos ? "" : text.substr(space));
}

class Stress : public testing::Test {
protected:
    static constexpr size_t thread_count = 8;

    void SetUp() override {
        const auto open = [](ksymres_backend backend) {
            return std::make_shared<Resolver>(backend);
        };
        const auto shared = open(KSYMRES_BACKEND_MODULE);
        const auto second =
            open(test::kernel_is_before(5, 16) ? KSYMRES_BACKEND_NETLINK : KSYMRES_BACKEND_BPF);
        resolvers_ = {shared, shared, shared, second, second};
        resolvers_[5] = open(KSYMRES_BACKEND_MODULE);
        resolvers_[6] = open(KSYMRES_BACKEND_NETLINK);
        resolvers_[7] = open(KSYMRES_BACKEND_KALLSYMS);
        // Busy resolvers take the paths with no lock, and have opened all that they will.
        const test::BpfProgram program("warm_up");
        for (const std::shared_ptr<Resolver> &resolver : resolvers_)
            for (unsigned call = 0; call < ksr::polls_before_attaching + 8; ++call)
                for (const uint64_t address : {uint64_t{known_.twins[0]}, program.start + 1})
                    resolver->resolve(address);
        publish(false);
    }

    void run(unsigned cycles) {
        std::vector<std::jthread> threads;
        for (size_t i = 0; i < thread_count; ++i)
            threads.emplace_back([this, i](const std::stop_token &stop) { keep_asking(i, stop); });
        // Waiting for every thread each time would leave the slow ones no races to meet.
        for (unsigned left = cycles; left > 0 && !HasFailure(); --left)
            cycle(left % 50 == 1 ? thread_count : 2);
    }

private:
    void cycle(size_t witnesses) {
        const unsigned number = begun_++ / 2;
        const std::string image = test::other_module_as(tag_of(number));
        ASSERT_EQ(syscall(SYS_init_module, image.data(), image.size(), ""), 0) << errno;
        test::BpfProgram program(tag_of(number).c_str());
        const uint64_t code = program.start + 1;
        recent_.insert(recent_.begin(),
                       {test::module_base(module_of(number)) + 0x10, code, init_text_of(number)});
        recent_.resize(std::min(recent_.size(), probes_per_cycle * cycles_probed));
        EXPECT_TRUE(truth_of(recent_[0]).starts_with(tag_of(number) + "_function+"));
        EXPECT_NE(truth_of(code).find(tag_of(number)), std::string::npos);
        publish(true);
        wait_for(witnesses);

        ++begun_;
        program.fd = ksr::Fd();
        ASSERT_EQ(syscall(SYS_delete_module, module_of(number).c_str(), 0), 0) << errno;
        // A resolver that is listing programs holds each for a moment.
        while (truth_of(code).find(tag_of(number) + '+') != std::string::npos)
            usleep(1000);
        publish(false);
        wait_for(witnesses);
    }

    void publish(bool loaded) {
        Scene scene{.step = begun_};
        for (const uint64_t address : {known_.core_function, known_.twins[0]})
            scene.probes.push_back({address, true, true, truth_of(address)});
        for (size_t i = 0; i < recent_.size(); ++i)
            scene.probes.push_back({recent_[i], false, loaded && i < 2, truth_of(recent_[i])});

        const std::lock_guard guard(mutex_);
        scene_ = std::move(scene);
    }

    // Waits until so many threads have checked this step's scene.
    void wait_for(size_t witnesses) {
        std::unique_lock lock(mutex_);
        waiting_ = true;
        checked_.wait(lock, [&] {
            return std::ranges::count(last_checked_, scene_.step) >= std::ptrdiff_t(witnesses);
        });
        waiting_ = false;
        resumed_.notify_all();
    }

    void keep_asking(size_t thread, const std::stop_token &stop) {
        // Two processors are shared with the thread that loads.
        setpriority(PRIO_PROCESS, gettid(), 5);
        for (unsigned round = 0; !stop.stop_requested(); ++round) {
            std::unique_lock lock(mutex_);
            const Scene scene = scene_;
            lock.unlock();
            if (!HasFailure()) {
                EXPECT_NO_THROW(ask(*resolvers_[thread], scene, round));
            }
            lock.lock();
            if (std::exchange(last_checked_[thread], scene.step) != scene.step)
                checked_.notify_one();
            // Nothing changes during a wait, so leave the processors to those who are awaited.
            resumed_.wait(lock, [&] { return !waiting_ || scene_.step != scene.step; });
        }
    }

    void ask(const Resolver &resolver, const Scene &scene, unsigned round) const {
        std::vector<uint64_t> addresses;
        std::vector<Symbol> symbols;
        for (const Probe &probe : scene.probes)
            addresses.push_back(probe.address);
        resolver.resolve(addresses, symbols, round % 4 == 0 ? KSYMRES_RESOLVE_LOCATE : 0);
        const unsigned begun = begun_;
        for (size_t i = 0; i < symbols.size(); ++i)
            judge(resolver.backend(), symbols[i], scene.probes[i], scene.step, begun);

        if (round % 8 == 0 && resolver.backend() == KSYMRES_BACKEND_MODULE)
            resolver.lookup(FIXTURE_MODULE "_tag*:tag*_function", [](const ksymres_entry &entry) {
                EXPECT_TRUE(std::string_view(entry.module).ends_with(std::string(entry.name, 5)));
            });
    }

    static void judge(ksymres_backend backend, const Symbol &symbol, const Probe &probe,
                      unsigned step, unsigned begun) {
        const std::string text = ksymrespp::to_string(symbol);
        // The eBPF backend loads and drops programs of its own, at no step in particular.
        if ((text + probe.truth).find("_ksymres+") != std::string::npos)
            return;
        const bool undisturbed = probe.permanent || begun == step;
        bool right = false;
        if (undisturbed && backend != KSYMRES_BACKEND_KALLSYMS)
            right = text == probe.truth;
        else if (undisturbed && probe.is_current)
            right = without_size(text) == without_size(probe.truth);
        else
            right = symbol.status == KSYMRES_STATUS_UNKNOWN || existed_between(symbol, step, begun);
        EXPECT_TRUE(right) << ksymres_backend_name(backend) << " said " << text << " in steps "
                           << step << " to " << begun << "; the kernel first said " << probe.truth;
    }

    const test::LoadedModule fixture_ = test::LoadedModule::fixture();
    const fixture_addresses known_ = test::known_addresses();
    std::array<std::shared_ptr<Resolver>, thread_count> resolvers_;
    std::vector<uint64_t> recent_;
    std::atomic<unsigned> begun_ = 0;

    std::mutex mutex_;
    std::condition_variable checked_;
    std::condition_variable resumed_;
    bool waiting_ = false;
    Scene scene_;
    std::array<unsigned, thread_count> last_checked_{};
};

struct Usage {
    long heap_bytes;
    long kernel_kb;
    long descriptors;
};

Usage measure() {
    Usage usage{};
    const struct mallinfo2 heap = mallinfo2();
    usage.heap_bytes = heap.uordblks + heap.hblkhd;
    std::ifstream meminfo("/proc/meminfo");
    for (std::string line; std::getline(meminfo, line);)
        if (line.starts_with("SUnreclaim:") || line.starts_with("VmallocUsed:"))
            usage.kernel_kb += std::stol(line.substr(line.find(':') + 1));
    usage.descriptors = std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
    return usage;
}

TEST_F(Stress, NoWrongNameAndNoGrowth) {
    const char *cycles = getenv("KSYMRES_STRESS_CYCLES");
    run(tag_count);
    const Usage warm = measure();
    run(cycles ? std::stoul(cycles) : 24);
    const Usage after = measure();

    RecordProperty("heap_growth_bytes", after.heap_bytes - warm.heap_bytes);
    RecordProperty("kernel_growth_kb", after.kernel_kb - warm.kernel_kb);
    EXPECT_LT(after.heap_bytes - warm.heap_bytes, 128 << 10);
    EXPECT_EQ(after.descriptors, warm.descriptors);
    // The debug kernel holds freed memory back for KASAN, and has kmemleak to judge it instead.
    if (!std::filesystem::exists("/sys/kernel/debug/kmemleak")) {
        EXPECT_LT(after.kernel_kb - warm.kernel_kb, 4 << 10);
    }
}

} // namespace
