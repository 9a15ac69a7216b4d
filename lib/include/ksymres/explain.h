/* SPDX-License-Identifier: MIT */
/*
 * What a value is, whether or not it is a symbol.
 *
 * The rules at the top of ksymres.h hold here too, with one difference: calls on
 * one explainer take turns, so its visitor must not call it.
 */
#ifndef KSYMRES_EXPLAIN_H
#define KSYMRES_EXPLAIN_H

#include <ksymres/ksymres.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ksymres_explainer;

struct ksymres_explainer_options {
    size_t size; /**< sizeof(struct ksymres_explainer_options) */
    /** The kernel in question, which must stay open. NULL: only what the number shows. */
    struct ksymres *resolver;
    /** As `uname -m` prints it. NULL: that of the resolver, or with none, of this host. */
    const char *machine;
};

/** NULL options are all zero. -EINVAL: `machine` is not one that the library knows. */
int ksymres_explainer_open(const struct ksymres_explainer_options *options,
                           struct ksymres_explainer **explainer);

/** Accepts NULL. */
void ksymres_explainer_close(struct ksymres_explainer *explainer);

/** After each kind come the keys of its details. One that is not known is left out. */
enum ksymres_kind {
    KSYMRES_KIND_UNKNOWN,       /**< the description says what is known, and why not more */
    KSYMRES_KIND_SYMBOL,        /**< symbol, module, offset, size */
    KSYMRES_KIND_NULL,          /**< offset */
    KSYMRES_KIND_ERRNO,         /**< errno, which is positive, and name */
    KSYMRES_KIND_POISON,        /**< name */
    KSYMRES_KIND_USER,          /**< in user space, unless it is just a number */
    KSYMRES_KIND_NON_CANONICAL, /**< no address at all */
    KSYMRES_KIND_PER_CPU,       /**< cpu, symbol, module, offset */
    KSYMRES_KIND_SLAB,          /**< cache, start, offset, size */
    KSYMRES_KIND_VMALLOC,       /**< start, offset, size, caller */
    KSYMRES_KIND_STACK,         /**< pid, comm, start, offset, size */
    KSYMRES_KIND_PAGE,          /**< a struct page: pfn, offset */
    KSYMRES_KIND_DIRECT_MAP,    /**< physical, pfn */
    KSYMRES_KIND_TRAMPOLINE,    /**< type, start, offset, target, handler */
};

/** "symbol", "non-canonical" and so on, or NULL for a value that is no kind. */
const char *ksymres_kind_name(enum ksymres_kind kind);

struct ksymres_detail {
    const char *key;
    const char *text; /**< NULL for a count; an address has both, the text in hex */
    uint64_t number;
};

struct ksymres_explanation {
    uint64_t address;        /**< as asked */
    const char *description; /**< one line for people; its wording may change */
    const struct ksymres_detail *const *details;
    size_t detail_count;
    uint32_t kind; /**< enum ksymres_kind */
};

typedef int (*ksymres_explanation_visitor)(const struct ksymres_explanation *explanation,
                                           void *context);

/**
 * Visits one explanation for each of `count` values, in order. With a resolver of
 * the running kernel or of a dump, it consults that kernel's own records, which
 * are no older than the call. It never follows a value that it is given. One call
 * for many values is much cheaper than a call for each. The records are opened
 * for the first value that needs them, which therefore takes the privilege.
 */
int ksymres_explain(struct ksymres_explainer *explainer, const uint64_t *addresses, size_t count,
                    ksymres_explanation_visitor visit, void *context);

#ifdef __cplusplus
}
#endif

#endif /* KSYMRES_EXPLAIN_H */
