// SPDX-License-Identifier: MIT
#include "run/shared/stats.hpp"

#include "base/fd.hpp"
#include "run/settings.hpp"

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <sys/mman.h>

namespace preload {
namespace {

Stats *map_stats() {
    const char *path = secure_getenv(stats_variable);
    // The path is under the launcher's process ID, which a stranger may have by now.
    char target[64] = {};
    if (!path || readlink(path, target, sizeof target - 1) < 0 ||
        !std::strstr(target, stats_memfd_name))
        return nullptr;
    const ksr::Fd file(open(path, O_RDWR | O_CLOEXEC));
    if (!file || fcntl(file.get(), F_GET_SEALS) <= 0 ||
        lseek(file.get(), 0, SEEK_END) != sizeof(Stats))
        return nullptr;
    void *memory = mmap(nullptr, sizeof(Stats), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    return memory == MAP_FAILED ? nullptr : static_cast<Stats *>(memory);
}

} // namespace

Stats *stats() {
    static Stats *const shared = map_stats();
    return shared;
}

void count_served(Request request) {
    if (stats())
        ++stats()->requests[request].served;
}

void count_declined(Request request, const char *reason) {
    if (!stats())
        return;
    Stats::Tally &tally = stats()->requests[request];
    if (tally.declined++ == 0)
        std::string_view(reason).copy(tally.reason, sizeof tally.reason);
}

} // namespace preload
