// SPDX-License-Identifier: MIT
//
// The links that make a plain command run through ksymres. Failures are exit_bad_input.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace ksr::tool {

inline constexpr const char *default_link_folder = "/usr/local/bin";

// These return the paths of the links. They change nothing unless they can do it for every tool.
std::vector<std::string> add_links(const std::string &folder, std::span<const std::string> tools);
std::vector<std::string> remove_links(const std::string &folder,
                                      std::span<const std::string> tools);

// Removes every link to this installation from a folder.
std::vector<std::string> remove_all_links(const std::string &folder);

// The default one, and those where root has added links.
std::vector<std::string> link_folders();

} // namespace ksr::tool
