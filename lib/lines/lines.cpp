// SPDX-License-Identifier: MIT
#include "lines/lines.hpp"

#include "lines/line_resolver.hpp"

namespace ksr {
namespace {

// Large batches are cut up, so that the copies stay small.
constexpr size_t chunk_size = 16384;

// The call is before its return address. Only %pB prints an offset that equals the size.
void step_back_to_call(Symbol &symbol, unsigned flags) {
    if (symbol.offset != 0 &&
        ((flags & KSYMRES_RESOLVE_BACKTRACE) || symbol.offset == symbol.size)) {
        symbol.address -= symbol.address != 0;
        --symbol.offset;
        --symbol.image_offset;
    }
}

// Calls find(first, count) at least once, since even no questions must show a bad file.
template <class Find>
void in_chunks(size_t count, Find find) {
    size_t done = 0;
    do
        find(done, std::min(count - done, chunk_size));
    while ((done += chunk_size) < count);
}

} // namespace

void BuildEvidence::add(const Symbolizer &source) {
    const ksymres_backend backend = source.backend();
    if (!source.kernel().build_id || backend == KSYMRES_BACKEND_SNAPSHOT ||
        backend == KSYMRES_BACKEND_VMCORE)
        symbols = std::make_shared<KernelMap>(source.map(Scope::everything()));
}

Lines::Lines(const Options &options)
    : resolver_(std::make_unique<LineResolver>(options)), mutex_(std::make_unique<std::mutex>()) {}

Lines::Lines(Lines &&) noexcept = default;
Lines &Lines::operator=(Lines &&) noexcept = default;
Lines::~Lines() = default;

void Lines::find(std::span<const Symbol> symbols, std::vector<ksymres_source> &sources,
                 unsigned flags) const {
    const std::lock_guard lock(*mutex_);
    sources.resize(symbols.size());
    std::vector<Symbol> calls;
    in_chunks(symbols.size(), [&](size_t first, size_t count) {
        calls.assign(symbols.begin() + first, symbols.begin() + first + count);
        for (Symbol &symbol : calls)
            step_back_to_call(symbol, flags);
        resolver_->find(calls, std::span(sources).subspan(first, count));
    });
}

ksymres_source Lines::find(const Symbol &symbol, unsigned flags) const {
    std::vector<ksymres_source> sources;
    find({&symbol, 1}, sources, flags);
    return sources.front();
}

void Lines::find_addresses(const char *path, const char *section,
                           std::span<const uint64_t> addresses,
                           std::vector<ksymres_source> &sources) const {
    const std::lock_guard lock(*mutex_);
    sources.resize(addresses.size());
    in_chunks(addresses.size(), [&](size_t first, size_t count) {
        resolver_->find_addresses(path, section, addresses.subspan(first, count),
                                  std::span(sources).subspan(first, count));
    });
}

std::string Lines::release() const {
    const std::lock_guard lock(*mutex_);
    return resolver_->finder().given_release();
}

std::string Lines::kernel_debug_file(const char *build_id) const {
    const std::lock_guard lock(*mutex_);
    const DebugImage *image = resolver_->image_for(nullptr, build_id);
    return image && image->label().find('/') != std::string::npos ? image->label() : "";
}

void Lines::set_boot(uint64_t boot) const {
    const std::lock_guard lock(*mutex_);
    resolver_->boot = boot;
}

void Lines::note_out_of_tree(std::string_view module) const {
    const std::lock_guard lock(*mutex_);
    resolver_->out_of_tree.emplace(module);
}

void Lines::forbid_downloads() const {
    const std::lock_guard lock(*mutex_);
    resolver_->finder().forbid_downloads();
}

} // namespace ksr
