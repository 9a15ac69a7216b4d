// SPDX-License-Identifier: MIT
#include "run/launcher/program_search.hpp"

#include "base/path.hpp"
#include "base/words.hpp"
#include "run/launcher/installation.hpp"
#include "run/settings.hpp"

#include <climits>
#include <cstdlib>
#include <sys/stat.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

bool is_wrapper(std::string_view path) {
    return words::skip_back(path, preload::wrapper_file) && path.ends_with("/ksymres/");
}

bool is_program(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
}

template <class Accept>
std::string search_path(const std::string &name, Accept accept) {
    if (name.find('/') != std::string::npos)
        return accept(name) ? name : "";
    const char *variable = std::getenv("PATH");
    std::string_view folders = variable ? variable : "/bin:/usr/bin";
    for (size_t end = 0; end != std::string_view::npos; folders.remove_prefix(end + 1)) {
        end = folders.find(':');
        std::string path(folders.substr(0, end));
        if (accept(path.append(path.empty() ? "./" : "/").append(name)))
            return path;
    }
    return "";
}

} // namespace

bool is_wrapper_link(const std::string &path) {
    char target[PATH_MAX];
    const ssize_t length = readlink(path.c_str(), target, sizeof target);
    return length > 0 && is_wrapper({target, static_cast<size_t>(length)});
}

std::string find_program(const std::string &name) {
    return search_path(name, is_program);
}

std::string find_unwrapped_program(const std::string &name) {
    return search_path(name, [](const std::string &path) {
        return is_program(path) && !is_wrapper(real_path(path));
    });
}

} // namespace ksr::tool
