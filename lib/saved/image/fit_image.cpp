// SPDX-License-Identifier: MIT
#include "saved/image/fit_image.hpp"

#include "base/binary_cursor.hpp"
#include "base/shared_library.hpp"

#include <libfdt.h>

namespace ksr {
namespace {

struct Libfdt : SharedLibrary {
    Libfdt() : SharedLibrary("libfdt.so.1", "libfdt1") {}
    KSYMRES_IMPORT(fdt_check_full);
    KSYMRES_IMPORT(fdt_first_subnode);
    KSYMRES_IMPORT(fdt_getprop);
    KSYMRES_IMPORT(fdt_next_subnode);
    KSYMRES_IMPORT(fdt_strerror);
    KSYMRES_IMPORT(fdt_subnode_offset);
};

// A node is an offset, which is negative if there is no such node.
class FitImage {
public:
    FitImage(const Content &content, uint64_t size)
        : tree_(content.read(0, size).view), path_(content.path()) {
        if (const int code = fdt_.fdt_check_full(tree_.data(), tree_.size()); code != 0)
            refuse(std::string("that is damaged: ") + fdt_.fdt_strerror(code));
    }

    Range kernel() const {
        const int node = kernel_node();
        if (child(node, "cipher") >= 0)
            refuse("whose kernel is encrypted");
        if (const std::string_view data = property(node, "data"); !data.empty())
            return {static_cast<uint64_t>(data.data() - tree_.data()), data.size()};
        // `mkimage -E` puts the data after the tree, and `-p` at a fixed place.
        const uint64_t start = property(node, "data-position").empty()
                                   ? (tree_.size() + 3) / 4 * 4 + number(node, "data-offset")
                                   : number(node, "data-position");
        return {start, number(node, "data-size")};
    }

private:
    int kernel_node() const {
        const int images = child(0, "images");
        const int configurations = child(0, "configurations");
        const int configuration = child(configurations, text(configurations, "default"));
        int found = child(images, text(configuration, "kernel"));
        if (found >= 0)
            return found;
        for (int node = images < 0 ? images : fdt_.fdt_first_subnode(tree_.data(), images);
             node >= 0; node = fdt_.fdt_next_subnode(tree_.data(), node))
            if (text(node, "type").starts_with("kernel") && std::exchange(found, node) >= 0)
                refuse("with several kernels and no default; extract one with dumpimage");
        if (found < 0)
            refuse("that holds no kernel");
        return found;
    }

    int child(int node, const std::string &name) const {
        return node < 0 || name.empty() ? -1
                                        : fdt_.fdt_subnode_offset(tree_.data(), node, name.c_str());
    }

    std::string_view property(int node, const char *name) const {
        int size = 0;
        const void *value = node < 0 ? nullptr : fdt_.fdt_getprop(tree_.data(), node, name, &size);
        return value ? std::string_view(static_cast<const char *>(value), size) : "";
    }

    std::string text(int node, const char *name) const {
        const std::string_view value = property(node, name);
        return std::string(value.substr(0, value.find('\0')));
    }

    uint32_t number(int node, const char *name) const {
        const std::string_view value = property(node, name);
        if (value.size() != 4)
            refuse(std::string("whose kernel has no ") + name);
        return BinaryCursor(value, name, std::endian::big).number<uint32_t>();
    }

    [[noreturn]] void refuse(const std::string &problem) const {
        throw Error(EBADMSG, path_ + " is a FIT image or device tree " + problem);
    }

    const Libfdt &fdt_ = loaded<Libfdt>();
    std::string tree_; // a copy, since libfdt needs it aligned
    std::string path_;
};

} // namespace

Range find_kernel_in_fit(const Content &content, uint64_t tree_size) {
    return FitImage(content, tree_size).kernel();
}

} // namespace ksr
