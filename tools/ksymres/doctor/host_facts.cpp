// SPDX-License-Identifier: MIT
#include "ksymres/doctor/host_facts.hpp"

#include "base/error.hpp"
#include "base/input.hpp"
#include "host/host.hpp"

#include <cstdio>
#include <cstdlib>
#include <glob.h>
#include <memory>
#include <unistd.h>

namespace ksr::tool::host {
namespace {

// Empty if it cannot be read.
std::string content_of(const std::string &path) {
    try {
        return read_file(path, 64 << 20);
    } catch (const Error &) {
        return "";
    }
}

std::string output_of(const char *command) {
    const std::unique_ptr<FILE, int (*)(FILE *)> stream(popen(command, "re"), pclose);
    std::string text;
    for (int byte = 0; stream && (byte = std::fgetc(stream.get())) != EOF;)
        text += static_cast<char>(byte);
    return text;
}

// The value in a line such as "key:   value".
std::string field(std::string_view text, const std::string &key) {
    while (!text.empty())
        if (std::string_view line = take_line(text); line.starts_with(key + ':')) {
            line.remove_prefix(key.size() + 1);
            line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
            return std::string(line.substr(0, line.find('\n')));
        }
    return "";
}

// The module's path in the index that depmod wrote to a folder, or nothing.
std::string indexed_kmod(const std::string &folder) {
    const std::string index = content_of(folder + "/modules.dep");
    for (std::string_view rest = index; !rest.empty();) {
        const std::string_view line = take_line(rest);
        const std::string_view file = line.substr(0, line.find(':'));
        if (file.substr(file.rfind('/') + 1).starts_with("ksymres.ko"))
            return folder + '/' + std::string(file);
    }
    return "";
}

} // namespace

bool exists(const std::string &path) {
    return access(path.c_str(), F_OK) == 0;
}

std::vector<std::string> matching_paths(const std::string &pattern) {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t *)> owner(&found, globfree);
    if (glob(pattern.c_str(), 0, nullptr, &found) != 0) // NOLINT(concurrency-mt-unsafe)
        return {};
    return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

bool has_proc() {
    return exists("/proc/self");
}

bool lacks_module_support() {
    // A container may hide all of /proc but its processes.
    return exists("/proc/version") && !exists("/proc/modules");
}

bool in_container() {
    return exists("/.dockerenv") || exists("/run/.containerenv") ||
           exists("/run/systemd/container") || std::getenv("container") ||
           std::getenv("KUBERNETES_SERVICE_HOST");
}

bool enforces_signatures() {
    const std::string lockdown = first_line("/sys/kernel/security/lockdown");
    return first_line("/sys/module/module/parameters/sig_enforce") == "Y" ||
           (!lockdown.empty() && !lockdown.starts_with("[none]"));
}

std::optional<bool> trusts_signer(std::string_view signer) {
    const std::string keys = content_of("/proc/keys");
    std::optional<bool> trusted;
    for (std::string_view rest = keys; !rest.empty() && trusted != true;)
        // The type's name is cut to nine letters.
        if (const std::string_view key = take_line(rest); key.find(" asymmetri ") != key.npos)
            trusted = key.find(' ' + std::string(signer) + ": ") != key.npos;
    return trusted;
}

std::vector<std::string> kernels_with_kmod() {
    std::vector<std::string> releases;
    for (const std::string &folder : matching_paths("/lib/modules/*"))
        if (exists(indexed_kmod(folder)))
            releases.push_back(folder.substr(folder.rfind('/') + 1));
    return releases;
}

std::optional<KmodFile> installed_kmod() {
    const std::string path = indexed_kmod("/lib/modules/" + kernel_release());
    if (!exists(path))
        return std::nullopt;
    // modinfo knows every compression and signature format that this system's modules use.
    const std::string info = output_of("PATH=/usr/sbin:/sbin:$PATH modinfo ksymres 2>/dev/null");
    const std::string magic = field(info, "vermagic");
    return KmodFile{path, field(info, "version"), magic.substr(0, magic.find(' ')),
                    field(info, "signer")};
}

} // namespace ksr::tool::host
