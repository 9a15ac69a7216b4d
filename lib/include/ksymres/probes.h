/* SPDX-License-Identifier: MIT */
/*
 * Where to attach a probe for a function of the running kernel.
 *
 * The rules at the top of ksymres.h hold here too.
 */
#ifndef KSYMRES_PROBES_H
#define KSYMRES_PROBES_H

#include <ksymres/ksymres.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Whether the kernel accepts a kind of probe at a place. */
enum ksymres_verdict {
    KSYMRES_VERDICT_NO,
    KSYMRES_VERDICT_YES,
    KSYMRES_VERDICT_UNKNOWN, /**< only an attempt would tell */
};

/** A place where a function's code begins. */
struct ksymres_probe {
    uint64_t address;
    const char *name;     /**< as in /proc/kallsyms; NULL if the pattern found no function */
    const char *module;   /**< NULL for the core kernel */
    const char *clone_of; /**< NULL, or the source function; a clone's arguments may differ */
    const char *target;   /**< what follows "p:EVENT " in kprobe_events to hit only this place */
    const char *reason;   /**< NULL if all three verdicts are YES; its wording may change */
    uint8_t unique;       /**< 1 if no other symbol of the core or of a module has this name */
    uint8_t kprobe;       /**< enum ksymres_verdict, for a kprobe at `target` */
    uint8_t kprobe_multi; /**< the same, for a kprobe.multi link at `address` */
    uint8_t fentry;       /**< the same, for an fentry program on `name` in the BTF of `module` */
};

/** `index` is that of the pattern. */
typedef int (*ksymres_probe_visitor)(size_t index, const struct ksymres_probe *probe,
                                     void *context);

/**
 * For each of `count` patterns in turn, visits every function that matches, with
 * its duplicates and the compiler's clones of it. Patterns are those of
 * ksymres_lookup(). One that finds no function gets a single visit, in which
 * only `reason` is set.
 *
 * It reads the kernel's records anew, which takes the privilege, and attaches
 * nothing. One call for many patterns is much cheaper than a call for each.
 * -EINVAL: the resolver is not one of the running kernel.
 */
int ksymres_find_probes(struct ksymres *resolver, const char *const *patterns, size_t count,
                        ksymres_probe_visitor visit, void *context);

#ifdef __cplusplus
}
#endif

#endif /* KSYMRES_PROBES_H */
