// SPDX-License-Identifier: MIT
#include "profile/perf/reasons.hpp"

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

} // namespace

std::string Reasons::text() const {
    std::string text;
    for (const auto &[reason, subjects] : subjects_) {
        std::string line = reason;
        if (const size_t place = line.find("{}"); place != line.npos)
            line.replace(place, 2, list_some(subjects));
        text += "\n  " + line;
    }
    return text;
}

} // namespace ksr
