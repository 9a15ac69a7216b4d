// SPDX-License-Identifier: MIT
#include "api/backends.hpp"
#include "api/boundary.hpp"
#include "api/handle.hpp"
#include "api/resolver_names.hpp"
#include "api/target.hpp"
#include "explain/explainer.hpp"
#include "explain/records/opening.hpp"
#include "formats/symbol_files.hpp"
#include "host/host.hpp"

#include <mutex>

using namespace ksr;

struct ksymres_explainer {
    std::unique_ptr<Names> names;
    Explainer explainer;
    std::mutex turn;
};

namespace {

bool is_running(ksymres *resolver) {
    // A file of symbols names no boot.
    const BackendUse use = use_of(ksymres_get_backend(resolver));
    return use.running_kernel && (!use.file || resolver->resolver.kernel().boot_id);
}

Explainer::Kernel kernel_of(const ksymres_explainer_options &options) {
    ksymres *resolver = options.resolver;
    Explainer::Kernel kernel{.target = resolver ? target_of(resolver) : running_target(),
                             .is_running = resolver ? is_running(resolver) : !options.machine};
    if (options.machine) {
        const Target named = Target::of_machine(options.machine, kernel.target.text_start);
        if (Target::of_machine(options.machine).architecture == Architecture::unknown)
            throw Error(
                EINVAL,
                "'" + std::string(options.machine) +
                    "' is not a machine such as x86_64, aarch64, riscv64, ppc64le or s390x");
        require(!resolver || kernel.target.architecture == Architecture::unknown ||
                    kernel.target.is(named.architecture, named.word_size),
                "the symbols are those of another kind of machine");
        kernel.target = named;
    }

    const Target target = kernel.target;
    if (resolver && kernel.is_running)
        kernel.open_records = [target] { return open_running_records(target); };
    else if (Dump *dump = resolver ? dump_of(*resolver->source) : nullptr)
        kernel.open_records = [=] { return open_dumped_records(*dump, resolver->resolver); };
    return kernel;
}

int visit_explanation(uint64_t value, const Explanation &found, ksymres_explanation_visitor visit,
                      void *context) {
    std::vector<ksymres_detail> details;
    std::vector<const ksymres_detail *> pointers;
    details.reserve(found.details.size());
    pointers.reserve(found.details.size());
    for (const auto &[key, text, number] : found.details)
        pointers.push_back(&details.emplace_back(
            ksymres_detail{key, text.empty() ? nullptr : text.c_str(), number}));
    const std::string description = found.description + found.as_number;
    const ksymres_explanation explanation{value, description.c_str(), pointers.data(),
                                          pointers.size(), found.kind};
    return visit(&explanation, context);
}

} // namespace

int ksymres_explainer_open(const ksymres_explainer_options *given, ksymres_explainer **explainer) {
    return guarded([&] {
        require_arguments(explainer);
        *explainer = nullptr;
        const ksymres_explainer_options options = read_options(given);
        Explainer::Kernel kernel = kernel_of(options);
        auto names = options.resolver ? std::make_unique<ResolverNames>(options.resolver) : nullptr;
        kernel.names = names.get();
        *explainer = new ksymres_explainer{std::move(names), Explainer(std::move(kernel))};
        return 0;
    });
}

void ksymres_explainer_close(ksymres_explainer *explainer) {
    delete explainer;
}

const char *ksymres_kind_name(ksymres_kind kind) {
    return kind_name(kind);
}

int ksymres_explain(ksymres_explainer *explainer, const uint64_t *addresses, size_t count,
                    ksymres_explanation_visitor visit, void *context) {
    return guarded([&] {
        require_arguments(explainer && visit && (count == 0 || addresses));
        const std::lock_guard lock(explainer->turn);
        int stop = 0;
        explainer->explainer.explain({addresses, count},
                                     [&](uint64_t value, const Explanation &found) {
                                         stop = visit_explanation(value, found, visit, context);
                                         return stop == 0;
                                     });
        return stop;
    });
}
