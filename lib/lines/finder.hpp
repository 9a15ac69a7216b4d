// SPDX-License-Identifier: MIT
#pragma once

#include "lines/debug_image.hpp"
#include "lines/debuginfod.hpp"
#include "lines/lines.hpp"

namespace ksr {

// Names and build IDs come from logs and records, and become parts of paths.
bool is_plain_name(const std::string &name);
bool is_build_id(const std::string &text);
// Of the running kernel's module, or of its core if the name is empty.
std::string loaded_build_id(const std::string &module);

// Looks for the debug file of a kernel or module.
class Finder {
public:
    struct Search {
        std::string module;   // empty for the core kernel
        std::string build_id; // empty if it is not known
        // With no build ID: that of the module which is loaded here, if the code may be that.
        std::string loaded_build_id;
        bool is_out_of_tree = false;
        const SymbolTable *symbols = nullptr; // with which the file must agree

        // What a search that failed has to tell.
        std::vector<std::string> places;
        std::vector<std::string> refusals;
        bool met_unusable_file = false; // the right one, for all that is known

        std::string name() const { return module.empty() ? "vmlinux" : module; }
    };

    explicit Finder(const Lines::Options &options);

    // Null if there is none.
    std::unique_ptr<DebugImage> find(Search &search);
    // Any ELF file: with its separate debug file if it has one, or else with what it holds itself.
    std::unique_ptr<DebugImage> open(const std::string &path);

    bool is_for_running_release() const { return release() == running_release_; }
    // Whether code with no build ID is taken to be the running kernel's.
    bool assumes_this_boot() const {
        return !evidence.is_other_boot && !evidence.symbols && is_for_running_release();
    }

    // Empty if neither the caller nor a file has told it. The running kernel's is then assumed.
    const std::string &given_release() const { return release_; }
    const std::string &release() const { return release_.empty() ? running_release_ : release_; }
    // Those whose files are among the paths.
    std::vector<std::string> given_modules() const;

    void forbid_downloads() { may_download_ = false; }

    NoticeStyle style;
    BuildEvidence evidence;

private:
    struct GivenFile {
        std::string path;
        std::string module;
        std::string build_id;
        std::string release;
        // What was opened to learn these, until it is used.
        std::unique_ptr<DebugFile> file;
        std::unique_ptr<DebugImage> indexed;
    };
    using Listing = std::unordered_multimap<std::string, std::string>; // module to path

    void add_file(const std::string &path);
    void require_same_build(const Search &search, const std::string &path,
                            const std::string &build_id, const std::string &release) const;
    std::unique_ptr<DebugImage> in_given_files(Search &search);
    std::unique_ptr<DebugImage> in_given_folders(Search &search);
    std::unique_ptr<DebugImage> by_build_id(Search &search);
    std::unique_ptr<DebugImage> in_release(Search &search, const std::string &release);
    std::unique_ptr<DebugImage> in_tree(Search &search, const std::string &folder);
    std::unique_ptr<DebugImage> from_servers(Search &search);
    std::unique_ptr<DebugImage> at(Search &search, const std::string &path);
    std::unique_ptr<DebugImage> image_of(std::unique_ptr<DebugFile> file, bool needs_dwarf = true);
    std::unique_ptr<DebugImage> load(Search &search, const std::string &path);

    Notices notices_;
    std::string release_;
    std::string running_release_;
    std::vector<GivenFile> files_;
    std::vector<std::string> folders_;
    std::unordered_map<std::string, Listing> listings_;
    std::chrono::steady_clock::time_point listings_expire_;
    Debuginfod servers_{notices_};
    bool may_download_ = true;
};

} // namespace ksr
