// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "api/handle.hpp"
#include "oops/pointer/open_explainer.hpp"

#include <mutex>

using namespace ksr;

struct ksymres_explainer {
    Explainer explainer;
    std::mutex mutex;
};

namespace {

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
    return guarded(nullptr, [&] {
        require_arguments(explainer);
        *explainer = nullptr;
        const ksymres_explainer_options options = read_options(given);
        *explainer = new ksymres_explainer{open_explainer(
            options.resolver ? &options.resolver->symbolizer : nullptr, options.machine)};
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
    return guarded(nullptr, [&] {
        require_arguments(explainer && visit && (count == 0 || addresses));
        const std::lock_guard lock(explainer->mutex);
        int stop = 0;
        explainer->explainer.explain({addresses, count},
                                     [&](uint64_t value, const Explanation &found) {
                                         stop = visit_explanation(value, found, visit, context);
                                         return stop == 0;
                                     });
        return stop;
    });
}
