// SPDX-License-Identifier: MIT
//
// The peer of the tool: hex addresses in and names out, through BCC's symbol cache.
#include <array>
#include <bcc/bcc_syms.h>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

int main() {
    void *cache = bcc_symcache_new(-1, nullptr);
    std::array<char, 64> line{};
    while (fgets_unlocked(line.data(), line.size(), stdin)) {
        const uint64_t address = std::strtoull(line.data(), nullptr, 16);
        if (bcc_symbol symbol{}; bcc_symcache_resolve_no_demangle(cache, address, &symbol) == 0)
            std::printf("%s+0x%" PRIx64 "\n", symbol.name, symbol.offset);
        else
            std::printf("0x%" PRIx64 "\n", address);
    }
}
