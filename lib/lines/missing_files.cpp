// SPDX-License-Identifier: MIT
#include "lines/missing_files.hpp"

#include "base/escape.hpp"
#include "lines/distributions.hpp"

#include <algorithm>

namespace ksr {
namespace {

using Search = Finder::Search;

constexpr size_t most_reports = 8;
constexpr size_t most_names = 8;
constexpr size_t most_details = 16;
constexpr size_t longest_name = 64;

bool lacks_core(std::span<const Search> failures) {
    return std::ranges::count(failures, "", &Search::module) != 0;
}

// Whether the right file was there, but could not be read.
bool are_unusable(std::span<const Search> failures) {
    return std::ranges::all_of(failures, &Search::met_unusable_file);
}

std::string headline(std::span<const Search> failures) {
    std::string names;
    for (const Search &search : failures.first(std::min(failures.size(), most_names))) {
        names += names.empty() ? "" : ", ";
        names += search.module.empty()
                     ? "the kernel"
                     : "module " + printable(search.module.substr(0, longest_name));
        if (failures.size() <= 3 && is_build_id(search.build_id))
            names += " (build ID " + search.build_id + ')';
    }
    if (failures.size() > most_names)
        names += " and " + std::to_string(failures.size() - most_names) + " more";
    return "no source lines for " + names +
           (are_unusable(failures) ? ": the debug file cannot be used"
                                   : ": no debug file was found");
}

std::string details(std::span<const Search> failures, std::vector<std::string> Search::*list,
                    const char *lead) {
    std::vector<std::string_view> told;
    std::string text;
    for (const Search &search : failures)
        for (const std::string &item : search.*list) {
            if (std::ranges::count(told, item) != 0)
                continue;
            if (told.size() == most_details)
                return text + "\n  and more";
            told.emplace_back(item);
            text.append("\n  ").append(lead).append(printable(item));
        }
    return text;
}

} // namespace

std::string MissingFiles::advise(std::span<const Search> failures) const {
    const std::string paths = finder_.style.paths_option,
                      release_option = finder_.style.release_option;
    if (std::ranges::all_of(failures, &Search::is_out_of_tree))
        return "";
    // A build ID that is not the running kernel's says nothing about the release.
    const Search &first = failures.front();
    const bool is_assumed = finder_.given_release().empty();
    const bool is_foreign = is_assumed && !first.build_id.empty() && is_plain_name(first.module) &&
                            first.build_id != loaded_build_id(first.module);
    const std::string &release = finder_.release();
    if (!is_foreign && !lacks_core(failures) && is_plain_name(release) &&
        is_debug_package_installed(release))
        return "\n  The kernel's debug package is installed, but lacks it. For a module that was "
               "built "
               "apart, give its unstripped .ko with " +
               paths + '.';
    return "\n  " +
           (is_foreign ? "Install that kernel's debug package"
                       : printable(package_advice(release))) +
           ", name a folder with " + paths + ", or set DEBUGINFOD_URLS." +
           (is_assumed && !is_foreign
                ? "\n  The running kernel was assumed; for another, give " + release_option + '.'
                : "");
}

void MissingFiles::report() {
    const std::vector<Search> failures = std::exchange(failures_, {});
    if (failures.empty())
        return;
    const bool misses_core = lacks_core(failures);
    const bool missed_core = std::exchange(misses_core_, misses_core_ || misses_core);
    const bool is_news = reports_ == 0 || (misses_core && !missed_core);
    std::string apart;
    for (const Search &search : failures)
        if (search.is_out_of_tree && apart.size() < most_names * longest_name)
            apart += (apart.empty() ? "" : ", ") + printable(search.module.substr(0, longest_name));
    if (!apart.empty())
        apart = "\n  A module that was built apart is in no debug package: give the unstripped .ko "
                "of " +
                apart + " with " + finder_.style.paths_option + '.';
    if (!is_news && missed_core && !misses_core && apart.empty())
        return;
    ++reports_;
    if (are_unusable(failures) && reports_ <= most_reports)
        notices_.warn(headline(failures) + details(failures, &Search::refusals, ""));
    else if (is_news)
        notices_.warn(headline(failures) + details(failures, &Search::refusals, "") +
                      details(failures, &Search::places, "looked in ") + advise(failures) + apart);
    else if (reports_ <= most_reports)
        notices_.warn(headline(failures) +
                      (apart.empty() ? "" : details(failures, &Search::refusals, "") + apart));
    else if (reports_ == most_reports + 1)
        notices_.warn("more debug files are missing; they will not be named");
}

} // namespace ksr
