// SPDX-License-Identifier: MIT
#include "oops/decode/log_sources.hpp"

#include "core/module_name.hpp"
#include "host/host.hpp"
#include "lines/lines.hpp"
#include "print/frame_writer.hpp"
#include "saved/image/kernel_file.hpp"

#include <algorithm>

namespace ksr {
namespace {

// A log can name any number of kernels, and each takes memory.
constexpr size_t most_kernels = 16;

} // namespace

LogSources::LogSources(SourceOptions source, LineOptions options, std::string release)
    : source_(std::move(source)), options_(std::move(options)), release_(std::move(release)) {
    // Beside another file of symbols, the vmlinux gives only code and lines.
    SourceOptions symbols = source_;
    if (!symbols.snapshot.empty() || !symbols.vmcore.empty() || !symbols.kallsyms.empty())
        symbols.vmlinux.clear();
    // Whatever is wrong with the options must show before any text is copied.
    if ((!symbols.is_live() && symbols.vmlinux.empty()) || !symbols.slide.empty())
        named_ = std::make_unique<Symbols>(symbols.open(), !symbols.slide.empty());
    if (named_ && symbols.vmlinux.empty() && symbols.kallsyms.empty()) {
        const ksymres_kernel &kernel = named_->resolver.kernel();
        source_release_ = kernel.release ? kernel.release : "";
        build_ids_[""] = kernel.build_id ? kernel.build_id : "";
        for (const Module &module : named_->resolver.modules())
            build_ids_[module.name] = module.build_id;
    }
    try {
        if (has_own_image() || !options_.paths.empty())
            lines_for({});
    } catch (const Failure &failure) {
        if (!std::string_view(failure.what()).ends_with("is not an ELF file"))
            throw;
        throw Failure(failure.status(), std::string(failure.what()) +
                                            "; give the vmlinux from the kernel's debug package");
    }
}

const std::string &LogSources::release_of(const Boot &boot) const {
    return !release_.empty() ? release_ : !boot.release.empty() ? boot.release : source_release_;
}

std::string_view LogSources::build_id_of(std::string_view module, const Boot &boot) const {
    if (module.empty() && !boot.build_id.empty())
        return boot.build_id;
    const auto known = build_ids_.find(module);
    return known != build_ids_.end() && release_of(boot) == source_release_ ? known->second
                                                                            : std::string_view();
}

bool LogSources::is_loaded_out_of_tree(std::string_view module, const Boot &boot) const {
    const std::string &release = release_of(boot);
    if (!source_.is_live() || (!release.empty() && release != kernel_release()))
        return false;
    const auto taints = try_read_file("/sys/module/" + kernel_spelling(module) + "/taint");
    return taints && taints->find('O') != std::string::npos;
}

const Lines &LogSources::lines_for(const Boot &boot) {
    const std::string &release = release_of(boot);
    // A vmlinux that tells its own release serves every boot of that release, so it is opened once.
    auto known = std::ranges::find_if(lines_, [&](const auto &each) {
        return each.first == release || (has_own_image() && each.second.release() == release);
    });
    if (known == lines_.end()) {
        if (lines_.size() == most_kernels)
            lines_.clear();
        LineOptions options = options_;
        options.evidence.is_other_boot = !release_.empty();
        if (named_ && !(source_.kallsyms + source_.snapshot + source_.vmcore).empty() &&
            (source_release_.empty() || source_release_ == release))
            options.evidence.add(named_->resolver);
        known = lines_.emplace(release, options.open(source_, release, print_notice)).first;
    }
    known->second.set_boot(boot.start);
    return known->second;
}

LogSources::Symbols *LogSources::named_symbols() {
    if (named_ || !cannot_open_.why_not.empty())
        return named_.get();
    try {
        named_ = std::make_unique<Symbols>(source_.open(), false);
    } catch (const Error &error) {
        cannot_open_.why_not =
            std::string(error.what()) + ". For a log of another boot, " + advice_for(Boot());
    }
    return named_.get();
}

std::string LogSources::kernel_file(const Boot &boot) {
    if (has_own_image())
        return source_.vmlinux;
    std::string release = release_of(boot);
    if (release.empty() && source_.is_live())
        release = kernel_release();
    const std::string build_id(build_id_of("", boot));
    const std::string path =
        lines_for(boot).kernel_debug_file(build_id.empty() ? nullptr : build_id.c_str());
    return path.empty() ? find_boot_image(release, build_id) : path;
}

KernelCode *LogSources::kernel_code(const Boot &boot) {
    const std::string key = has_own_image() ? "" : release_of(boot) + ' ' + boot.build_id;
    if (const auto known = images_.find(key); known != images_.end())
        return known->second.get();
    if (images_.size() == most_kernels)
        images_.clear();
    std::unique_ptr<KernelCode> &image = images_[key];
    try {
        if (const std::string path = kernel_file(boot); !path.empty())
            image = std::make_unique<KernelCode>(path, source_.guess);
    } catch (const Error &error) {
        warn(error.what());
    }
    return image.get();
}

const BootMatch &LogSources::match_for(const Boot &boot) {
    Symbols *named = named_symbols();
    const BootMatch &match = named ? named->boots.match(boot) : cannot_open_;
    if (match || !source_.is_live())
        return match;
    KernelCode *image = kernel_code(boot);
    if (!image)
        return match;
    // Nobody asked for this image, so nothing says that the addresses are those it was linked at.
    const BootMatch &other = image->matcher.match(boot);
    const bool is_better = other.evidence == BootMatch::assumed
                               ? boot.is_from_kernel
                               : other || (!other.is_other_kernel && !match.may_guess);
    return is_better ? other : match;
}

BootMatcher &LogSources::matcher_of(const BootMatch &match) {
    for (const auto &[key, image] : images_)
        if (image && &image->symbols == match.resolver)
            return image->matcher;
    return named_->boots;
}

Target LogSources::target() {
    if (target_)
        return *target_;
    if (source_.is_live())
        return target_.emplace(running_target());
    // An ELF file's header tells, without its symbols.
    if (has_own_image() && !named_)
        if (const Content content(std::make_shared<FileReader>(source_.vmlinux));
            is_elf(content.read(0, SELFMAG).view))
            return target_.emplace(ElfFile(content).target());
    return target_.emplace(named_symbols()->boots.target());
}

} // namespace ksr
