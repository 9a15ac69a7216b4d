// SPDX-License-Identifier: MIT
//
// What `ksymres doctor` reads about this machine. Nothing here changes it.
#pragma once

#include "host/host.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ksr::tool::host {

bool exists(const std::string &path);
std::vector<std::string> matching_paths(const std::string &pattern);

bool has_proc();
bool lacks_module_support();
bool in_container();

// Whether the kernel refuses modules that no trusted key has signed.
bool enforces_signatures();
// Nothing if this user cannot see the kernel's keys.
std::optional<bool> trusts_signer(std::string_view signer);

// The kernels that modprobe would find a ksymres.ko for.
std::vector<std::string> kernels_with_kmod();

// What is not known is empty.
struct KmodFile {
    std::string path;
    std::string version;
    std::string built_for;
    std::string signer;
};

// The ksymres.ko that modprobe would load now.
std::optional<KmodFile> installed_kmod();

} // namespace ksr::tool::host
