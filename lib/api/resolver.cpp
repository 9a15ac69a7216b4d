// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "api/handle.hpp"
#include "base/output_file.hpp"
#include "core/grammar.hpp"

using namespace ksr;

namespace {

SourceRequest request_of(const ksymres_options &options) {
    require(backend_name(options.backend), "the backend is not one that exists");
    require(options.reserved == 0, "a reserved option is set");
    require_known_flags(options.flags, KSYMRES_OPEN_ATTACH_NOTHING | KSYMRES_OPEN_STAY_PRIVILEGED |
                                           KSYMRES_OPEN_GUESS);
    return {.backend = static_cast<ksymres_backend>(options.backend),
            .path = options.path ? std::optional<std::string>(options.path) : std::nullopt,
            .slide = options.slide,
            .flags = options.flags};
}

int visit_module(const Module &module, ksymres_module_visitor visit, void *context) {
    std::vector<ksymres_module_region> regions;
    std::vector<const ksymres_module_region *> pointers;
    regions.reserve(module.regions.size());
    pointers.reserve(module.regions.size());
    for (const auto &[kind, range] : module.regions)
        pointers.push_back(
            &regions.emplace_back(ksymres_module_region{range.start, range.size, kind}));
    const ksymres_module described{module.name.c_str(),
                                   module.build_id.empty() ? nullptr : module.build_id.c_str(),
                                   pointers.data(), pointers.size()};
    return visit(&described, context);
}

} // namespace

int ksymres_open(const ksymres_options *options, ksymres **resolver) {
    return guarded(nullptr, [&] {
        require_arguments(resolver);
        *resolver = nullptr;
        *resolver = new ksymres{Symbolizer(request_of(read_options(options)))};
        return 0;
    });
}

void ksymres_close(ksymres *resolver) {
    delete resolver;
}

ksymres_backend ksymres_get_backend(ksymres *resolver) {
    return resolver->symbolizer.backend();
}

const char *ksymres_backend_name(ksymres_backend backend) {
    return backend_name(backend);
}

int ksymres_get_kernel(ksymres *resolver, const ksymres_kernel **kernel) {
    return guarded(resolver, [&] {
        require_arguments(resolver && kernel);
        *kernel = &resolver->symbolizer.kernel();
        return 0;
    });
}

int ksymres_get_generation(ksymres *resolver, uint64_t *generation) {
    return guarded(resolver, [&] {
        require_arguments(resolver && generation);
        const Generation current = resolver->symbolizer.generation();
        *generation = current.number;
        return current.timed ? 1 : 0;
    });
}

const char *ksymres_region_name(ksymres_region region) {
    return region_name(region);
}

int ksymres_resolve(ksymres *resolver, const uint64_t *addresses, size_t count, unsigned flags,
                    ksymres_symbol *symbols, size_t symbol_size) {
    return guarded(resolver, [&] {
        require_arguments(resolver && (count == 0 || (addresses && symbols)));
        require_known_flags(flags, KSYMRES_RESOLVE_BACKTRACE | KSYMRES_RESOLVE_LOCATE);
        fill_symbols(symbols, count, symbol_size, [&](Symbol *ours) {
            resolver->symbolizer.resolver().resolve({addresses, count}, flags, ours);
        });
        return 0;
    });
}

size_t ksymres_format(const ksymres_symbol *symbol, unsigned flags, char *buffer,
                      size_t buffer_size) {
    return format_symbol(*symbol, flags, {buffer, buffer_size});
}

int ksymres_lookup(ksymres *resolver, const char *pattern, ksymres_entry_visitor visit,
                   void *context) {
    return guarded(resolver, [&] {
        require_arguments(resolver && visit);
        return resolver->symbolizer.lookup_batch(
            {&pattern, 1},
            [&](size_t, const ksymres_entry &entry) { return visit(&entry, context); });
    });
}

int ksymres_lookup_batch(ksymres *resolver, const char *const *patterns, size_t count,
                         ksymres_match_visitor visit, void *context) {
    return guarded(resolver, [&] {
        require_arguments(resolver && visit && (patterns || count == 0));
        return resolver->symbolizer.lookup_batch({patterns, count},
                                                 [&](size_t index, const ksymres_entry &entry) {
                                                     return visit(index, &entry, context);
                                                 });
    });
}

int ksymres_list_modules(ksymres *resolver, ksymres_module_visitor visit, void *context) {
    return guarded(resolver, [&] {
        require_arguments(resolver && visit);
        for (const Module &module : resolver->symbolizer.modules())
            if (const int stop = visit_module(module, visit, context))
                return stop;
        return 0;
    });
}

int ksymres_save_snapshot(ksymres *resolver, const char *path, const uint64_t *hits,
                          size_t hit_count) {
    return guarded(resolver, [&] {
        require_arguments(resolver && path);
        OutputFile file(path, OutputFile::Access::owner_only, {resolver->symbolizer.path()});
        file.replace(resolver->symbolizer.snapshot(hits ? std::optional(std::span(hits, hit_count))
                                                        : std::nullopt));
        return 0;
    });
}
