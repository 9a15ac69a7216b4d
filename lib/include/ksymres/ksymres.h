/* SPDX-License-Identifier: MIT */
/*
 * libksymres: names kernel addresses exactly as the kernel's %pS does.
 *
 * Errors
 *   A function that returns int returns a negative errno value on failure, and
 *   ksymres_last_error() then names the cause and the cure. A listing that
 *   needs /proc/kallsyms gives -EAGAIN if modules never stop loading and unloading.
 *
 * Ownership
 *   The library copies whatever it keeps of its arguments. Strings and structs
 *   that it returns belong to the object that returned them and stay valid until
 *   that is closed, even if their module has been unloaded. What it passes to a
 *   callback is valid during that call only.
 *
 * Visitors
 *   A visitor returns zero to go on. Anything else ends the walk and is what the
 *   walk returns; a positive value cannot be mistaken for an error.
 *
 * Threads
 *   Any number of threads may use one resolver at once, and callbacks may call
 *   it. Closing an object must be its last use. After fork(), the child may keep
 *   using a resolver that no other thread was inside at the time. With eBPF it
 *   then loads programs of its own, and so needs the privilege.
 *
 * Growth
 *   Structs grow at the end only. Options start with their size: zero them, then
 *   set it. Arrays that the caller provides come with the size of an element.
 *   Enums may gain values.
 */
#ifndef KSYMRES_KSYMRES_H
#define KSYMRES_KSYMRES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The version of the library, such as "1.2.3". */
const char *ksymres_version(void);

/** Why this thread's last failed call failed. Valid until its next failure. */
const char *ksymres_last_error(void);

/* ---- Resolvers ---- */

struct ksymres;

enum ksymres_backend {
    KSYMRES_BACKEND_AUTO,     /**< module, then bpf, then kallsyms; moves on if one fails later */
    KSYMRES_BACKEND_MODULE,   /**< /dev/ksymres */
    KSYMRES_BACKEND_NETLINK,  /**< the module, over generic netlink */
    KSYMRES_BACKEND_BPF,      /**< eBPF: %pS for the core, and copies of the other tables */
    KSYMRES_BACKEND_KALLSYMS, /**< /proc/kallsyms, or a kallsyms, System.map or nm file */
    KSYMRES_BACKEND_VMLINUX,  /**< a kernel's ELF file or boot image, or a module's file */
    KSYMRES_BACKEND_SNAPSHOT, /**< a file from ksymres_save_snapshot() */
    KSYMRES_BACKEND_VMCORE,   /**< a dump from kdump, makedumpfile or QEMU */
};

struct ksymres_options {
    size_t size;       /**< sizeof(struct ksymres_options) */
    const char *path;  /**< answer from this file alone; with AUTO, it may be of any kind */
    uint64_t slide;    /**< added to the core addresses of a kallsyms or vmlinux file */
    uint32_t backend;  /**< enum ksymres_backend; only AUTO ever falls back */
    uint32_t reserved; /**< must be zero */
    uint64_t flags;    /**< KSYMRES_OPEN_* */
};

/**
 * A resolver that gets a stack with a module's frame, or has checked for changes
 * a few hundred times, asks the kernel to signal them instead, through two
 * tracepoints and a perf event, until it is closed. This forbids that. The
 * answers are the same.
 */
#define KSYMRES_OPEN_ATTACH_NOTHING (1U << 0)

/**
 * Promises that the caller keeps its privilege until it closes the resolver.
 * Opening is then quicker, since it leaves for later what only some questions
 * need. If the privilege goes, or kernel.kptr_restrict is raised to 2, a call
 * with such a question may fail with -EPERM.
 */
#define KSYMRES_OPEN_STAY_PRIVILEGED (1U << 1)

/**
 * Also gives names that are likely but not proven, such as those of BPF code in a
 * saved kallsyms file, and marks them with KSYMRES_SYMBOL_GUESSED. Without this,
 * their addresses are unknown.
 */
#define KSYMRES_OPEN_GUESS (1U << 2)

/**
 * Opens a resolver. NULL options mean the running kernel and the best backend.
 * -EPERM: the caller may not see kernel addresses. -EBADMSG: the file is not
 * what `backend` says, or is damaged. -EFBIG: it is past a limit.
 */
int ksymres_open(const struct ksymres_options *options, struct ksymres **resolver);

/**
 * For callers whose tasks move between threads, and so cannot use
 * ksymres_last_error(). The first is ksymres_open(), and copies the message of
 * a failure. The second copies that of the resolver's latest failure on any
 * thread, or "", and returns its whole length. Both cut it as snprintf() does.
 */
