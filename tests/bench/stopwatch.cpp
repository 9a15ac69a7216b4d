// SPDX-License-Identifier: MIT
//
// Times a namer from inside its process. FILE holds raw 64-bit addresses.
//   stopwatch cold WHO FILE COUNT ROUNDS     seconds from a new resolver; of one round, bytes too
//   stopwatch warm WHO FILE THREADS ROUNDS   seconds for each address, once all have been seen
//   stopwatch stacks WHO FILE THREADS ROUNDS  the same for each call of 16 addresses
//   stopwatch early WHO FILE STACKS ROUNDS   seconds for so many stacks after a first call with all
//   stopwatch first WHO FILE STACKS ROUNDS   seconds for so many stacks, from a new resolver
//   stopwatch load COUNT                     keeps BPF programs loaded until its input ends
#include "bench/namers.hpp"
#include "support/idle_program.hpp"

#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <sys/resource.h>
#include <thread>
#include <vector>

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t stack_depth = 16;

double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// smaps_rollup counts the pages; statm lags behind them.
long resident_bytes() {
    std::ifstream totals("/proc/self/smaps_rollup");
    long kilobytes = 0;
    for (std::string word; totals >> word && word != "Rss:";) {
    }
    totals >> kilobytes;
    return kilobytes * 1024;
}

std::vector<uint64_t> read_addresses(const std::string &path, size_t most) {
    std::ifstream file(path, std::ios::ate);
    std::vector<uint64_t> addresses(std::min<size_t>(most, file.tellg() / 8));
    file.seekg(0).read(reinterpret_cast<char *>(addresses.data()), addresses.size() * 8);
    return addresses;
}

void require_most_named(size_t named, size_t count) {
    if (count == 0 || named < count * 0.9)
        throw std::runtime_error("too few addresses got a name for the timing to mean anything");
}

void name_all(Namer &namer, const std::vector<uint64_t> &addresses) {
    require_most_named(namer.name(addresses), addresses.size());
}

void time_cold(const std::string &who, const std::vector<uint64_t> &addresses, int rounds) {
    // Only a first round shows the memory, and measuring it between rounds would disturb them.
    const bool once = rounds == 1;
    for (resident_bytes(); rounds-- > 0;) {
        const long before = once ? resident_bytes() : 0;
        const Clock::time_point start = Clock::now();
        const std::unique_ptr<Namer> namer = open_namer(who);
        name_all(*namer, addresses);
        const double seconds = seconds_since(start);
        std::printf("%g %ld\n", seconds, once ? resident_bytes() - before : 0);
    }
}

void name_stacks(Namer &namer, const std::vector<uint64_t> &addresses) {
    size_t named = 0;
    for (size_t first = 0; first + stack_depth <= addresses.size(); first += stack_depth)
        named += namer.name({&addresses[first], stack_depth});
    require_most_named(named, addresses.size());
}

void time_warm(const std::string &who, const std::vector<uint64_t> &addresses, size_t thread_count,
               int rounds, bool as_stacks) {
    const std::unique_ptr<Namer> namer = open_namer(who);
    const auto run = as_stacks ? name_stacks : name_all;
    run(*namer, addresses);
    // A busy resolver attaches, and trusts the kernel's signals from a second later.
    for (const Clock::time_point start = Clock::now(); as_stacks && seconds_since(start) < 1.5;)
        run(*namer, addresses);
    while (rounds-- > 0) {
        constexpr double long_enough = 0.05;
        std::vector<double> rates(thread_count);
        std::vector<std::jthread> threads;
        threads.reserve(thread_count);
        for (double &rate : rates) {
            threads.emplace_back([&] {
                const Clock::time_point start = Clock::now();
                size_t named = 0;
                for (; seconds_since(start) < long_enough; named += addresses.size())
                    run(*namer, addresses);
                rate = named / (as_stacks ? stack_depth : 1.0) / seconds_since(start);
            });
        }
        threads.clear();
        std::printf("%g 0\n", 1 / std::accumulate(rates.begin(), rates.end(), 0.0));
    }
}

void time_first_stacks(const std::string &who, const std::vector<uint64_t> &addresses,
                       size_t stack_count, int rounds, bool after_first_call) {
    while (rounds-- > 0) {
        Clock::time_point start = Clock::now();
        const std::unique_ptr<Namer> namer = open_namer(who);
        if (after_first_call) {
            name_all(*namer, addresses);
            start = Clock::now();
        }
        for (size_t done = 0; done < stack_count; done += addresses.size() / stack_depth)
            name_stacks(*namer, addresses);
        std::printf("%g 0\n", seconds_since(start));
    }
}

void keep_programs_loaded(size_t count) {
    const rlimit enough{count + 100, count + 100};
    setrlimit(RLIMIT_NOFILE, &enough);
    while (count-- > 0)
        test::load_idle_program("");
    std::puts("loaded");
    std::fflush(stdout);
    std::getchar();
}

} // namespace
} // namespace bench

int main(int argc, char **argv) try {
    using namespace bench;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.at(0) == "load")
        keep_programs_loaded(std::stoul(words.at(1)));
    else if (words.at(0) == "cold")
        time_cold(words.at(1), read_addresses(words.at(2), std::stoul(words.at(3))),
                  std::stoi(words.at(4)));
    else if (words.at(0) == "early" || words.at(0) == "first")
        time_first_stacks(words.at(1), read_addresses(words.at(2), SIZE_MAX),
                          std::stoul(words.at(3)), std::stoi(words.at(4)), words.at(0) == "early");
    else
        time_warm(words.at(1), read_addresses(words.at(2), SIZE_MAX), std::stoul(words.at(3)),
                  std::stoi(words.at(4)), words.at(0) == "stacks");
} catch (const std::exception &error) {
    std::fprintf(stderr, "stopwatch: %s\n", error.what());
    return 1;
}
