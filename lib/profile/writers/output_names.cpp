// SPDX-License-Identifier: MIT
#include "profile/writers/writers.hpp"

#include <algorithm>
#include <initializer_list>
#include <strings.h>

namespace ksr {
namespace {

// In either case.
bool has_ending(std::string_view path, std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view ending) {
        return path.size() >= ending.size() &&
               strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0;
    });
}

} // namespace

bool promises_picture(std::string_view path) {
    return has_ending(path,
                      {".svg", ".svgz", ".png", ".jpg", ".jpeg", ".gif", ".pdf", ".htm", ".html"});
}

std::optional<std::string> form_for_name(std::string_view path) {
    if (has_ending(path, {".svg"}))
        return "svg";
    if (has_ending(path, {".folded", ".collapsed"}))
        return "folded";
    if (has_ending(path, {".pprof", ".pb", ".prof", ".pprof.gz", ".pb.gz", ".prof.gz"}))
        return "pprof";
    if (promises_picture(path) ||
        has_ending(path, {".json", ".csv", ".gz", ".xz", ".zst", ".bz2", ".zip"}))
        return std::nullopt;
    return "top";
}

} // namespace ksr
