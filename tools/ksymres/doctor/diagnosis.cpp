// SPDX-License-Identifier: MIT
#include "ksymres/doctor/diagnosis.hpp"

#include "host/host.hpp"
#include "ksymres/doctor/host_facts.hpp"

#include "base/version.hpp"
#include <algorithm>
#include <cerrno>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace ksr::tool {
namespace {

using Problems = std::vector<Problem>;

constexpr const char *device_path = "/dev/ksymres";
constexpr const char *reload = "sudo modprobe -r ksymres && sudo modprobe ksymres";

// ---- Access ----

Problem lacks(const std::string &capabilities, const std::string &docker_options) {
    const std::string message = "this process lacks " + capabilities;
    if (geteuid() != 0)
        return {"missing-capability", message, "sudo ksymres ..."};
    if (host::in_container())
        return {"missing-capability", message + "; start the container with more",
                "docker run " + docker_options + " ..."};
    return {"missing-capability", message + "; in a service, add to CapabilityBoundingSet",
            "sudo systemctl edit SERVICE"};
}

Problems access_problems(ksymres_backend backend) {
    Problems problems;
    if (first_line("/proc/sys/kernel/kptr_restrict") == "2")
        problems.push_back(
            {"kptr-restrict",
             "kernel.kptr_restrict is 2, which hides kernel addresses even from root",
             "sudo sysctl kernel.kptr_restrict=1"});

    const bool may_use_bpf =
        has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
    const bool may_see_addresses = has_capability(CAP_SYSLOG);
    if (in_user_namespace())
        problems.push_back(
            {"user-namespace", "capabilities count for nothing inside this user namespace",
             host::in_container() ? "sudo docker run --userns host --cap-add SYSLOG ..."
                                  : "sudo ksymres ...  # outside the namespace"});
    else if (backend == KSYMRES_BACKEND_BPF && !may_use_bpf)
        problems.push_back(lacks(may_see_addresses ? "CAP_BPF or CAP_PERFMON"
                                                   : "CAP_SYSLOG, and CAP_BPF or CAP_PERFMON",
                                 "--cap-add SYSLOG --cap-add BPF --cap-add PERFMON"));
    else if (!may_see_addresses)
        problems.push_back(lacks("CAP_SYSLOG", "--cap-add SYSLOG"));
    return problems;
}

// ---- Installing and loading the module ----

// Builds this version of the module for the running kernel, and puts it in place of any other.
std::string install_command() {
    const std::string release = kernel_release();
    const std::string version = ksr::version();
    const bool has_source = host::exists("/usr/src/ksymres-" + version + "/dkms.conf");
    // Only the Debian package installs this file.
    if (!has_source && host::exists("/usr/share/doc/ksymres/copyright"))
        return "sudo apt install ksymres-dkms linux-headers-" + release;
    std::string command;
    if (!host::exists("/lib/modules/" + release + "/build") || !host::exists("/usr/sbin/dkms"))
        command = host::exists("/etc/redhat-release")
                      ? "sudo dnf install dkms kernel-devel-" + release + " && "
                      : "sudo apt install dkms linux-headers-" + release + " && ";
    if (!has_source)
        command += "sudo make -C KSYMRES_SOURCE install-dkms && ";
    // Otherwise DKMS would install its last build again.
    if (host::exists("/var/lib/dkms/ksymres/" + version + '/' + release))
        command += "sudo dkms unbuild ksymres/" + version + " && ";
    return command + "sudo dkms install --force ksymres/" + version;
}

Problem not_installed() {
    const std::string release = kernel_release();
    const std::string cure = install_command() + " && sudo modprobe ksymres";
    std::string others;
    for (const std::string &other : host::kernels_with_kmod())
        others += (others.empty() ? "" : ", ") + other;
    if (others.empty())
        return {"not-installed", "the module is not installed", cure};
    return {"other-kernel", "the module is built for " + others + ", but this is " + release, cure};
}

std::optional<Problem> signature_problem(const host::KmodFile &file) {
    // An empty version means that modinfo is missing, so that the signer is not known either.
    if (!host::enforces_signatures() || file.version.empty())
        return std::nullopt;
    const std::string rule = "Secure Boot or module.sig_enforce admits only trusted modules, and ";
    const char *certificate = host::exists("/var/lib/shim-signed/mok/MOK.der")
                                  ? "/var/lib/shim-signed/mok/MOK.der"
                                  : "/var/lib/dkms/mok.pub";
    const std::string enrol =
        std::string("sudo mokutil --import ") + certificate + "  # then reboot and confirm";
    if (file.signer.empty())
        return Problem{"secure-boot",
                       rule + file.path + " is not signed; DKMS signs what it builds",
                       install_command() + " && " + enrol};
    if (host::trusts_signer(file.signer) == false)
        return Problem{"secure-boot", rule + "the key '" + file.signer + "' is not enrolled",
                       enrol};
    return std::nullopt;
}

Problem why_not_loaded() {
    const std::string release = kernel_release();
    if (host::lacks_module_support())
        return {"no-module-support", "this kernel was built without support for modules", ""};
    if (first_line("/proc/sys/kernel/modules_disabled") == "1")
        return {"modules-disabled",
                "kernel.modules_disabled forbids loading modules until a reboot",
                "echo ksymres | sudo tee /etc/modules-load.d/ksymres.conf  # then reboot"};

    const std::optional<host::KmodFile> file = host::installed_kmod();
    if (!file && host::in_container() && !host::exists("/lib/modules/" + release))
        return {"not-loaded", "the module is not loaded, and a container cannot tell why",
                "sudo modprobe ksymres  # on the host"};
    if (!file && !host::matching_paths("/lib/modules/" + release + "/*/ksymres.ko*").empty())
        return {"not-installed", "the module's file is in place, but modprobe's index lacks it",
                "sudo depmod && sudo modprobe ksymres"};
    if (!file)
        return not_installed();

    // Red Hat's kernels share a module through weak-updates where its symbols still fit.
    if (!file->built_for.empty() && file->built_for != release &&
        file->path.find("/weak-updates/") == std::string::npos)
        return {"other-kernel",
                file->path + " is built for " + file->built_for + ", but this is " + release,
                install_command() + " && sudo modprobe ksymres"};
    return signature_problem(*file).value_or(
        Problem{"not-loaded", "the module is installed, but not loaded", "sudo modprobe ksymres"});
}

// ---- Reaching the loaded module ----

std::optional<Problem> device_problem(int error, bool has_access) {
    const std::string numbers = first_line("/sys/class/misc/ksymres/dev");
    const std::string pass_through = "docker run --device /dev/ksymres ...";
    struct stat node {};
    const bool present = stat(device_path, &node) == 0;
    // The minor number is chosen at each load, so a copied node can outlive it.
    const bool current =
        present && S_ISCHR(node.st_mode) &&
        numbers == std::to_string(major(node.st_rdev)) + ':' + std::to_string(minor(node.st_rdev));
    if (!current) {
        std::string operands = numbers;
        std::ranges::replace(operands, ':', ' ');
        return Problem{"no-device-node",
                       present ? "the module is loaded, but /dev/ksymres is not its device"
                               : "the module is loaded, but there is no /dev/ksymres",
                       host::in_container()
                           ? pass_through
                           : std::string(present ? "sudo rm /dev/ksymres && " : "") +
                                 "sudo mknod -m 600 /dev/ksymres c " + operands};
    }
    if (has_access && error == EACCES)
        return Problem{"device-permission",
                       "this user may not open /dev/ksymres; ksymres(4) has a lasting udev rule",
                       "sudo chgrp " + std::to_string(getegid()) +
                           " /dev/ksymres && sudo chmod g+r /dev/ksymres"};
    if (has_access && error == EPERM && host::in_container())
        return Problem{"device-permission", "the container's device rules forbid /dev/ksymres",
                       pass_through};
    return std::nullopt;
}

Problem abi_mismatch() {
    const std::string loaded = first_line("/sys/module/ksymres/version");
    const std::optional<host::KmodFile> file = host::installed_kmod();
    const bool awaits_reload = file && file->version == version() && file->version != loaded;
    return {"abi-mismatch",
            "the loaded module (version " + loaded + ") speaks another ABI than this ksymres (" +
                version() + ")",
            awaits_reload ? reload : install_command() + " && " + reload};
}

std::optional<Problem> kmod_problem(ksymres_backend backend, int error, bool has_access) {
    if (!host::exists("/sys/module/ksymres"))
        return why_not_loaded();
    if (backend == KSYMRES_BACKEND_MODULE)
        if (std::optional<Problem> problem = device_problem(error, has_access))
            return problem;
    // A struct that has changed its size makes the whole ioctl unknown.
    if (error == EPROTO || error == ENOTTY)
        return abi_mismatch();
    return std::nullopt;
}

} // namespace

Problems diagnose(ksymres_backend backend, const Error &failure) {
    const Problems access = access_problems(backend);
    Problems problems;
    if (backend == KSYMRES_BACKEND_MODULE || backend == KSYMRES_BACKEND_NETLINK)
        if (auto problem = kmod_problem(backend, failure.code(), access.empty()))
            problems.push_back(std::move(*problem));
    if (backend == KSYMRES_BACKEND_NETLINK && failure.code() == ELIBACC)
        problems.push_back(
            {"missing-library", "libnl is not installed", "sudo apt install libnl-genl-3-200"});
    if (backend == KSYMRES_BACKEND_BPF && failure.code() == EOPNOTSUPP)
        problems.push_back({"no-bpf-support", failure.what(), ""});

    if (!host::has_proc())
        problems.insert(problems.begin(),
                        {"no-proc", "/proc is not mounted", "sudo mount -t proc proc /proc"});

    problems.insert(problems.end(), access.begin(), access.end());
    if (problems.empty())
        problems.push_back({"other", failure.what(), ""});
    return problems;
}

} // namespace ksr::tool
