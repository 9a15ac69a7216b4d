// SPDX-License-Identifier: MIT
#pragma once

#include "lines/line_options.hpp"
#include "oops/boot/kernel_code.hpp"

namespace ksr {

// The symbols and debug files for each boot of a log. Each is opened when it is first needed, and
// only once.
class LogSources {
public:
    // The release, unless it is empty, overrides what the text says.
    LogSources(SourceOptions source, LineOptions options, std::string release);

    // Empty if it is not known.
    const std::string &release_of(const Boot &boot) const;
    const Lines &lines_for(const Boot &boot);

    // By the symbols that the options name or, if those are not this boot's, by an installed image
    // of its kernel. The answer lasts until the next call.
    const BootMatch &match_for(const Boot &boot);
    // The vmlinux or boot image of that boot's kernel, or null. It lasts until the next call.
    KernelCode *kernel_code(const Boot &boot);
    // As BootMatcher's.
    template <class Sought>
    void seek_in_running_log(const Boot &boot, Sought sought) {
        if (source_.is_live() && named_symbols())
            named_->boots.seek_in_running_log(boot, sought);
    }

    Target target();
    // As BootMatcher::needs_slide(), but it reads no symbols for the answer.
    bool may_need_slide() { return named_ ? named_->boots.needs_slide() : has_own_image(); }

protected:
    bool has_own_image() const { return !source_.vmlinux.empty(); }
    bool gives_guesses() const { return source_.guess; }
    // Whether the module is loaded in that boot's kernel now, and was built outside its tree.
    bool is_loaded_out_of_tree(std::string_view module, const Boot &boot) const;
    BootMatcher &matcher_of(const BootMatch &match);
    // An empty module is the core kernel. Empty if it is not known.
    std::string_view build_id_of(std::string_view module, const Boot &boot) const;

private:
    struct Symbols {
        Symbols(Symbolizer opened, bool slide_is_given)
            : resolver(std::move(opened)), boots(resolver, slide_is_given) {}
        Symbolizer resolver;
        BootMatcher boots;
    };

    std::string kernel_file(const Boot &boot);
    Symbols *named_symbols();

    SourceOptions source_;
    LineOptions options_;
    std::string release_;
    std::string source_release_;
    std::map<std::string, std::string, std::less<>> build_ids_; // of a snapshot, by module
    std::map<std::string, Lines> lines_;                        // by release
    std::unique_ptr<Symbols> named_;
    std::optional<Target> target_;
    BootMatch cannot_open_;
    std::map<std::string, std::unique_ptr<KernelCode>>
        images_; // by release and build ID; may be null
};

} // namespace ksr
