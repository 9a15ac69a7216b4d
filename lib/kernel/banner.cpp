// SPDX-License-Identifier: MIT
#include "kernel/banner.hpp"

#include <algorithm>
#include <cstdint>

namespace ksr {
namespace {

constexpr std::string_view lead = "Linux version ";
constexpr size_t longest_release = 64;

} // namespace

std::string release_at(std::string_view text) {
    text = text.substr(0, longest_release);
    // The caller may make a file's name of it.
    return {text.begin(),
            std::ranges::find_if(text, [](uint8_t c) { return c <= ' ' || c > '~' || c == '/'; })};
}

std::string release_in_banner(std::string_view banner) {
    return banner.starts_with(lead) ? release_at(banner.substr(lead.size())) : "";
}

std::string find_release(std::string_view image) {
    for (size_t at = 0; (at = image.find(lead, at)) != std::string_view::npos; ++at) {
        // Other strings start with the same words, and go on with %s.
        std::string release = release_in_banner(image.substr(at));
        if (!release.empty() && release[0] >= '0' && release[0] <= '9')
            return release;
    }
    return {};
}

} // namespace ksr