int ksymres_open_with_error(const struct ksymres_options *options, struct ksymres **resolver,
                            char *buffer, size_t buffer_size);
size_t ksymres_get_error(struct ksymres *resolver, char *buffer, size_t buffer_size);

/** Frees the resolver and everything that it returned. Accepts NULL. */
void ksymres_close(struct ksymres *resolver);

/** The backend that answers now; never AUTO. */
enum ksymres_backend ksymres_get_backend(struct ksymres *resolver);

/** "module", "bpf" and so on, or NULL for a value that is no backend. */
const char *ksymres_backend_name(enum ksymres_backend backend);

/** The kernel that a resolver describes. What its source cannot tell is NULL or zero. */
struct ksymres_kernel {
    const char *release;  /**< as `uname -r` prints it */
    const char *build_id; /**< in hex */
    const char *boot_id;
    uint64_t text_start; /**< the address of _stext, slide included */
};

int ksymres_get_kernel(struct ksymres *resolver, const struct ksymres_kernel **kernel);

/**
 * A number for your own caches, never zero. It changes whenever a module or BPF
 * code comes or goes: read it before you ask, and keep the answers while it stays
 * the same. Answers in the core kernel hold for good. Returns zero, or 1 if this
 * caller cannot see BPF code change, so that the number changes every five
 * seconds instead.
 */
int ksymres_get_generation(struct ksymres *resolver, uint64_t *generation);

/* ---- Address to name ---- */

enum ksymres_status {
    KSYMRES_STATUS_UNKNOWN, /**< no symbol covers the address; %pS prints it in hex */
    KSYMRES_STATUS_CORE,    /**< in the core kernel */
    KSYMRES_STATUS_MODULE,  /**< in a module */
    KSYMRES_STATUS_BPF,     /**< in a BPF program, trampoline or dispatcher */
};

/** What ksymres_symbol.image_offset is measured from. */
enum ksymres_region {
    KSYMRES_REGION_NONE, /**< not known, or not asked for */
    KSYMRES_REGION_TEXT, /**< for a module, the address in /proc/modules; for the core, _stext */
    KSYMRES_REGION_DATA,
    KSYMRES_REGION_RODATA,
    KSYMRES_REGION_RO_AFTER_INIT,
    KSYMRES_REGION_INIT_TEXT,
    KSYMRES_REGION_INIT_DATA,
    KSYMRES_REGION_INIT_RODATA,
};

/** "text", "init_text" and so on, or NULL for NONE and for a value that is no region. */
const char *ksymres_region_name(enum ksymres_region region);

/** ksymres_symbol.flags: the source cannot tell `size`, which is zero. */
#define KSYMRES_SYMBOL_NO_SIZE (1U << 0)
/**
 * The name is that of a module's init function whose memory has been freed, and
 * may now hold other code. %pS still prints it, because ftrace has kept it.
 * Such a name is given only with KSYMRES_OPEN_GUESS.
 */
#define KSYMRES_SYMBOL_FREED (1U << 1)
/** The name is not proven; see KSYMRES_OPEN_GUESS. ksymres_format() ends its text with " ?". */
#define KSYMRES_SYMBOL_GUESSED (1U << 2)

/** The answer for one address. If it is unknown, every field but `address` is zero. */
struct ksymres_symbol {
    uint64_t address; /**< as asked */
    uint64_t offset;  /**< from the start of the symbol */
    uint64_t size;    /**< as %pS prints it: the distance to the next symbol; it can wrap */
    const char *name;
    const char *module;    /**< NULL outside modules */
    const char *build_id;  /**< with LOCATE: of the module or core kernel, in hex, or NULL */
    uint64_t image_offset; /**< with LOCATE: from the start of `region`; the same in every boot */
    uint32_t name_length;  /**< without the NUL; a symbol of your own may leave it zero */
    uint8_t status;        /**< enum ksymres_status */
    uint8_t region;        /**< with LOCATE: enum ksymres_region */
    uint16_t flags;        /**< KSYMRES_SYMBOL_* */
};

/** These are return addresses: name the call before each, as %pB does. */
#define KSYMRES_RESOLVE_BACKTRACE (1U << 0)
/** Also fill in `build_id`, `region` and `image_offset`. */
#define KSYMRES_RESOLVE_LOCATE (1U << 1)

/**
 * Names `count` addresses, however many that is. `symbol_size` is
 * sizeof(struct ksymres_symbol). Returns zero, even if some are unknown. An
 * address in a core symbol that was seen before costs no allocation, lock or
 * system call. In a busy resolver, neither does one in a module or BPF code.
 */
