// SPDX-License-Identifier: MIT
#include "live/ebpf/loading.hpp"

#include "host/bpf_call.hpp"
#include "host/host.hpp"
#include "live/backend_failure.hpp"

namespace ksr {
namespace {

int check(int result) {
    const int code = errno;
    if (result >= 0)
        return result;
    if (code == EPERM)
        throw BackendFailure(KSYMRES_BACKEND_BPF, code,
                             "eBPF needs CAP_BPF and CAP_PERFMON on the host, and a seccomp filter "
                             "that allows bpf(); run with sudo, outside any container");
    // Without it, the verifier says that the helpers which we call do not exist.
    if ((code == EINVAL || code == EACCES) && !has_capability(CAP_PERFMON) &&
        !has_capability(CAP_SYS_ADMIN))
        throw BackendFailure(KSYMRES_BACKEND_BPF, EPERM,
                             "eBPF needs CAP_PERFMON as well as CAP_BPF; run with sudo, or in a "
                             "container add --cap-add PERFMON");
    if (code == EINVAL || code == EACCES || code == E2BIG || code == ENOSYS)
        throw BackendFailure(KSYMRES_BACKEND_BPF, EOPNOTSUPP,
                             "this kernel refuses the eBPF program, which needs Linux 5.16 or "
                             "later; load the module instead");
    throw_failure(KSYMRES_BACKEND_BPF, "bpf() failed", code);
}

void transfer(bpf_cmd command, const Fd &map, const void *value) {
    const uint32_t key = 0;
    BpfRequest request;
    request.attr.map_fd = map.get();
    request.attr.key = bpf_pointer(&key);
    request.attr.value = bpf_pointer(value);
    check(request.send(command));
}

} // namespace

Fd create_map(uint32_t value_size, uint32_t flags) {
    BpfRequest create;
    create.attr.map_type = BPF_MAP_TYPE_ARRAY;
    create.attr.key_size = sizeof(uint32_t);
    create.attr.value_size = value_size;
    create.attr.max_entries = 1;
    create.attr.map_flags = flags;
    return Fd(check(create.send(BPF_MAP_CREATE)));
}

void read_map(const Fd &map, void *value) {
    transfer(BPF_MAP_LOOKUP_ELEM, map, value);
}

void write_map(const Fd &map, const void *value) {
    transfer(BPF_MAP_UPDATE_ELEM, map, value);
}

Fd create_constant_map(std::string_view value) {
    Fd map = create_map(value.size(), BPF_F_RDONLY_PROG);
    write_map(map, value.data());
    BpfRequest freeze;
    freeze.attr.map_fd = map.get();
    check(freeze.send(BPF_MAP_FREEZE));
    return map;
}

Fd create_ring_buffer(uint32_t size) {
    BpfRequest create;
    create.attr.map_type = BPF_MAP_TYPE_RINGBUF;
    create.attr.max_entries = size;
    return Fd(check(create.send(BPF_MAP_CREATE)));
}

Fd load_program(bpf_prog_type type, const Assembler &program) {
    BpfRequest load;
    load.attr.prog_type = type;
    load.attr.prog_flags = type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0;
    load.attr.insns = bpf_pointer(program.code.data());
    load.attr.insn_cnt = program.code.size();
    load.attr.license = bpf_pointer("Dual MIT/GPL");
    std::string_view("ksymres").copy(load.attr.prog_name, sizeof load.attr.prog_name);
    int loaded = -1;
    do // The verifier gives up when a signal is pending.
        loaded = load.send(BPF_PROG_LOAD);
    while (loaded < 0 && errno == EAGAIN);
    return Fd(check(loaded));
}

int run_program(const Fd &program, void *context, uint32_t context_size) {
    BpfRequest run;
    run.attr.test.prog_fd = program.get();
    run.attr.test.ctx_in = bpf_pointer(context);
    run.attr.test.ctx_size_in = context_size;
    if (run.send(BPF_PROG_TEST_RUN) < 0)
        throw_failure(KSYMRES_BACKEND_BPF, "cannot run the eBPF program");
    return static_cast<int>(run.attr.test.retval);
}

} // namespace ksr
