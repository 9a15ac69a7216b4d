// SPDX-License-Identifier: MIT
#pragma once

#include "lines/notices.hpp"
#include "source/symbolizer.hpp"

namespace ksr {

class LineResolver;

// What tells the right debug file for symbols that carry no build ID.
struct BuildEvidence {
    std::shared_ptr<const KernelMap> symbols; // a file must agree with their whole table
    std::string kernel_build_id;
    bool is_other_boot = false; // so the build IDs of what is loaded here do not count

    // Takes the tables of the source, unless its build IDs make them needless.
    void add(const Symbolizer &source);
};

// Source lines for symbols, and code for source lines: what the tool and the C API ask. Calls take
// turns. ksymres/lines.h has the rules.
class Lines {
public:
    struct Options {
        std::vector<std::string> paths;
        std::string release;
        bool always_index = false;
        Notices notices;
        NoticeStyle style;
        BuildEvidence evidence;
    };
    // Anything but zero ends the walk, which returns it.
    using PlaceVisitor = std::function<int(const ksymres_place &)>;

    explicit Lines(const Options &options);
    Lines(Lines &&) noexcept;
    Lines &operator=(Lines &&) noexcept;
    ~Lines();

    // The flags are zero or KSYMRES_RESOLVE_BACKTRACE.
    void find(std::span<const Symbol> symbols, std::vector<ksymres_source> &sources,
              unsigned flags = 0) const;
    ksymres_source find(const Symbol &symbol, unsigned flags = 0) const;
    void find_addresses(const char *path, const char *section, std::span<const uint64_t> addresses,
                        std::vector<ksymres_source> &sources) const;
    // The symbolizer may be null.
    int search(const Symbolizer *symbolizer, const ksymres_query &query,
               const PlaceVisitor &visit) const;

    // That of the options, or else of a vmlinux among the paths. Empty if neither tells.
    std::string release() const;
    // The path of the core kernel's debug file. Empty if there is none, or only its index.
    std::string kernel_debug_file(const char *build_id = nullptr) const;
    // A file that one boot's frames contradicted may be right for the next. Any number that differs
    // from the last means another boot.
    void set_boot(uint64_t boot) const;
    // No debug package has this module, so a message will not advise one.
    void note_out_of_tree(std::string_view module) const;
    // From now on no debuginfod server is asked.
    void forbid_downloads() const;

private:
    std::unique_ptr<LineResolver> resolver_;
    std::unique_ptr<std::mutex> mutex_;
};

} // namespace ksr
