// SPDX-License-Identifier: MIT
#include "lines/finder.hpp"

#include "base/folder.hpp"
#include "base/shared_library.hpp"
#include "core/module_name.hpp"
#include "host/host.hpp"
#include "lines/distributions.hpp"

#include <algorithm>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

namespace ksr {

bool is_plain_name(const std::string &name) {
    return !name.starts_with('.') && name.find('/') == name.npos;
}

bool is_build_id(const std::string &text) {
    return text.size() > 2 && text.size() <= 128 &&
           text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string loaded_build_id(const std::string &module) {
    return module.empty() ? kernel_build_id() : module_build_id(module);
}

namespace {

bool exists(const std::string &path) {
    return access(path.c_str(), F_OK) == 0;
}

std::string parent_of(const std::string &path) {
    const size_t slash = path.rfind('/');
    return slash == path.npos ? "." : path.substr(0, slash);
}

// Empty for a kernel, and nothing for any other file.
std::optional<std::string> module_in(std::string_view file_name) {
    if (std::string module = module_name_of(file_name); !module.empty())
        return module;
    for (const std::string_view suffix : {".xz", ".zst", ".gz", ".bz2", ".debug"})
        if (file_name.ends_with(suffix))
            file_name.remove_suffix(suffix.size());
    if (file_name == "vmlinux" ||
        (file_name.starts_with("vmlinux-") && !file_name.ends_with(".py")))
        return "";
    return std::nullopt;
}

std::string build_id_path(const std::string &folder, const std::string &build_id) {
    return folder + "/.build-id/" + build_id.substr(0, 2) + '/' + build_id.substr(2);
}

std::string perf_cache() {
    if (const char *chosen = secure_getenv("PERF_BUILDID_DIR"))
        return chosen;
    const char *home = secure_getenv("HOME");
    return std::string(home ? home : "") + "/.debug";
}

void add_once(std::vector<std::string> &list, const std::string &item) {
    if (std::find(list.begin(), list.end(), item) == list.end())
        list.push_back(item);
}

// A shortage says nothing about the file, so it ends the search.
void refuse(Finder::Search &search, const Error &error) {
    if (error.code() == ENOMEM || error.code() == EMFILE || error.code() == ENFILE)
        throw Error(error.code(), error.what());
    search.met_unusable_file |= error.code() == ENOTSUP || error.code() == ELIBACC;
    add_once(search.refusals, error.what());
}

std::string other_build(const std::string &path, const std::string &found,
                        const std::string &wanted) {
    return path + " is from another build: its build ID is " + (found.empty() ? "missing" : found) +
           ", not " + wanted;
}

bool is_loaded_out_of_tree(const Finder::Search &search) {
    const auto taints = try_read_file("/sys/module/" + search.module + "/taint");
    return taints && taints->find('O') != taints->npos &&
           search.build_id == loaded_build_id(search.module);
}

std::string no_dwarf(const std::string &path) {
    return path + " has no debug info";
}

// Null unless the image has the symbols of the code, where those are known.
std::unique_ptr<DebugImage> checked(Finder::Search &search, std::unique_ptr<DebugImage> image) {
    if (!image || !search.symbols || image->all_symbols().agrees_with(*search.symbols))
        return image;
    add_once(search.refusals,
             image->label() + " is from another build: its symbol table is not the one in use");
    return nullptr;
}

// A debug link without a build ID has only this to tell its file by.
uint32_t crc_of(const std::string &path) {
    struct Zlib : SharedLibrary {
        Zlib() : SharedLibrary("libz.so.1", "zlib1g") {}
        KSYMRES_IMPORT(crc32_z);
    };
    const FileReader file(path);
    const Bytes all = file.read(0, file.size());
    return loaded<Zlib>().crc32_z(0, reinterpret_cast<const Bytef *>(all.view.data()), file.size());
}

} // namespace

Finder::Finder(const Lines::Options &options)
    : style(options.style), evidence(options.evidence), notices_(options.notices),
      release_(options.release), running_release_(kernel_release()) {
    for (const std::string &path : options.paths) {
        struct stat status {};
        if (stat(path.c_str(), &status) != 0)
            throw_errno("cannot look for debug info in " + path);
        if (S_ISDIR(status.st_mode))
            folders_.push_back(path);
        else
            add_file(path);
    }
}

void Finder::add_file(const std::string &path) {
    auto file = std::make_unique<DebugFile>(path);
    const std::string name = path.substr(path.rfind('/') + 1);
    GivenFile given{path, file->is_module() ? module_in(name).value_or(name) : "",
                    file->build_id()};
    // Finding a kernel's release takes its symbols' names, unless the index tells.
    given.indexed = file->is_module() ? nullptr : DebugImage::from_index(given.build_id, path);
    given.release = given.indexed ? given.indexed->symbols().release() : file->release();
    if (!file->is_module())
        given.file = std::move(file);
    if (given.module.empty()) {
        if (release_.empty())
            release_ = given.release;
        // The modules of a build tree, and of a debug package that was only unpacked.
        const std::string folder = parent_of(path);
        const std::string packaged = folder + "/../lib/modules/" + given.release;
        if (exists(folder + "/modules.order") || folder.ends_with("/modules/" + given.release))
            folders_.push_back(folder);
        else if (!given.release.empty() && exists(packaged))
            folders_.push_back(packaged);
    }
    files_.push_back(std::move(given));
}

void Finder::require_same_build(const Search &search, const std::string &path,
                                const std::string &build_id, const std::string &release) const {
    if (!search.build_id.empty()) {
        if (build_id != search.build_id)
            throw Error(ESTALE, other_build(path, build_id, search.build_id));
        return;
    }
    if (!release_.empty() && !release.empty() && release != release_)
        throw Error(ESTALE, path + " is for " + release + ", but the symbols are from " + release_);
    // If the code names no release, a file of another release shows that this kernel is not meant.
    const std::string &meant = release.empty() ? release_ : release;
    if (!search.loaded_build_id.empty() && build_id != search.loaded_build_id &&
        (meant == running_release_ || (meant.empty() && !search.module.empty())))
        throw Error(ESTALE, other_build(path, build_id, search.loaded_build_id) +
                                ", which is loaded; for an earlier load or boot, give " +
                                style.release_option);
}

std::unique_ptr<DebugImage> Finder::image_of(std::unique_ptr<DebugFile> file, bool needs_dwarf) {
    dwarf::Download download;
    if (may_download_ && Debuginfod::is_configured())
        download = [&](const std::string &build_id) {
            return servers_.fetch(build_id, "a dwz file");
        };
    return DebugImage::from_file(std::move(file), notices_, download, needs_dwarf);
}

std::unique_ptr<DebugImage> Finder::load(Search &search, const std::string &path) {
    try {
        auto file = std::make_unique<DebugFile>(path);
        require_same_build(search, path, file->build_id(),
                           search.build_id.empty() ? file->release() : "");
        if (file->has_dwarf())
            return checked(search, image_of(std::move(file)));
        if (!style.is_brief || std::ranges::any_of(folders_, [&](const std::string &folder) {
                return path.starts_with(folder);
            }))
            add_once(search.refusals, no_dwarf(path));
    } catch (const Error &error) {
        refuse(search, error);
    }
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::at(Search &search, const std::string &path) {
    add_once(search.places, path);
    return exists(path) ? load(search, path) : nullptr;
}

std::unique_ptr<DebugImage> Finder::in_tree(Search &search, const std::string &folder) {
    add_once(search.places, folder + '/');
    const auto [listing, is_new] = listings_.try_emplace(folder);
    if (is_new)
        walk_folder(folder,
                    [&found = listing->second](const std::string &in, const std::string &name) {
                        if (auto module = module_in(name))
                            found.emplace(std::move(*module), in + '/' + name);
                    });

    std::vector<std::string> paths;
    for (auto [entry, end] = listing->second.equal_range(search.module); entry != end; ++entry)
        paths.push_back(entry->second);
    // The likeliest first. A build tree has other files called vmlinux further down.
    const auto rank = [&](const std::string &path) {
        return std::tuple(path.find(release()) == path.npos, path.size(), std::string_view(path));
    };
    std::sort(paths.begin(), paths.end(),
              [&](const std::string &a, const std::string &b) { return rank(a) < rank(b); });
    for (const std::string &path : paths)
        if (auto image = load(search, path))
            return image;
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::in_given_files(Search &search) {
    for (GivenFile &given : files_) {
        if (given.module != search.module &&
            (search.build_id.empty() || given.build_id != search.build_id))
            continue;
        try {
            std::unique_ptr<DebugImage> image = std::move(given.indexed);
            std::unique_ptr<DebugFile> file = std::move(given.file);
            if (!image && (!file || file->has_changed()))
                file = std::make_unique<DebugFile>(given.path);
            require_same_build(search, given.path, image ? image->build_id() : file->build_id(),
                               given.release);
            if (!image && !file->has_dwarf()) {
                search.build_id = file->build_id(); // it still tells which build is meant
                throw Error(ENODATA, no_dwarf(given.path));
            }
            if ((image = checked(search, image ? std::move(image) : image_of(std::move(file)))))
                return image;
        } catch (const Error &error) {
            refuse(search, error);
        }
    }
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::in_given_folders(Search &search) {
    for (const std::string &folder : folders_) {
        // These save listing a large tree.
        std::vector<std::string> guesses;
        if (!search.build_id.empty())
            guesses.push_back(build_id_path(folder, search.build_id) + ".debug");
        if (search.module.empty())
            guesses.push_back(folder + "/vmlinux");
        for (const std::string &path : guesses)
            if (auto image = exists(path) ? load(search, path) : nullptr)
                return image;
        if (auto image = in_tree(search, folder))
            return image;
    }
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::by_build_id(Search &search) {
    if (search.build_id.empty())
        return nullptr;
    if (auto image = checked(search, DebugImage::from_index(search.build_id, search.name())))
        return image;
    const std::string system = "/usr/lib/debug", perf = perf_cache();
    add_once(search.places, system + "/.build-id/");
    add_once(search.places, perf + "/.build-id/");
    for (const std::string &path : {build_id_path(system, search.build_id) + ".debug",
                                    build_id_path(perf, search.build_id) + "/debug",
                                    build_id_path(perf, search.build_id) + "/elf"})
        if (auto image = exists(path) ? load(search, path) : nullptr)
            return image;
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::in_release(Search &search, const std::string &release) {
    if (!is_plain_name(release))
        return nullptr;
    if (search.module.empty()) {
        for (const char *place : kernel_places)
            if (auto image = at(search, with_release(place, release)))
                return image;
        return nullptr;
    }
    for (const char *tree : module_trees)
        if (auto image = in_tree(search, with_release(tree, release)))
            return image;
    return nullptr;
}

std::unique_ptr<DebugImage> Finder::from_servers(Search &search) {
    if (!may_download_ || !Debuginfod::is_configured())
        return nullptr;
    if (search.build_id.empty()) {
        add_once(search.refusals, "debuginfod was not asked, because the build ID is not known");
        return nullptr;
    }
    try {
        return load(search, servers_.fetch(search.build_id, search.name()));
    } catch (const Error &error) {
        refuse(search, error);
        return nullptr;
    }
}

std::unique_ptr<DebugImage> Finder::find(Search &search) {
    search.module = kernel_spelling(search.module);
    for (char &digit : search.build_id)
        digit = static_cast<char>(std::tolower(static_cast<unsigned char>(digit)));
    if (!is_plain_name(search.module) ||
        !(search.build_id.empty() || is_build_id(search.build_id))) {
        search.refusals.emplace_back("the module name or build ID is malformed");
        return nullptr;
    }
    if (const auto now = std::chrono::steady_clock::now(); now >= listings_expire_) {
        listings_.clear();
        listings_expire_ = now + retry_delay;
    }

    if (search.build_id.empty() && search.module.empty())
        search.build_id = evidence.kernel_build_id;
    const bool knows_build = !search.build_id.empty();
    if (!knows_build && evidence.symbols)
        for (const Image &each : evidence.symbols->images)
            if (each.module.name == search.module && each.symbols.size() != 0)
                search.symbols = &each.symbols;
    for (GivenFile &given : files_)
        if (given.indexed && given.build_id == search.build_id)
            return std::move(given.indexed);
    std::unique_ptr<DebugImage> image;
    if ((image = DebugImage::from_index(search.build_id, search.name())) ||
        (image = in_given_files(search)) || (image = in_given_folders(search)))
        return image;
    if (search.build_id.empty() && is_for_running_release())
        search.build_id = loaded_build_id(search.module);
    if ((image = by_build_id(search)) || (image = in_release(search, release())))
        return image;
    search.is_out_of_tree |= is_loaded_out_of_tree(search);

    // A record from another machine names no release, and Debian has no build-ID links for kernels.
    if (knows_build && release_.empty())
        for (const FolderEntry &other : list_folder("/usr/lib/debug/lib/modules"))
            if (Search quiet{search.module, search.build_id};
                !image && other.name != running_release_)
                image = in_release(quiet, other.name);
    if (style.is_brief)
        search.places.clear();
    return image ? std::move(image) : from_servers(search);
}

std::unique_ptr<DebugImage> Finder::open(const std::string &path) {
    auto file = std::make_unique<DebugFile>(path);
    if (!file->has_dwarf()) {
        const std::string name = path.substr(path.rfind('/') + 1);
        Search search{file->is_module() ? module_in(name).value_or(name) : "", file->build_id()};
        std::unique_ptr<DebugImage> image;
        if (const auto [link, crc] = file->debug_link(); !link.empty() && is_plain_name(link))
            for (const std::string &folder : {parent_of(path), parent_of(path) + "/.debug",
                                              "/usr/lib/debug/" + parent_of(path)})
                if (const std::string other = std::string(folder).append("/").append(link);
                    (image = at(search, other)) &&
                    (!search.build_id.empty() || crc_of(other) == crc))
                    return image;
        const std::string release = file->release();
        if (!search.build_id.empty() &&
            ((image = by_build_id(search)) || (image = in_given_folders(search)) ||
             (!release.empty() && (image = in_release(search, release))) ||
             (image = from_servers(search))))
            return image;
    }
    return image_of(std::move(file), false);
}

std::vector<std::string> Finder::given_modules() const {
    std::vector<std::string> modules;
    for (const GivenFile &given : files_)
        if (!given.module.empty())
            modules.push_back(given.module);
    return modules;
}

} // namespace ksr
