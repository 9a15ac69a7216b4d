// SPDX-License-Identifier: MIT
#include "host/host.hpp"

#include "base/file.hpp"
#include "core/build_id.hpp"

#include <array>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace ksr {

std::string first_line(const std::string &path) {
    const std::optional<std::string> content = try_read_file(path);
    return content ? content->substr(0, content->find('\n')) : std::string();
}

bool in_user_namespace() {
    const std::string map = first_line("/proc/self/uid_map");
    return !map.empty() && !map.ends_with(" 4294967295");
}

Target running_target(uint64_t text_start) {
    utsname names{};
    uname(&names);
    return Target::of_machine(names.machine, text_start);
}

// A personality, as from `setarch --uname-2.6`, changes uname() but not this file.
std::string kernel_release() {
    if (std::string release = first_line("/proc/sys/kernel/osrelease"); !release.empty())
        return release;
    utsname names{};
    uname(&names);
    return names.release;
}

bool kernel_is_built_by_clang() {
    static const bool clang = first_line("/proc/version").find("clang") != std::string::npos;
    return clang;
}

std::string kernel_build_id() {
    return find_build_id(try_read_file("/sys/kernel/notes").value_or(""));
}

std::string module_build_id(const std::string &module) {
    return find_build_id(
        try_read_file("/sys/module/" + module + "/notes/.note.gnu.build-id").value_or(""));
}

std::string boot_id() {
    return first_line("/proc/sys/kernel/random/boot_id");
}

bool has_capability(int capability) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return syscall(SYS_capget, &header, sets.data()) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

void throw_access_denied() {
    if (first_line("/proc/sys/kernel/kptr_restrict") == "2")
        throw Error(EPERM, "kernel.kptr_restrict is 2, which hides kernel addresses even from "
                           "root; to allow them, run: sudo sysctl kernel.kptr_restrict=1");
    if (in_user_namespace())
        throw Error(EPERM, "kernel addresses are hidden inside a user namespace; run on the host, "
                           "with CAP_SYSLOG");
    if (!has_capability(CAP_SYSLOG))
        throw Error(EPERM, geteuid() == 0
                               ? "seeing kernel addresses needs CAP_SYSLOG, which this "
                                 "root lacks; in a container, add --cap-add SYSLOG"
                               : "seeing kernel addresses needs CAP_SYSLOG; run with sudo");
    throw Error(EPERM, "the kernel hides its addresses from this process, though it has "
                       "CAP_SYSLOG; check the audit log for a security module's refusal");
}

} // namespace ksr
