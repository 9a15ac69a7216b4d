// SPDX-License-Identifier: MIT
#include "lines/line_options.hpp"

#include "base/error.hpp"
#include "base/input.hpp"
#include "saved/elf/elf_file.hpp"
#include "saved/image/boot_image.hpp"

#include <sys/stat.h>

namespace ksr {
namespace {

struct BootImage {
    std::string release;
    std::string build_id;
};

bool is_boot_image_file(const std::string &path) try {
    // Peeking into a pipe would lose its content.
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    // Input unpacks an Image.gz, but reads far more than it takes to tell a vmlinux.
    return !is_elf(Content(std::make_shared<FileReader>(path)).read(0, SELFMAG).view) &&
           is_boot_image(Input(path).first_bytes());
} catch (const Error &) {
    return false; // opening it as a debug file will tell why
}

// Nothing unless the file is a vmlinuz or the like. That has no lines, but tells whose to look for.
std::optional<BootImage> as_boot_image(const std::string &path) try {
    if (!is_boot_image_file(path))
        return std::nullopt;
    const Symbolizer image({KSYMRES_BACKEND_VMLINUX, path});
    // With no release, the running kernel's debug file would be taken for this one's.
    const ksymres_kernel &kernel = image.kernel();
    if (!kernel.release)
        return std::nullopt;
    return BootImage{kernel.release, kernel.build_id ? kernel.build_id : ""};
} catch (const Error &error) {
    throw Failure(error.code() == ELIBACC ? exit_no_source : exit_bad_input, error.what());
}

} // namespace

Lines LineOptions::open(const SourceOptions &source, std::string release,
                        ksymres_notice_handler notify) const {
    std::vector<std::string> list;
    BuildEvidence known = evidence;
    known.is_other_boot |= !(source.kallsyms + source.snapshot + source.vmcore).empty();
    if (const auto image = as_boot_image(source.vmlinux); !image) {
        if (!source.vmlinux.empty())
            list.push_back(source.vmlinux);
    } else if (release.empty() || release == image->release) {
        release = image->release;
        known.kernel_build_id = image->build_id;
    }
    list.insert(list.end(), paths.begin(), paths.end());
    try {
        return Lines(
            {list, release, index, {notify}, {is_brief, "--debug-dir", "--release"}, known});
    } catch (const Error &error) {
        const bool unusable = error.code() == EACCES || error.code() == ELIBACC;
        throw Failure(unusable ? exit_no_source : exit_bad_input, error.what());
    }
}

} // namespace ksr
