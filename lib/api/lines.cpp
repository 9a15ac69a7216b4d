// SPDX-License-Identifier: MIT
#include "api/lines.hpp"

#include "api/boundary.hpp"
#include "api/lines_handle.hpp"

using namespace ksr;

std::string ksr::release_of(ksymres_lines *lines) {
    const std::lock_guard lock(lines->mutex);
    return lines->resolver.finder().given_release();
}

std::string ksr::kernel_debug_file(ksymres_lines *lines, const char *build_id) {
    const std::lock_guard lock(lines->mutex);
    const DebugImage *image = lines->resolver.image_for(nullptr, build_id);
    return image && image->label().find('/') != std::string::npos ? image->label() : "";
}

void ksr::forbid_downloads(ksymres_lines *lines) {
    const std::lock_guard lock(lines->mutex);
    lines->resolver.finder().forbid_downloads();
}

void ksr::set_notice_style(ksymres_lines *lines, const NoticeStyle &style) {
    const std::lock_guard lock(lines->mutex);
    lines->resolver.finder().style = style;
}

namespace {

// Large batches are cut up, so that the copies stay small.
constexpr size_t chunk_size = 16384;

// Two pointers and a padded status.
constexpr size_t first_source_size = 3 * sizeof(void *);

// Has find(first) fill lines->sources for each chunk, and hands the answers over.
template <class Find>
int answer(ksymres_lines *lines, const void *questions, size_t count, ksymres_source *sources,
           size_t source_size, Find find) {
    require_arguments(lines && (count == 0 || (questions && sources)));
    require(is_element_size(source_size, first_source_size, sizeof(ksymres_source)),
            "source_size is not sizeof(struct ksymres_source)");
    const std::lock_guard lock(lines->mutex);
    size_t done = 0;
    do {
        lines->sources.resize(std::min(count - done, chunk_size));
        find(done);
        for (const ksymres_source &source : lines->sources)
            copy_struct(reinterpret_cast<char *>(sources) + done++ * source_size, source_size,
                        &source, sizeof source);
    } while (done < count);
    return 0;
}

// The call is before its return address. Only %pB prints an offset that equals the size.
void step_back_to_call(ksymres_symbol &symbol, unsigned flags) {
    if (symbol.offset != 0 &&
        ((flags & KSYMRES_RESOLVE_BACKTRACE) || symbol.offset == symbol.size)) {
        symbol.address -= symbol.address != 0;
        --symbol.offset;
        --symbol.image_offset;
    }
}

} // namespace

int ksymres_lines_open(const ksymres_lines_options *given, ksymres_lines **lines) {
    return guarded([&] {
        require_arguments(lines);
        *lines = nullptr;
        const ksymres_lines_options options = read_options(given);
        require_known_flags(options.flags, KSYMRES_LINES_ALWAYS_INDEX);
        require(options.reserved == 0, "a reserved option is set");
        std::vector<std::string> paths;
        for (const char *const *path = options.paths; path && *path; ++path)
            paths.emplace_back(*path);
        *lines = new ksymres_lines{{paths,
                                    options.release ? options.release : "",
                                    (options.flags & KSYMRES_LINES_ALWAYS_INDEX) != 0,
                                    {options.notify, options.context}}};
        return 0;
    });
}

void ksymres_lines_close(ksymres_lines *lines) {
    delete lines;
}

int ksymres_lines_find(ksymres_lines *lines, const ksymres_symbol *symbols, size_t count,
                       size_t symbol_size, unsigned flags, ksymres_source *sources,
                       size_t source_size) {
    return guarded([&] {
        require_known_flags(flags, KSYMRES_RESOLVE_BACKTRACE);
        require_symbol_size(symbol_size);
        return answer(lines, symbols, count, sources, source_size, [&](size_t next) {
            lines->symbols.resize(lines->sources.size());
            for (ksymres_symbol &symbol : lines->symbols) {
                copy_struct(&symbol, sizeof symbol,
                            reinterpret_cast<const char *>(symbols) + next++ * symbol_size,
                            symbol_size);
                step_back_to_call(symbol, flags);
            }
            lines->resolver.find(lines->symbols, lines->sources);
        });
    });
}

int ksymres_lines_find_addresses(ksymres_lines *lines, const char *path, const char *section,
                                 const uint64_t *addresses, size_t count, ksymres_source *sources,
                                 size_t source_size) {
    return guarded([&] {
        return answer(lines, addresses, count, sources, source_size, [&](size_t first) {
            lines->resolver.find_addresses(
                path, section, {addresses + first, lines->sources.size()}, lines->sources);
        });
    });
}
