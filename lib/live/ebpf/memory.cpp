// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live/ebpf/memory.hpp"

#include "host/bpf_call.hpp"
#include "kernel/structs.hpp"
#include "live/ebpf/loading.hpp"

#include <algorithm>

namespace ksr {
namespace {

constexpr size_t output_size = 64 << 10;

struct Request {
    uint64_t address;
    uint64_t size;
    BpfMemory::Guard guard;
};

// A read that fails leaves zeros, so a guard of all zeros always holds.
Assembler assemble(const Fd &output) {
    constexpr int request = BPF_REG_6;
    constexpr int result = BPF_REG_7;
    constexpr int scratch = -8; // on the stack
    Assembler as;
    std::vector<size_t> to_failure;
    const auto check_guard = [&] {
        as.point(BPF_REG_1, BPF_REG_10, scratch);
        as.set(BPF_REG_2, sizeof(uint32_t));
        as.load(BPF_REG_3, request, offsetof(Request, guard.address));
        as.call(BPF_FUNC_probe_read_kernel);
        as.load(BPF_REG_1, BPF_REG_10, scratch, BPF_W);
        as.load(BPF_REG_2, request, offsetof(Request, guard.value));
        to_failure.push_back(as.jump_if_different(BPF_REG_1, BPF_REG_2));
    };
    as.copy(request, BPF_REG_1);
    check_guard();
    as.point_into_map(BPF_REG_1, output, 0);
    as.load(BPF_REG_2, request, offsetof(Request, size));
    to_failure.push_back(as.jump_if_above(BPF_REG_2, output_size));
    as.load(BPF_REG_3, request, offsetof(Request, address));
    as.call(BPF_FUNC_probe_read_kernel);
    as.copy(result, BPF_REG_0);
    check_guard();
    as.copy(BPF_REG_0, result);
    as.leave();

    for (const size_t jump : to_failure)
        as.land(jump);
    as.set(BPF_REG_0, -ESTALE);
    as.leave();
    return as;
}

} // namespace

BpfMemory::Program::Program(const Fd &map)
    : code(load_program(BPF_PROG_TYPE_SYSCALL, assemble(map))), output(map, output_size) {}

BpfMemory::BpfMemory(std::shared_ptr<LookupProgram> lookup) : lookup_(std::move(lookup)) {
    try {
        load();
    } catch (const Error &error) {
        if (error.code() != EOPNOTSUPP)
            throw;
        throw Error(EOPNOTSUPP, "the kernel lets eBPF read none of its memory, as under "
                                "lockdown=confidentiality");
    }
}

void BpfMemory::load() {
    program_ = std::make_unique<Program>(create_map(output_size, BPF_F_MMAPABLE));
}

bool BpfMemory::read(uint64_t address, void *buffer, size_t size, Guard guard) {
    if (program_->mark.in_child())
        load();
    for (size_t done = 0; done < size; done += output_size) {
        Request request{address + done, std::min(size - done, output_size), guard};
        if (run_program(program_->code, &request, sizeof request) != 0)
            return false;
        std::copy_n(program_->output.data(), request.size, static_cast<char *>(buffer) + done);
    }
    return true;
}

uint64_t BpfMemory::program_address() const {
    uint64_t address = 0;
    bpf_prog_info info{};
    info.jited_ksyms = bpf_pointer(&address);
    info.nr_jited_ksyms = 1;
    if (!get_bpf_info(program_->code, info) || address == 0)
        throw Error(EPERM, "the kernel does not say where it put an eBPF program");
    return address;
}

uint64_t variable_address(KernelMemory &memory, const char *name) {
    if (const uint64_t address = memory.address_of(name); address != 0)
        return address;
    throw Error(ENOENT, std::string("the kernel does not list its variable ") + name +
                            ", as without KALLSYMS_ALL");
}

uint64_t read_sequence(KernelMemory &memory, uint64_t tree) {
    if (const std::optional<uint32_t> sequence = memory.read_as<uint32_t>(tree))
        return *sequence;
    throw TornRead();
}

VmcoreInfo BpfMemory::vmcoreinfo() {
    const uint64_t pointer = address_of("vmcoreinfo_data");
    const std::optional<uint64_t> text = pointer != 0 ? read_as<uint64_t>(pointer) : std::nullopt;
    const std::optional<std::string> page = text ? read_bytes(*text, page_size) : std::nullopt;
    if (!page)
        throw Error(ENOENT, "the kernel's VMCOREINFO cannot be found, as without KALLSYMS_ALL");
    return VmcoreInfo(*page);
}

} // namespace ksr
