// SPDX-License-Identifier: MIT
//
// Usage: history_replay SNAPSHOT ADDRESS
// Names the address at each second of a followed snapshot, and fails if it is ever unknown.
#include <cstdio>
#include <cstdlib>
#include <ksymres/history.h>

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    const ksymres_options options{sizeof options, argv[1], 0, KSYMRES_BACKEND_SNAPSHOT};
    const uint64_t address = std::strtoull(argv[2], nullptr, 16);
    ksymres *resolver = nullptr;
    ksymres_history *history = nullptr;
    uint64_t time = 0;
    uint64_t last = 0;
    if (ksymres_open(&options, &resolver) < 0 ||
        ksymres_history_open(resolver, nullptr, &history) < 0 ||
        ksymres_history_get_period(history, &time, &last) < 0) {
        std::fprintf(stderr, "%s\n", ksymres_last_error());
        return 2;
    }
    for (ksymres_symbol symbol{}; time <= last; time += 1'000'000'000)
        if (ksymres_history_resolve(history, time, &address, 1, 0, &symbol, sizeof symbol,
                                    nullptr) < 0 ||
            !symbol.name)
            return 1;
}
