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

BuildMatch compare_builds(const Recording &recording, const std::string &module,
                          const char *actual) {
    const auto recorded = recording.build_ids.find(module);
    return actual && recorded != recording.build_ids.end()
               ? compare_build_ids(recorded->second, actual)
               : BuildMatch::unknown;
}

void require_same_build(const Recording &recording, const std::string &module, const char *actual) {
    if (compare_builds(recording, module, actual) == BuildMatch::different)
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

void require_same_end(const Recording &recording, const Symbolizer &symbols) {
    if (symbols.kernel().release || symbols.kernel().build_id || recording.core_text.size == 0)
        return;
    const Symbol end = symbols.resolve(recording.core_text.end());
    if (end.status == KSYMRES_STATUS_CORE && end.offset != 0)
        refuse_other_boot("the kernel ended at " + hex(end.address) + ", which is inside " +
                          end.name);
}

} // namespace ksr
