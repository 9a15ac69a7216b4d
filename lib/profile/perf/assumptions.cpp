// SPDX-License-Identifier: MIT
#include "profile/perf/assumptions.hpp"

#include "base/failure.hpp"

namespace ksr {
namespace {

std::string list_some(const std::set<std::string> &subjects) {
    constexpr size_t most = 4;
    std::string text;
    size_t count = 0;
    for (const std::string &subject : subjects) {
        if (count == most)
            return text + " and " + std::to_string(subjects.size() - most) + " more";
        text += (count++ == 0 ? "" : ", ") + subject;
    }
    return text;
}

std::string describe(Assumptions::Kind kind, const std::string &subjects) {
    switch (kind) {
    case Assumptions::program_stayed:
        return "BPF code that the symbols no longer have is taken to have stayed until perf "
               "stopped: " +
               subjects + ". perf record -a would confirm that";
    case Assumptions::module_stayed:
        return "modules that have been unloaded are taken to have stayed until perf stopped: " +
               subjects + ". perf record -a -e cycles -e module:module_free would confirm that";
    case Assumptions::same_build:
        return "modules in the symbols are taken to be the builds that perf saw: " + subjects +
               ". perf record --buildid-all would confirm that, if the symbols have build IDs";
    case Assumptions::same_file:
        return "the names of modules that have been unloaded come from " + subjects +
               ", which perf record --buildid-all would confirm";
    }
    return {};
}

} // namespace

void Assumptions::report() const {
    for (const auto &[kind, subjects] : subjects_)
        warn(describe(kind, list_some(subjects)));
}

} // namespace ksr
