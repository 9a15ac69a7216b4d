// SPDX-License-Identifier: MIT
#include "preload/adapters/loaded_code.hpp"

#include "preload/adapters/descriptor.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdexcept>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace preload {
namespace {

struct BpfRequest {
    bpf_attr attr;

    BpfRequest() { std::memset(&attr, 0, sizeof attr); }
    int send(bpf_cmd command) { return syscall(SYS_bpf, command, &attr, sizeof attr); }
};

std::vector<uint32_t> list_ids(bpf_cmd command) {
    std::vector<uint32_t> ids;
    for (BpfRequest next; next.send(command) == 0;)
        ids.push_back(next.attr.start_id = next.attr.next_id);
    if (errno == EPERM || errno == EACCES)
        throw std::runtime_error(
            "keeping a copy current needs CAP_SYS_ADMIN, to list BPF programs");
    return ids;
}

// Of a program or a link. Zero if that is gone.
template <class Info>
uint32_t type_of(bpf_cmd open_command, uint32_t id) {
    BpfRequest open;
    open.attr.start_id = id;
    const Descriptor object(open.send(open_command));
    Info info{};
    BpfRequest ask;
    ask.attr.info.bpf_fd = object.get();
    ask.attr.info.info = reinterpret_cast<uintptr_t>(&info);
    ask.attr.info.info_len = sizeof info;
    if (object ? ask.send(BPF_OBJ_GET_INFO_BY_FD) != 0 : errno != ENOENT)
        throw std::runtime_error(std::string("cannot inspect BPF programs: ") + strerror(errno));
    return info.type;
}

// fentry, fexit and their kin.
bool link_has_trampoline(uint32_t id) {
    return type_of<bpf_link_info>(BPF_LINK_GET_FD_BY_ID, id) == BPF_LINK_TYPE_TRACING;
}

// These kinds can be attached without such a link.
bool program_may_have_trampoline(uint32_t id) {
    const uint32_t type = type_of<bpf_prog_info>(BPF_PROG_GET_FD_BY_ID, id);
    return type == BPF_PROG_TYPE_LSM || type == BPF_PROG_TYPE_STRUCT_OPS ||
           type == BPF_PROG_TYPE_XDP;
}

std::string read_proc_modules() {
    const Descriptor file(open("/proc/modules", O_RDONLY | O_CLOEXEC));
    std::string text;
    char page[4096];
    ssize_t count = 0;
    while (file && (count = read(file.get(), page, sizeof page)) > 0)
        text.append(page, count);
    if (file ? count < 0 : errno != ENOENT)
        throw std::runtime_error("cannot read /proc/modules");
    return text;
}

// Leaves out the use counts, which change all the time. A module that is loaded again may get the
// same address, but its folder in sysfs gets a new inode.
std::string describe_modules() {
    std::string text = read_proc_modules();
    std::string description;
    char *rest = nullptr;
    for (char *line = strtok_r(text.data(), "\n", &rest); line;
         line = strtok_r(nullptr, "\n", &rest)) {
        char name[256] = "", state[32] = "", address[32] = "";
        std::sscanf(line, "%255s %*s %*s %*s %31s %31s", name, state, address);
        struct stat folder {};
        stat((std::string("/sys/module/") + name).c_str(), &folder);
        description.append(name).append(state).append(address);
        description.append(std::to_string(folder.st_ino)).push_back('\n');
    }
    return description;
}

} // namespace

LoadedCode LoadedCode::now() {
    return {describe_modules(), list_ids(BPF_PROG_GET_NEXT_ID), list_ids(BPF_LINK_GET_NEXT_ID)};
}

bool LoadedCode::may_have_bpf_trampolines() const {
    return std::ranges::any_of(bpf_links, link_has_trampoline) ||
           std::ranges::any_of(bpf_programs, program_may_have_trampoline);
}

} // namespace preload
