/* SPDX-License-Identifier: MIT */
/*
 * Source lines and inlined calls for kernel symbols.
 *
 * The rules at the top of ksymres.h hold here too, with one difference: calls on
 * one object take turns, so its callback must not call it.
 */
#ifndef KSYMRES_LINES_H
#define KSYMRES_LINES_H

#include <ksymres/ksymres.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Finds debug files as symbols need them, and keeps what it has read. */
struct ksymres_lines;

enum ksymres_notice_type {
    KSYMRES_NOTICE_WARNING,  /**< a debug file is missing, damaged or for another build */
    KSYMRES_NOTICE_PROGRESS, /**< of indexing or a download; the last has done == total */
};

struct ksymres_notice {
    const char *text; /**< for people; a warning may have several lines */
    uint64_t done;
    uint64_t total;
    uint32_t type; /**< enum ksymres_notice_type */
};

/** Called on the thread that asked for lines. */
typedef void (*ksymres_notice_handler)(const struct ksymres_notice *notice, void *context);

/** Index every file that is used. Otherwise only large batches cause a file to be indexed. */
#define KSYMRES_LINES_ALWAYS_INDEX (1U << 0)

struct ksymres_lines_options {
    size_t size; /**< sizeof(struct ksymres_lines_options) */
    /** Debug files, or folders that hold them, tried before the usual places. Ends with NULL. */
    const char *const *paths;
    /** The kernel of the symbols. NULL: that of a vmlinux in `paths`, or else the running one. */
    const char *release;
    ksymres_notice_handler notify;
    void *context;
    uint32_t flags;    /**< KSYMRES_LINES_* */
    uint32_t reserved; /**< must be zero */
};

/** NULL options mean the usual places. -ENOENT: one of `paths` does not exist. */
int ksymres_lines_open(const struct ksymres_lines_options *options, struct ksymres_lines **lines);

/** Frees the object and every frame that it returned. Accepts NULL. */
void ksymres_lines_close(struct ksymres_lines *lines);

/** A position in one function. What is not known is NULL or zero. */
struct ksymres_frame {
    const struct ksymres_frame *caller; /**< the call that this function was inlined at, or NULL */
    const char *function;
    const char *file; /**< relative to the kernel tree, if it is inside */
    const char *path; /**< the same file, where the compiler saw it */
    uint32_t line;
};

enum ksymres_source_status {
    KSYMRES_SOURCE_NO_LINE,       /**< an unknown address, data, or code without debug info */
    KSYMRES_SOURCE_FOUND,         /**< `frame` is set */
    KSYMRES_SOURCE_NO_DEBUG_FILE, /**< a warning has told where it was sought */
    KSYMRES_SOURCE_NO_SYMBOL,     /**< the debug file has no symbol of that name */
    KSYMRES_SOURCE_MISMATCH,      /**< it has, but the size or offset does not fit */
};

/** The answer for one symbol. */
struct ksymres_source {
    const struct ksymres_frame *frame;  /**< the innermost, or NULL */
    const struct ksymres_source *other; /**< another function that fits as well, or NULL */
    uint32_t status;                    /**< enum ksymres_source_status */
};

/**
 * Finds the source of `count` symbols. `flags` is zero, or KSYMRES_RESOLVE_BACKTRACE
 * for return addresses. The sizes are those of the two structs. Returns zero, even
 * if some have no source.
 *
 * Symbols are best resolved with KSYMRES_RESOLVE_LOCATE, on any machine: `build_id`
 * then picks the debug file and `image_offset` the function. One that is made from a
 * log needs `status`, `name`, `offset`, `module` if it has one, and either `size`
 * or KSYMRES_SYMBOL_NO_SIZE; its `address`, unless zero, helps to tell namesakes
 * apart. A BPF program has lines only while it is loaded here.
 */
int ksymres_lines_find(struct ksymres_lines *lines, const struct ksymres_symbol *symbols,
                       size_t count, size_t symbol_size, unsigned flags,
                       struct ksymres_source *sources, size_t source_size);

/**
 * The same for link-time addresses in the ELF file at `path`, or in the core kernel
 * if that is NULL. If `section` is not NULL, they are offsets into it. Code without
 * debug info gets NO_LINE and a frame that has only its symbol's name.
 * -EBADMSG: the file is not ELF. -ENOENT: there is no such file or section.
 */
int ksymres_lines_find_addresses(struct ksymres_lines *lines, const char *path, const char *section,
                                 const uint64_t *addresses, size_t count,
                                 struct ksymres_source *sources, size_t source_size);

/* ---- Source to addresses ---- */

enum ksymres_query_type {
    /**
     * `text` is the end of a path, in whole components. Each run of instructions for
     * `line` is a place, and so is each run of a call that was inlined there. If that
     * line has no code anywhere, the nearest line that has is taken: see `frame->line`.
     */
    KSYMRES_QUERY_LINE,
    /** `text` is a function's name, or a glob. A place is the first run of each inlined copy. */
    KSYMRES_QUERY_INLINED,
    /** `text` is a glob for the end of a path. A place is a whole function from such a file. */
    KSYMRES_QUERY_FUNCTIONS,
};

struct ksymres_query {
    size_t size; /**< sizeof(struct ksymres_query) */
    const char *text;
    /** A module's name, vmlinux, or a glob. NULL: the core and every module of the resolver. */
    const char *module;
    uint32_t type; /**< enum ksymres_query_type */
    uint32_t line; /**< only for KSYMRES_QUERY_LINE */
};

/** A run of instructions. */
struct ksymres_place {
    /** Its start. `address` is zero if the resolver does not have that code. */
    const struct ksymres_symbol *symbol;
    const struct ksymres_frame *frame; /**< the one that matched, with its callers */
    uint64_t size;                     /**< in bytes */
};

typedef int (*ksymres_place_visitor)(const struct ksymres_place *place, void *context);

/**
 * Visits the places that match: the core's, then each module's, in rising order.
 * The resolver tells which builds are meant and where they are loaded; if it is
 * NULL, no place has an address. A module that it lacks is searched if `module`
 * is its plain name or its file is in `paths`. Every file searched is indexed.
 * -ENODATA: none of them has a debug file.
 */
int ksymres_lines_search(struct ksymres_lines *lines, struct ksymres *resolver,
                         const struct ksymres_query *query, ksymres_place_visitor visit,
                         void *context);

#ifdef __cplusplus
}
#endif

#endif /* KSYMRES_LINES_H */
