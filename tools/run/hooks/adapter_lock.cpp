// SPDX-License-Identifier: MIT
#include "run/hooks/adapter_lock.hpp"

#include "run/settings.hpp"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/single_threaded.h>

namespace preload {
namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
[[gnu::tls_model("initial-exec")]] thread_local bool holds_lock = false;
bool tried_loading = false;
const Adapters *loaded = nullptr;

void lock() {
    pthread_mutex_lock(&mutex);
}

void unlock() {
    pthread_mutex_unlock(&mutex);
}

[[gnu::constructor]] void hold_lock_across_forks() {
    pthread_atfork(lock, unlock, unlock);
}

const Adapters *load_adapters() {
    Dl_info hooks;
    const char *slash = dladdr(&mutex, &hooks) ? std::strrchr(hooks.dli_fname, '/') : nullptr;
    if (!slash)
        return nullptr;
    char path[PATH_MAX];
    std::snprintf(path, sizeof path, "%.*s/%s", static_cast<int>(slash - hooks.dli_fname),
                  hooks.dli_fname, adapters_file);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    return library ? static_cast<const Adapters *>(dlsym(library, "ksymres_adapters")) : nullptr;
}

} // namespace

AdapterLock::AdapterLock() : nested_(holds_lock), alone_(__libc_single_threaded), errno_(errno) {
    if (nested_)
        return;
    holds_lock = true;
    if (!alone_) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
        lock();
    }
    if (!tried_loading)
        loaded = load_adapters();
    tried_loading = true;
    adapters_ = loaded;
}

AdapterLock::~AdapterLock() {
    if (nested_)
        return;
    if (!alone_) {
        unlock();
        pthread_setcancelstate(cancel_state_, nullptr);
    }
    holds_lock = false;
    errno = errno_;
}

} // namespace preload
