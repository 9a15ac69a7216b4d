// SPDX-License-Identifier: MIT
#include "profile/perf/same_boot.hpp"

#include "base/failure.hpp"
#include "base/hex.hpp"

namespace ksr {

void refuse_other_boot(const std::string &difference) {
    throw Failure(exit_bad_input,
                  "the recording and the symbols are not of the same boot: " + difference +
                      "; give --snapshot FILE, as saved by `ksymres snapshot` at the recording");
}

Builds compare_builds(const Recording &recording, const std::string &module, const char *actual) {
    const auto recorded = recording.build_ids.find(module);
    if (!actual || !*actual || recorded == recording.build_ids.end() || recorded->second.empty())
        return Builds::unknown;
    // Older versions of perf pad a short build ID with zeros.
    const std::string &id = recorded->second;
    return id.starts_with(actual) || std::string_view(actual).starts_with(id) ? Builds::same
                                                                              : Builds::different;
}

void require_same_build(const Recording &recording, const std::string &module, const char *actual) {
    if (compare_builds(recording, module, actual) == Builds::different)
        refuse_other_boot((module.empty() ? "the kernel" : "the module " + module) +
                          " had the build ID " + recording.build_ids.at(module) + ", not " +
                          actual);
}

void require_same_kernel(const Recording &recording, const ksymres_kernel &kernel) {
    if (kernel.release && !recording.release.empty() && recording.release != kernel.release)
        refuse_other_boot("the kernel was " + recording.release + ", not " + kernel.release);
    require_same_build(recording, "", kernel.build_id);
}

void require_same_address(const Recording &recording, uint64_t actual) {
    if (actual == 0)
        throw Failure(exit_bad_input, "the symbols lack " + recording.reference_name +
                                          ", which perf needs; a snapshot must be a whole one");
    if (actual != recording.reference_address)
        refuse_other_boot(recording.reference_name + " was at " + hex(recording.reference_address) +
                          ", not " + hex(actual));
}

} // namespace ksr
