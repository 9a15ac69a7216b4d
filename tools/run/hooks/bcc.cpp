// SPDX-License-Identifier: MIT
//
// BCC's symbol cache, hooked at two depths. Its C functions are what bpftrace calls. Python takes
// those from libbcc by dlsym(), which no preload can affect, but they go on to virtual methods of
// the class KSyms, which it can, unless libbcc was linked with -Bsymbolic.
//
// Every handle is libbcc's own, so a question that ksymres declines can be passed on.
#include "run/hooks/adapter_lock.hpp"
#include "run/hooks/original.hpp"

#define KSYMS_RESOLVE_ADDR "_ZN5KSyms12resolve_addrEmP10bcc_symbolb"
#define KSYMS_RESOLVE_NAME "_ZN5KSyms12resolve_nameEPKcS1_Pm"

namespace preload {

void *hook_new(int pid, void *options) KSYMRES_HOOK("bcc_symcache_new");
void hook_free(void *cache, int pid) KSYMRES_HOOK("bcc_free_symcache");
int hook_resolve(void *cache, uint64_t address, BccSymbol *symbol)
    KSYMRES_HOOK("bcc_symcache_resolve");
int hook_resolve_no_demangle(void *cache, uint64_t address, BccSymbol *symbol)
    KSYMRES_HOOK("bcc_symcache_resolve_no_demangle");
int hook_resolve_name(void *cache, const char *module, const char *name, uint64_t *address)
    KSYMRES_HOOK("bcc_symcache_resolve_name");

bool hook_address_method(void *cache, uint64_t address, BccSymbol *symbol, bool demangle)
    KSYMRES_HOOK(KSYMS_RESOLVE_ADDR);
bool hook_name_method(void *cache, const char *module, const char *name, uint64_t *address)
    KSYMRES_HOOK(KSYMS_RESOLVE_NAME);

namespace {

constinit Original<decltype(hook_new)> original_new("bcc_symcache_new");
constinit Original<decltype(hook_free)> original_free("bcc_free_symcache");
constinit Original<decltype(hook_resolve)> original_resolve("bcc_symcache_resolve");
constinit Original<decltype(hook_resolve)>
    original_resolve_no_demangle("bcc_symcache_resolve_no_demangle");
constinit Original<decltype(hook_resolve_name)> original_resolve_name("bcc_symcache_resolve_name");
constinit Original<decltype(hook_address_method)> original_address_method(KSYMS_RESOLVE_ADDR);
constinit Original<decltype(hook_name_method)> original_name_method(KSYMS_RESOLVE_NAME);

// A tool has one or two. Any that do not fit are left to the hooks on the methods.
constinit std::atomic<void *> kernel_caches[16] = {};

// Set while a declined question goes through libbcc, so that it is not asked twice.
[[gnu::tls_model("initial-exec")]] thread_local bool passing_on = false;

void replace_kernel_cache(void *old_cache, void *new_cache) {
    for (std::atomic<void *> &slot : kernel_caches)
        if (void *expected = old_cache; slot.compare_exchange_strong(expected, new_cache))
            return;
}

bool is_kernel_cache(void *cache) {
    for (const std::atomic<void *> &slot : kernel_caches)
        if (slot == cache)
            return true;
    return false;
}

Reply ask_address(uint64_t address, BccSymbol *symbol, bool demangle) {
    const AdapterLock adapters;
    const Reply reply =
        adapters && !passing_on ? adapters->bcc_address(address, symbol) : Reply::declined;
    // The caller frees a demangled name, unless it is the same pointer.
    if (reply == Reply::found && demangle)
        symbol->demangle_name = symbol->name;
    return reply;
}

Reply ask_name(const char *name, uint64_t *address) {
    const AdapterLock adapters;
    return adapters && !passing_on ? adapters->bcc_name(name, address) : Reply::declined;
}

template <class Function, class... Arguments>
int answer_or_pass_on(Reply reply, Original<Function> &original, Arguments... arguments) {
    if (reply != Reply::declined)
        return reply == Reply::found ? 0 : -1;
    passing_on = true;
    const int result = original(arguments...);
    passing_on = false;
    return result;
}

} // namespace

void *hook_new(int pid, void *options) {
    void *cache = original_new(pid, options);
    if (pid < 0)
        replace_kernel_cache(nullptr, cache);
    return cache;
}

void hook_free(void *cache, int pid) {
    replace_kernel_cache(cache, nullptr);
    original_free(cache, pid);
}

int hook_resolve(void *cache, uint64_t address, BccSymbol *symbol) {
    if (!is_kernel_cache(cache))
        return original_resolve(cache, address, symbol);
    return answer_or_pass_on(ask_address(address, symbol, true), original_resolve, cache, address,
                             symbol);
}

int hook_resolve_no_demangle(void *cache, uint64_t address, BccSymbol *symbol) {
    if (!is_kernel_cache(cache))
        return original_resolve_no_demangle(cache, address, symbol);
    return answer_or_pass_on(ask_address(address, symbol, false), original_resolve_no_demangle,
                             cache, address, symbol);
}

int hook_resolve_name(void *cache, const char *module, const char *name, uint64_t *address) {
    if (!is_kernel_cache(cache))
        return original_resolve_name(cache, module, name, address);
    return answer_or_pass_on(ask_name(name, address), original_resolve_name, cache, module, name,
                             address);
}

bool hook_address_method(void *cache, uint64_t address, BccSymbol *symbol, bool demangle) {
    const Reply reply = ask_address(address, symbol, demangle);
    return reply == Reply::declined ? original_address_method(cache, address, symbol, demangle)
                                    : reply == Reply::found;
}

bool hook_name_method(void *cache, const char *module, const char *name, uint64_t *address) {
    const Reply reply = ask_name(name, address);
    return reply == Reply::declined ? original_name_method(cache, module, name, address)
                                    : reply == Reply::found;
}

} // namespace preload
