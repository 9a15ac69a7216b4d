// SPDX-License-Identifier: MIT
//
// Counts a profiler's samples by function. One batch call replaces the table parsed from
// /proc/kallsyms, and a stray pointer counts as unknown, not as its nearest symbol.
//
//   c++ -std=c++20 top_functions.cpp $(pkg-config --cflags --libs libksymres) -o top_functions
//   sudo ./top_functions < sampled-addresses.txt
#include <functional>
#include <iostream>
#include <ksymres/ksymres.hpp>
#include <map>

int main() try {
    std::vector<uint64_t> samples;
    for (uint64_t address = 0; std::cin >> std::hex >> address;)
        samples.push_back(address);

    const ksymrespp::Resolver resolver;
    std::vector<ksymrespp::Symbol> symbols;
    resolver.resolve(samples, symbols);

    std::map<std::string, size_t> counts;
    for (const ksymrespp::Symbol &symbol : symbols)
        ++counts[symbol.status == KSYMRES_STATUS_UNKNOWN
                     ? "[unknown]"
                     : ksymrespp::to_string(symbol, KSYMRES_FORMAT_NAME_ONLY)];

    std::multimap<size_t, std::string, std::greater<>> ranking;
    for (const auto &[name, count] : counts)
        ranking.emplace(count, name);
    for (const auto &[count, name] : ranking)
        std::cout << count << ' ' << name << '\n';
} catch (const std::exception &error) {
    std::cerr << "top_functions: " << error.what() << '\n';
    return 1;
}
