// SPDX-License-Identifier: MIT
#include "run/launcher/wrapper_links.hpp"

#include "base/checksum.hpp"
#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/folder.hpp"
#include "base/path.hpp"
#include "base/words.hpp"
#include "run/launcher/installation.hpp"
#include "run/launcher/program_search.hpp"
#include "run/settings.hpp"

#include <algorithm>
#include <sys/stat.h>

namespace ksr::tool {
namespace {

// Holds a link to each folder that --dir has named, so that uninstalling can find them.
constexpr const char *state_folder = "/var/lib/ksymres";

std::string record_of(const std::string &folder) {
    return state_folder + ("/wrapped-" + std::to_string(checksum(real_path(folder))));
}

void remember_folder(const std::string &folder) {
    if (geteuid() != 0 || real_path(folder) == real_path(default_link_folder))
        return;
    mkdir(state_folder, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
    if (symlink(real_path(folder).c_str(), record_of(folder).c_str()) != 0 && errno != EEXIST)
        warn("uninstalling will not find the links in " + folder + ": cannot write in " +
             state_folder + ": " + error_text(errno));
}

void forget_folder_if_unused(const std::string &folder) {
    if (std::ranges::none_of(
            list_folder(folder),
            [&](const FolderEntry &entry) { return is_wrapper_link(folder + '/' + entry.name); }) &&
        unlink(record_of(folder).c_str()) == 0)
        rmdir(state_folder);
}

[[noreturn]] void refuse_change(const std::string &action, int code) {
    throw Failure(exit_bad_input, "cannot " + action + ": " + error_text(code) +
                                      (code == EACCES ? "; run with sudo" : ""));
}

// Each place must be free, or hold a link of ours.
std::vector<std::string> link_paths(const std::string &folder, std::span<const std::string> tools) {
    std::vector<std::string> paths;
    for (const std::string &tool : tools) {
        if (tool.empty() || words::contains(tool, "/"))
            throw Failure(exit_bad_input,
                          "'" + tool + "' is not a command's name; give it as you would type it");
        std::string path = (folder + '/').append(tool);
        if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !is_wrapper_link(path))
            throw Failure(exit_bad_input,
                          path + " is not a link of ksymres's, so it stays; --dir can name a "
                                 "folder that comes earlier in PATH");
        if (std::ranges::count(paths, path) == 0)
            paths.push_back(std::move(path));
    }
    return paths;
}

// False if there was none.
bool remove_link(const std::string &path) {
    if (unlink(path.c_str()) == 0)
        return true;
    if (const int code = errno; code != ENOENT)
        refuse_change("remove " + path, code);
    return false;
}

} // namespace

std::vector<std::string> add_links(const std::string &folder, std::span<const std::string> tools) {
    const std::string wrapper = installed_file(preload::wrapper_file);
    std::vector<std::string> paths = link_paths(folder, tools);
    for (const std::string &tool : tools) {
        const std::string program = find_unwrapped_program(tool);
        if (program.empty())
            throw Failure(exit_bad_input, "there is no command '" + tool + "' in PATH");
        if (real_path(program) == own_path())
            throw Failure(exit_bad_input, "ksymres cannot wrap itself");
    }
    for (const std::string &path : paths) {
        remove_link(path);
        if (const int failed = symlink(wrapper.c_str(), path.c_str()), code = errno; failed)
            refuse_change("make " + path, code);
        remember_folder(folder);
    }
    return paths;
}

std::vector<std::string> remove_links(const std::string &folder,
                                      std::span<const std::string> tools) {
    std::vector<std::string> paths = link_paths(folder, tools);
    std::erase_if(paths, [](const std::string &path) { return !remove_link(path); });
    forget_folder_if_unused(folder);
    return paths;
}

std::vector<std::string> remove_all_links(const std::string &folder) {
    const std::string wrapper = installed_file(preload::wrapper_file);
    std::vector<std::string> tools;
    for (const FolderEntry &entry : list_folder(folder))
        if (const std::string path = folder + '/' + entry.name;
            is_wrapper_link(path) && (real_path(path) == wrapper || real_path(path).empty()))
            tools.push_back(entry.name);
    std::ranges::sort(tools);
    return remove_links(folder, tools);
}

std::vector<std::string> link_folders() {
    std::vector<std::string> folders{default_link_folder};
    for (const FolderEntry &entry : list_folder(state_folder)) {
        const std::string record = std::string(state_folder) + '/' + entry.name;
        if (!entry.name.starts_with("wrapped-"))
            continue;
        if (std::string folder = real_path(record); !folder.empty())
            folders.push_back(std::move(folder));
        else
            unlink(record.c_str());
    }
    return folders;
}

} // namespace ksr::tool