int ksymres_resolve(struct ksymres *resolver, const uint64_t *addresses, size_t count,
                    unsigned flags, struct ksymres_symbol *symbols, size_t symbol_size);

/** Leave out the offset and size, as %ps does. */
#define KSYMRES_FORMAT_NAME_ONLY (1U << 0)
/** Write [xfs+0x1a2b0] or [xfs:data+0x40] for [xfs], if the symbol was located. */
#define KSYMRES_FORMAT_MODULE_OFFSET (1U << 1)

/**
 * Writes a symbol as %pS prints it. As with snprintf(), the text is cut to fit,
 * ends with a NUL, and its whole length is returned; with a size of zero, the
 * buffer may be NULL. An unknown symbol is its address in hex. A field that the
 * struct gains later is read only if a new flag asks for it.
 */
size_t ksymres_format(const struct ksymres_symbol *symbol, unsigned flags, char *buffer,
                      size_t buffer_size);

/* ---- Name to address ---- */

/** One line of /proc/kallsyms. */
struct ksymres_entry {
    uint64_t address;
    const char *name;
    const char *module; /**< NULL for the core kernel, "bpf" for a BPF program */
    char type;          /**< T, t, D and so on */
};

typedef int (*ksymres_entry_visitor)(const struct ksymres_entry *entry, void *context);

/**
 * Visits every symbol that matches, in the order of /proc/kallsyms. The pattern
 * is NAME, MODULE:NAME or vmlinux:NAME, with shell globs allowed in both parts;
 * NULL matches all. A plain name with no exact match also finds NAME.llvm.N.
 */
int ksymres_lookup(struct ksymres *resolver, const char *pattern, ksymres_entry_visitor visit,
                   void *context);

/** `index` is that of the pattern which the entry matches. */
typedef int (*ksymres_match_visitor)(size_t index, const struct ksymres_entry *entry,
                                     void *context);

/**
 * As ksymres_lookup() for each of `count` patterns in turn, but with one look at
 * the kernel for them all. A pattern that matches nothing gets no visit.
 */
int ksymres_lookup_batch(struct ksymres *resolver, const char *const *patterns, size_t count,
                         ksymres_match_visitor visit, void *context);

/* ---- Modules ---- */

struct ksymres_module_region {
    uint64_t start;
    uint64_t size;   /**< zero if the source cannot tell */
    uint32_t region; /**< enum ksymres_region */
};

struct ksymres_module {
    const char *name;
    const char *build_id; /**< in hex, or NULL */
    const struct ksymres_module_region *const *regions;
    size_t region_count;
};

typedef int (*ksymres_module_visitor)(const struct ksymres_module *module, void *context);

/** Visits the loaded modules, newest first. */
int ksymres_list_modules(struct ksymres *resolver, ksymres_module_visitor visit, void *context);

/* ---- Module events ---- */

/** Loads and unloads as they happen. For one thread at a time; needs the module, no privilege. */
struct ksymres_watch;

enum ksymres_event_type {
    KSYMRES_EVENT_LOADED,
    KSYMRES_EVENT_UNLOADED,
    KSYMRES_EVENT_LOST, /**< events were dropped: list the modules again */
};

struct ksymres_event {
    const char *module; /**< NULL for LOST */
    uint32_t type;      /**< enum ksymres_event_type */
};

typedef int (*ksymres_event_visitor)(const struct ksymres_event *event, void *context);

/** -ENOENT: the module is not loaded. */
int ksymres_watch_open(struct ksymres_watch **watch);

/** Accepts NULL. */
void ksymres_watch_close(struct ksymres_watch *watch);

/** A descriptor that polls readable while events wait. It belongs to the watch. */
int ksymres_watch_get_fd(struct ksymres_watch *watch);

/**
 * Visits the events that wait, and never blocks. -ENODEV, after visiting them:
 * ksymres itself was unloaded, and this watch will hear no more.
 */
int ksymres_watch_read(struct ksymres_watch *watch, ksymres_event_visitor visit, void *context);

/* ---- Snapshots ---- */

/**
 * Saves what the resolver knows to a file of mode 0600. An ordinary file is
 * replaced by atomic rename; a link, device or pipe is written through. If `hits`
 * is not NULL, only the symbols at those addresses are kept. -EINVAL: the file is
 * the resolver's own source. -EBUSY: a history is being written to it.
 */
int ksymres_save_snapshot(struct ksymres *resolver, const char *path, const uint64_t *hits,
                          size_t hit_count);

#ifdef __cplusplus
}
#endif

#endif /* KSYMRES_KSYMRES_H */
