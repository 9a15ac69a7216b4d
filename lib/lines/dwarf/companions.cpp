// SPDX-License-Identifier: MIT
#include "lines/dwarf/companions.hpp"

#include "base/hex.hpp"
#include "base/path.hpp"

#include <sys/mman.h>

namespace ksr::dwarf {
namespace {

// The name of the other file, and the build ID or checksum that both files hold.
std::pair<std::string, std::string> link_of(const ElfFile &file) {
    const ElfFile::Section *old = file.find_section(".gnu_debugaltlink");
    const ElfFile::Section *section = old ? old : file.find_section(".debug_sup");
    if (!section)
        return {};
    BinaryCursor cursor(file.content(*section), "the link to a dwz file");
    cursor.skip(old ? 0 : 3); // the version, and which of the two files this is
    const std::string name(cursor.text());
    return {name, to_hex(old ? cursor.rest() : cursor.bytes(cursor.uleb()))};
}

} // namespace

std::optional<Content> find_dwz_file(const ElfFile &file, const Download &download) {
    const auto link = link_of(file);
    const std::string &name = link.first, &id = link.second;
    if (name.empty())
        return std::nullopt;
    // A relative name counts from the file itself, and not from a link to it in .build-id.
    const std::string folder = folder_of(real_path(file.file().path()));
    std::vector<std::string> paths{path_in(folder, name)}, roots{"/usr/lib/debug/"};
    for (std::string root = folder; root.size() > 1; root = folder_of(root.erase(root.size() - 1)))
        roots.push_back(root); // for a package that was only unpacked
    for (const std::string &root : roots) {
        if (const size_t at = name.find(".dwz/"); at != name.npos)
            paths.push_back(root + name.substr(at));
        if (id.size() > 2)
            paths.push_back(root + ".build-id/" + id.substr(0, 2) + '/' + id.substr(2) + ".debug");
    }
    for (size_t i = 0; i < paths.size() + bool(download); ++i) {
        try {
            const ElfFile other{
                Content(std::make_shared<FileReader>(i < paths.size() ? paths[i] : download(id)))};
            if (!id.empty() && (other.build_id() == id || link_of(other).second == id))
                return other.file();
        } catch (const Error &) { // the next place may have it
        }
    }
    throw Error(ENOTSUP, file.file().path() + " needs the dwz file " + name + " (build ID " + id +
                             "), which is missing or from another build");
}

Fd copy_dwo_file(const std::string &beside, const std::string &build_folder,
                 const std::string &name) {
    std::string path = path_in(folder_of(beside), name);
    if (access(path.c_str(), F_OK) != 0 && !build_folder.empty())
        path = path_in(path_in(folder_of(beside), build_folder) + '/', name);
    std::string bytes;
    try {
        const Content content(std::make_shared<FileReader>(path));
        bytes = content.read(0, content.size()).view;
        // With -gsplit-dwarf=single this is the object file, where libdw would take the skeleton.
        const ElfFile file(content);
        const ElfFile::Section *names = file.section_names();
        for (const ElfFile::Section &section : file.sections())
            if (names && section.name.starts_with(".debug_") && !section.name.ends_with(".dwo"))
                bytes[names->sh_offset + section.sh_name] = '_';
    } catch (const Error &error) {
        throw Error(ENOTSUP, beside + " has split DWARF: " + error.what());
    }
    Fd copy(memfd_create("dwo", MFD_CLOEXEC));
    if (!copy || !write_all(copy, bytes))
        throw_errno("cannot copy " + path);
    return copy;
}

} // namespace ksr::dwarf
