// SPDX-License-Identifier: MIT
#include "source/history.hpp"
#include "api/boundary.hpp"
#include "api/handle.hpp"

using namespace ksr;

struct ksymres_history {
    ksymres *resolver;
    History history;
};

namespace {

ksymres *resolver_of(ksymres_history *history) {
    return history ? history->resolver : nullptr;
}

} // namespace

int ksymres_history_open(ksymres *resolver, const ksymres_history_options *options,
                         ksymres_history **history) {
    return guarded(resolver, [&] {
        require_arguments(resolver && history);
        *history = nullptr;
        const ksymres_history_options given = read_options(options);
        std::unique_ptr<ksymres_history> opened(new ksymres_history{
            resolver, {resolver->symbolizer, {given.path, given.memory_limit}}});
        opened->history.start_writing();
        *history = opened.release();
        return 0;
    });
}

void ksymres_history_close(ksymres_history *history) {
    if (history)
        guarded(history->resolver, [&] {
            history->history.finish();
            return 0;
        });
    delete history;
}

int ksymres_history_get_fd(ksymres_history *history) {
    return guarded(resolver_of(history), [&] {
        require_arguments(history);
        return history->history.fd();
    });
}

int ksymres_history_update(ksymres_history *history) {
    return guarded(resolver_of(history), [&] {
        require_arguments(history);
        history->history.update();
        return 0;
    });
}

int ksymres_history_get_period(ksymres_history *history, uint64_t *first, uint64_t *last) {
    return guarded(resolver_of(history), [&] {
        require_arguments(history && first && last);
        *first = history->history.first();
        *last = history->history.last();
        return 0;
    });
}

const char *ksymres_miss_name(ksymres_miss miss) {
    static constexpr std::array<const char *, KSYMRES_MISS_LOST + 1> names{
        nullptr, "no_symbol", "outside", "near_change", "unseen", "lost"};
    return static_cast<size_t>(miss) < names.size() ? names[miss] : nullptr;
}

int ksymres_history_resolve(ksymres_history *history, uint64_t time, const uint64_t *addresses,
                            size_t count, unsigned flags, ksymres_symbol *symbols,
                            size_t symbol_size, uint8_t *misses) {
    return guarded(resolver_of(history), [&] {
        require_arguments(history && (count == 0 || (addresses && symbols)));
        require_known_flags(flags, KSYMRES_RESOLVE_BACKTRACE | KSYMRES_RESOLVE_LOCATE);
        fill_symbols(symbols, count, symbol_size, [&](Symbol *ours) {
            history->history.resolve(time, {addresses, count}, flags, ours, misses);
        });
        return 0;
    });
}
