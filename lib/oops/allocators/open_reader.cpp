// SPDX-License-Identifier: MIT
#include "oops/allocators/open_reader.hpp"

#include "base/error.hpp"
#include "core/resolver.hpp"
#include "live/ebpf/memory.hpp"
#include "saved/dump/dump.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

namespace ksr {
namespace {

// Empty if the caller may not open it. Only its first segment is read, which holds the notes.
VmcoreInfo info_in_kcore() {
    constexpr size_t largest_notes = 1 << 20;
    const Fd file(open("/proc/kcore", O_RDONLY | O_CLOEXEC));
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
    } start{};
    if (pread(file.get(), &start, sizeof start, 0) != sizeof start ||
        start.header.e_ident[EI_CLASS] != ELFCLASS64 || start.segment.p_type != PT_NOTE)
        return VmcoreInfo("");
    std::string notes(std::min<uint64_t>(start.segment.p_filesz, largest_notes), '\0');
    if (pread(file.get(), notes.data(), notes.size(), start.segment.p_offset) < 0)
        return VmcoreInfo("");
    return VmcoreInfo(notes.substr(std::min(notes.rfind("OSRELEASE="), notes.size())));
}

VmcoreInfo running_info(BpfMemory &memory) {
    try {
        return memory.vmcoreinfo();
    } catch (const Error &) {
        return info_in_kcore();
    }
}

class SharedDump final : public KernelMemory {
public:
    SharedDump(Dump &dump, Resolver &resolver) : dump_(dump), resolver_(resolver) {}

    bool read(uint64_t address, void *buffer, size_t size) override {
        const auto held = resolver_.lock();
        return dump_.read(address, buffer, size);
    }
    uint64_t address_of(std::string_view name) override {
        const auto held = resolver_.lock();
        return dump_.address_of(name);
    }

private:
    Dump &dump_;
    Resolver &resolver_;
};

} // namespace

std::unique_ptr<StructReader> open_running_reader(const Target &target) {
    auto memory = std::make_unique<BpfMemory>();
    std::optional<std::string> types = try_read_file("/sys/kernel/btf/vmlinux");
    Btf btf = types ? Btf(Bytes::from(std::move(*types))) : Btf::read(*memory);
    VmcoreInfo info = running_info(*memory);
    auto reader =
        std::make_unique<StructReader>(std::move(memory), std::move(btf), std::move(info), target);
    reader->hints = running_host_hints();
    return reader;
}

std::unique_ptr<StructReader> open_dumped_reader(Dump &dump, Resolver &resolver) {
    const auto held = resolver.lock();
    return std::make_unique<StructReader>(std::make_unique<SharedDump>(dump, resolver),
                                          dump.read_btf(), dump.info(), dump.target());
}

} // namespace ksr
