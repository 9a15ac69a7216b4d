// SPDX-License-Identifier: MIT
#include "source/history.hpp"

#include "live/history/follower.hpp"

namespace ksr {
namespace {

constexpr uint64_t default_memory_limit = 64 << 20;

std::shared_ptr<Timeline> timeline_for(SymbolSource &source, const History::Options &options) {
    if (source.is_running_kernel())
        return std::make_shared<Timeline>(options.memory_limit ? options.memory_limit
                                                               : default_memory_limit);
    if (!source.timeline())
        throw Error(ENODATA, "this file has no history; only a snapshot that followed the running "
                             "kernel has one");
    require(!options.path, "only a history of the running kernel can be written to a snapshot");
    return source.timeline();
}

} // namespace

History::History(const Symbolizer &symbolizer, const Options &options)
    : names_(symbolizer.resolver(), timeline_for(symbolizer.source(), options)) {
    if (!symbolizer.source().is_running_kernel())
        return;
    const KernelMap core =
        options.path ? symbolizer.map({.bpf = false, .details = true}) : KernelMap();
    follower_ = std::make_unique<Follower>(symbolizer.resolver(), symbolizer.source());
    const Changes first = follower_->look();
    names_.apply(first);
    if (options.path)
        file_.emplace(options.path, core, first, options.inputs);
}

void History::start_writing() {
    if (file_)
        file_->start();
}

History::~History() = default;

int History::fd() const {
    if (!follower_)
        throw Error(ENODATA, "a snapshot does not change, so there is nothing to poll");
    return follower_->fd();
}

void History::update() {
    if (!follower_)
        return;
    if (follower_->in_child())
        throw Error(ECHILD, "a history does not survive fork(); open another in the child");
    const std::lock_guard guard(mutex_);
    if (failure_)
        std::rethrow_exception(failure_);
    Changes changes;
    try {
        names_.apply(changes = follower_->look());
    } catch (...) {
        failure_ = std::current_exception();
        throw;
    }
    if (file_)
        file_->add(changes);
}

void History::finish() {
    if (file_ && !follower_->in_child())
        file_->finish();
}

void History::resolve(uint64_t time, std::span<const uint64_t> addresses, unsigned flags,
                      Symbol *symbols, uint8_t *misses) {
    if (time > names_.last())
        update();
    names_.resolve(time, addresses, flags, symbols, misses);
}

} // namespace ksr
