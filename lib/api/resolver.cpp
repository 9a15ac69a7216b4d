// SPDX-License-Identifier: MIT
#include "api/backends.hpp"
#include "api/boundary.hpp"
#include "api/handle.hpp"
#include "api/target.hpp"
#include "core/grammar.hpp"
#include "formats/snapshot.hpp"
#include "formats/symbol_files.hpp"
#include "live/live_source.hpp"
#include "table/pattern.hpp"

using namespace ksr;

Target ksr::target_of(ksymres *resolver) {
    const auto held = resolver->resolver.lock();
    return resolver->source->identify().target;
}

namespace {

std::unique_ptr<MappedSource> open_source(const ksymres_options &options) {
    const BackendUse use = use_of(options.backend);
    require(use.running_kernel || use.file, "the backend is not one that exists");
    require(options.reserved == 0, "a reserved option is set");
    require_known_flags(options.flags, KSYMRES_OPEN_ATTACH_NOTHING | KSYMRES_OPEN_STAY_PRIVILEGED);
    const auto backend = static_cast<ksymres_backend>(options.backend);
    require(options.slide == 0 || (options.path && use.slide),
            "a slide goes only with a kallsyms or vmlinux file");
    if (!options.path) {
        require(use.running_kernel, "that backend needs the path of a file");
        return open_live_source(
            {.backend = backend,
             .may_attach = !(options.flags & KSYMRES_OPEN_ATTACH_NOTHING),
             .may_lose_privilege = !(options.flags & KSYMRES_OPEN_STAY_PRIVILEGED)});
    }
    require(use.file, "a path needs the kallsyms, vmlinux, snapshot or vmcore backend");
    return open_file_source(backend, options.path, options.slide);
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
    return guarded([&] {
        require_arguments(resolver);
        *resolver = nullptr;
        *resolver = new ksymres{open_source(read_options(options))};
        return 0;
    });
}

void ksymres_close(ksymres *resolver) {
    delete resolver;
}

ksymres_backend ksymres_get_backend(ksymres *resolver) {
    const auto held = resolver->resolver.lock();
    return resolver->source->backend();
}

const char *ksymres_backend_name(ksymres_backend backend) {
    static constexpr std::array names{"auto",     "module",  "netlink",  "bpf",
                                      "kallsyms", "vmlinux", "snapshot", "vmcore"};
    return static_cast<size_t>(backend) < names.size() ? names[backend] : nullptr;
}

int ksymres_get_kernel(ksymres *resolver, const ksymres_kernel **kernel) {
    return guarded(resolver, [&] {
        require_arguments(resolver && kernel);
        *kernel = &resolver->resolver.kernel();
        return 0;
    });
}

int ksymres_get_generation(ksymres *resolver, uint64_t *generation) {
    return guarded(resolver, [&] {
        require_arguments(resolver && generation);
        const auto held = resolver->resolver.lock();
        const Generation current = resolver->source->overall_generation();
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
            resolver->resolver.resolve({addresses, count}, flags, ours);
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
        const Pattern search(pattern ? pattern : "*");
        return search.visit_matches(resolver->map(search.scope()), [&](const ksymres_entry &entry) {
            return visit(&entry, context);
        });
    });
}

int ksymres_list_modules(ksymres *resolver, ksymres_module_visitor visit, void *context) {
    return guarded(resolver, [&] {
        require_arguments(resolver && visit);
        auto held = resolver->resolver.lock();
        const std::vector<Module> modules = resolver->source->modules("");
        held.unlock();
        for (const Module &module : modules)
            if (const int stop = visit_module(module, visit, context))
                return stop;
        return 0;
    });
}

int ksymres_save_snapshot(ksymres *resolver, const char *path, const uint64_t *hits,
                          size_t hit_count) {
    return guarded(resolver, [&] {
        require_arguments(resolver && path);
        KernelMap map = resolver->map(Scope::everything());
        if (hits)
            map = keep_hits(map, {hits, hit_count});
        replace_file(path, serialize_snapshot(map), 0600, Durability::durable);
        return 0;
    });
}
