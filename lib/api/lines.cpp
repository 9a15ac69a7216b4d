// SPDX-License-Identifier: MIT
#include "lines/lines.hpp"

#include "api/boundary.hpp"
#include "api/handle.hpp"

using namespace ksr;

struct ksymres_lines {
    Lines lines;
};

namespace {

// Two pointers and a padded status.
constexpr size_t first_source_size = 3 * sizeof(void *);

void require_sources(const ksymres_lines *lines, const void *questions, size_t count,
                     const ksymres_source *sources, size_t source_size) {
    require_arguments(lines && (count == 0 || (questions && sources)));
    require(is_element_size(source_size, first_source_size, sizeof(ksymres_source)),
            "source_size is not sizeof(struct ksymres_source)");
}

} // namespace

int ksymres_lines_open(const ksymres_lines_options *given, ksymres_lines **lines) {
    return guarded(nullptr, [&] {
        require_arguments(lines);
        *lines = nullptr;
        const ksymres_lines_options options = read_options(given);
        require_known_flags(options.flags, KSYMRES_LINES_ALWAYS_INDEX);
        require(options.reserved == 0, "a reserved option is set");
        std::vector<std::string> paths;
        for (const char *const *path = options.paths; path && *path; ++path)
            paths.emplace_back(*path);
        *lines = new ksymres_lines{Lines({paths,
                                          options.release ? options.release : "",
                                          (options.flags & KSYMRES_LINES_ALWAYS_INDEX) != 0,
                                          {options.notify, options.context},
                                          {},
                                          {.is_other_boot = options.release != nullptr}})};
        return 0;
    });
}

void ksymres_lines_close(ksymres_lines *lines) {
    delete lines;
}

int ksymres_lines_find(ksymres_lines *lines, const ksymres_symbol *symbols, size_t count,
                       size_t symbol_size, unsigned flags, ksymres_source *sources,
                       size_t source_size) {
    return guarded(nullptr, [&] {
        require_known_flags(flags, KSYMRES_RESOLVE_BACKTRACE);
        require_symbol_size(symbol_size);
        require_sources(lines, symbols, count, sources, source_size);
        std::vector<Symbol> converted(symbol_size == sizeof(Symbol) ? 0 : count);
        copy_structs(converted.data(), sizeof(Symbol), symbols, symbol_size, converted.size());
        std::vector<ksymres_source> found;
        lines->lines.find({converted.empty() ? symbols : converted.data(), count}, found, flags);
        copy_structs(sources, source_size, found.data(), sizeof(ksymres_source), count);
        return 0;
    });
}

int ksymres_lines_find_addresses(ksymres_lines *lines, const char *path, const char *section,
                                 const uint64_t *addresses, size_t count, ksymres_source *sources,
                                 size_t source_size) {
    return guarded(nullptr, [&] {
        require_sources(lines, addresses, count, sources, source_size);
        std::vector<ksymres_source> found;
        lines->lines.find_addresses(path, section, {addresses, count}, found);
        copy_structs(sources, source_size, found.data(), sizeof(ksymres_source), count);
        return 0;
    });
}

int ksymres_lines_search(ksymres_lines *lines, ksymres *resolver, const ksymres_query *given,
                         ksymres_place_visitor visit, void *context) {
    return guarded(resolver, [&] {
        require_arguments(lines && given && visit);
        const ksymres_query query = read_options(given);
        require(query.text && *query.text, "the query has no text");
        require(query.type <= KSYMRES_QUERY_FUNCTIONS, "the query's type is not one that exists");
        require((query.line != 0) == (query.type == KSYMRES_QUERY_LINE),
                "a query for a line needs its number, and no other query has one");

        return lines->lines.search(
            resolver ? &resolver->symbolizer : nullptr, query,
            [&](const ksymres_place &place) { return visit(&place, context); });
    });
}
