/* SPDX-License-Identifier: MIT */
/*
 * Names an address as of the time of its sample, though the module or BPF code
 * has gone since. The rules of ksymres.h apply.
 *
 * Times are nanoseconds on the host's CLOCK_MONOTONIC, as from bpf_ktime_get_ns().
 */
#ifndef KSYMRES_HISTORY_H
#define KSYMRES_HISTORY_H

#include <ksymres/ksymres.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ksymres_history;

struct ksymres_history_options {
    size_t size;      /**< sizeof(struct ksymres_history_options) */
    const char *path; /**< NULL, or a snapshot of mode 0600 to write every change to */
    /**
     * In bytes; zero means 64 MiB. Past it, the code that went first is forgotten.
     * Code that is still loaded, and names that were returned, are always kept.
     */
    uint64_t memory_limit;
};

/**
 * For a resolver of the running kernel, starts to follow its modules and BPF
 * code. For that of a followed snapshot, reads what it recorded; other files
 * give -ENODATA. The options may be NULL. The resolver must outlive the history.
 * A child of fork() can only close a history that follows the kernel.
 */
int ksymres_history_open(struct ksymres *resolver, const struct ksymres_history_options *options,
                         struct ksymres_history **history);

/** Accepts NULL. The snapshot ends at the last update. */
void ksymres_history_close(struct ksymres_history *history);

/**
 * A descriptor that polls readable when an update is due: at each change, and
 * once a second. It belongs to the history. -ENODATA for a snapshot.
 */
int ksymres_history_get_fd(struct ksymres_history *history);

/**
 * Takes in what has changed, and waits for nothing. Call it promptly: a module's
 * names can be copied only while it is loaded. Does nothing for a snapshot.
 * A failure to write the snapshot is reported once, and ends only the file. Any
 * other ends the history, which still answers for the times before.
 */
int ksymres_history_update(struct ksymres_history *history);

/** The first and the last time for which the history is whole. */
int ksymres_history_get_period(struct ksymres_history *history, uint64_t *first, uint64_t *last);

/** Why an address has no name. */
enum ksymres_miss {
    KSYMRES_MISS_NONE,        /**< it has one */
    KSYMRES_MISS_NO_SYMBOL,   /**< nothing that the kernel lists was there */
    KSYMRES_MISS_OUTSIDE,     /**< the time is before or after the history */
    KSYMRES_MISS_NEAR_CHANGE, /**< code was just coming or going */
    KSYMRES_MISS_UNSEEN,      /**< code came and went before its names could be copied */
    KSYMRES_MISS_LOST,        /**< events were dropped, or the caller may not have them */
};

/** "no_symbol", "near_change" and so on, or NULL for NONE and for a value that is no miss. */
const char *ksymres_miss_name(enum ksymres_miss miss);

/**
 * As ksymres_resolve(), for addresses that were sampled at one time, such as a
 * stack. Each gets the name that it had then, or is unknown. `misses` is NULL,
 * or receives an enum ksymres_miss for each. A time after the last update causes
 * another. The strings stay valid until the history is closed.
 */
int ksymres_history_resolve(struct ksymres_history *history, uint64_t time,
                            const uint64_t *addresses, size_t count, unsigned flags,
                            struct ksymres_symbol *symbols, size_t symbol_size, uint8_t *misses);

#ifdef __cplusplus
}
#endif

#endif /* KSYMRES_HISTORY_H */
