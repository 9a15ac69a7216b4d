// SPDX-License-Identifier: MIT
#include "live/backend_chain.hpp"

#include "live/ebpf/copying_backend.hpp"
#include "live/sprint_backend.hpp"

#include <unistd.h>

namespace ksr {
namespace {

// Tries once.
template <class Thing, class Open>
Thing *open_if_possible(std::optional<std::unique_ptr<Thing>> &thing, Open open) {
    try {
        if (!thing)
            thing = open();
    } catch (const Error &) {
        thing = nullptr;
    }
    return thing->get();
}

} // namespace

BackendChain::BackendChain(const LiveOptions &options)
    : options_(options), may_use_kmod_(options.backend == KSYMRES_BACKEND_AUTO),
      may_use_bpf_(options.backend == KSYMRES_BACKEND_AUTO ||
                   options.backend == KSYMRES_BACKEND_BPF),
      file_(options.may_attach, options.wants_guesses) {
    if (options.backend == KSYMRES_BACKEND_AUTO)
        open_best();
    else
        open(options.backend);
}

CoreBackend &BackendChain::open_core(ksymres_backend kind) {
    switch (kind) {
    case KSYMRES_BACKEND_MODULE:
        return *opened_.emplace_back(open_device_backend(file_, options_.may_attach));
    case KSYMRES_BACKEND_NETLINK:
        return *opened_.emplace_back(open_netlink_backend(file_, options_.may_attach));
    case KSYMRES_BACKEND_BPF:
        return *opened_.emplace_back(open_bpf_backend(lookup(), file_, options_.may_attach));
    default:
        file_.text_start();
        return file_;
    }
}

void BackendChain::open(ksymres_backend kind) {
    core_ = &open_core(kind);
    kind_ = kind;
    loaded_code_ = nullptr;
    if (options_.may_lose_privilege)
        prepare_to_lose_privilege();
}

// Does now all that a later question about data or a module would need privilege for.
void BackendChain::prepare_to_lose_privilege() {
    try {
        if (kind_ == KSYMRES_BACKEND_BPF)
            lookup()->prepare();
        if (!core_->names_loaded_code() && !(memory() && prepare_copying(*memory())))
            file_.text_start();
    } catch (const Error &) {
        // The core can be named all the same.
    }
}

// Netlink is never chosen, because nlmon can capture its replies.
void BackendChain::open_best() {
    const auto opens = [&](ksymres_backend kind) {
        try {
            open(kind);
            return true;
        } catch (const Error &) {
            return false;
        }
    };
    // Having no kmod is ordinary, and a first exception costs as much as a first answer.
    if (may_use_kmod_ && access(device_path, F_OK) == 0 && opens(KSYMRES_BACKEND_MODULE))
        return;
    may_use_bpf_ = may_use_bpf_ && opens(KSYMRES_BACKEND_BPF);
    if (!may_use_bpf_)
        open(KSYMRES_BACKEND_KALLSYMS);
}

bool BackendChain::give_up(ksymres_backend kind) {
    const bool was_allowed =
        std::exchange(kind == KSYMRES_BACKEND_MODULE ? may_use_kmod_ : may_use_bpf_, false);
    if (kind != kind_)
        return was_allowed;
    may_use_kmod_ = false;
    open_best();
    return true;
}

const std::shared_ptr<LookupProgram> &BackendChain::lookup() {
    if (!lookup_)
        lookup_ = std::make_shared<LookupProgram>();
    return lookup_;
}

BpfMemory *BackendChain::memory() {
    return !may_use_bpf_ ? nullptr : open_if_possible(memory_, [&] {
        return lookup()->lists_variables() ? std::make_unique<BpfMemory>(lookup()) : nullptr;
    });
}

Backend *BackendChain::copies() {
    return !memory() ? nullptr : open_if_possible(copies_, [&] {
        return open_copying_backend(*memory(), options_.may_attach);
    });
}

Backend &BackendChain::loaded_code() {
    if (!loaded_code_)
        loaded_code_ = core_->names_loaded_code() ? core_ : copies() ? copies() : &file_;
    return *loaded_code_;
}

void BackendChain::begin_call() {
    core_->begin_call();
    file_.begin_call();
    if (copies_ && *copies_)
        (*copies_)->begin_call();
}

} // namespace ksr
