# SPDX-License-Identifier: MIT
"""The packages from `make deb`, as an administrator meets them."""

import json
import re
import shutil

import pytest

from shell import BUILD, CHECKOUT, VERSION, files_under, kernel_addresses, run

NAMES = ["ksymres", "libksymres1", "libksymres-dev", "ksymres-dkms", "python3-ksymres"]
DEBS = CHECKOUT / BUILD / "deb"
# Prints the doctor's record for the module.
DOCTOR = "ksymres doctor --json | head -n 1"


def deb(name):
    (path,) = DEBS.glob(f"{name}_{VERSION}_*.deb")
    return path


def install_debs(root, names=NAMES):
    for name in names:
        shutil.copy(deb(name), root.path / "srv")
    root.install("/srv/*.deb")
    root.run("rm /srv/*.deb")


def causes(output):
    return [" ".join(problem["cause"] for problem in json.loads(line)["problems"])
            for line in output.splitlines()]


@pytest.fixture(scope="module")
def system(copy_root, with_kernel):
    root = copy_root("packages", with_kernel)
    install_debs(root)
    return root


def test_lintian_finds_nothing():
    (changes,) = DEBS.glob("*.changes")
    run("lintian", "--allow-root", "--fail-on", "error,warning", changes)


def test_tool_needs_neither_the_module_nor_a_compiler(copy_root):
    assert "ksymres-dkms" in run("dpkg-deb", "--field", deb("ksymres"), "Recommends")
    root = copy_root("tool")
    root.run("apt-get update -qq")
    install_debs(root, ["ksymres"])
    root.run("command -v dkms || command -v gcc", status=127)
    assert root.run(f"ksymres --format ps {kernel_addresses()['vfs_read']:#x}") == "vfs_read\n"
    # On some kernels a copy is served only from the second open on.
    assert re.search(r"opens of /proc/kallsyms: [12] served", root.run(
        "ksymres run --stats head -n 1 /proc/kallsyms /proc/kallsyms 2>&1"))


def test_module_answers_after_a_boot(system):
    output = system.boot(f"""
        {DOCTOR}
        modprobe ksymres
        address=$(sed -n 's/ T vfs_read$//p' /proc/kallsyms)
        ksymres --backend module 0x$address
        ksymres --backend netlink 0x$address
        cat /sys/module/ksymres/version""").splitlines()
    assert causes(output[0]) == ["not-loaded"]
    assert re.fullmatch(r"vfs_read\+0x0/0x\w+", output[1])
    assert output[2:] == [output[1], VERSION]


def test_packaged_example_builds_against_the_packaged_library(copy_root, system):
    root = copy_root("developer", system)
    root.install("gcc libc6-dev pkgconf")
    assert root.run(f"""
        cc /usr/share/doc/libksymres-dev/examples/print_stack.c -o /tmp/example \\
            $(pkg-config --cflags --libs libksymres)
        /tmp/example {kernel_addresses()['vfs_read']:x}""").startswith("#0 vfs_read+0x0/")


def test_documented_udev_rule(system):
    (rule,) = re.findall(r"^SUBSYSTEM.*", (CHECKOUT / "docs/man/ksymres.4").read_text(), re.M)
    assert rule in (CHECKOUT / "docs/install.md").read_text()
    assert system.boot(f"""
        groupadd --system tracing
        echo '{rule}' >/etc/udev/rules.d/60-ksymres.rules
        /lib/systemd/systemd-udevd --daemon
        modprobe ksymres
        udevadm trigger --settle /dev/ksymres
        stat -c '%G %a' /dev/ksymres""") == "tracing 640\n"


@pytest.mark.parametrize("option, refusal", [("lockdown=integrity", "Operation not permitted"),
                                             ("module.sig_enforce=1", "Key was rejected")])
def test_doctor_knows_a_key_that_is_not_enrolled(system, option, refusal):
    """Distributions' kernels turn one of these on under Secure Boot."""
    message, record = system.boot(f"""
        mount -t securityfs none /sys/kernel/security
        ! modprobe ksymres 2>&1
        {DOCTOR}""", option).splitlines()
    assert refusal in message
    assert causes(record) == ["secure-boot"] and "mokutil --import /var/lib/dkms/mok.pub" in record


def test_doctor_cures_a_module_of_another_abi(copy_root, system, with_kernel):
    root = copy_root("other-abi", system)
    root.run(f"""
        cp -r /usr/src/ksymres-{VERSION} /srv/other
        sed -i '/define KSYMRES_ABI_VERSION/s/$/00/' /srv/other/uapi/ksymres_uapi.h
        make -C /lib/modules/{with_kernel.release}/build M=/srv/other/kmod
        cp /srv/other/kmod/ksymres.ko /lib/modules/{with_kernel.release}/updates/dkms""")
    (problem,) = json.loads(root.boot(f"modprobe ksymres; {DOCTOR}"))["problems"]
    assert problem["cause"] == "abi-mismatch"
    # Compiling under emulation takes minutes, so DKMS runs here and a new boot reloads the module.
    root.run(f'sudo() {{ [ "$1" != dkms ] || "$@" -k {with_kernel.release}; }}; {problem["cure"]}')
    assert causes(root.boot(f"modprobe ksymres; {DOCTOR}")) == [""]


def test_purge_leaves_nothing(copy_root, system, with_kernel):
    root = copy_root("purged", system)
    root.run("ksymres lookup vfs_read; ls /var/cache/ksymres/*")
    root.run(f"apt-get purge -qq -y --autoremove {' '.join(NAMES)}")
    assert list(root.path.rglob("*ksymres*")) == []
    root.run("grep -r ksymres /var/lib/dpkg/status /lib/modules/*/modules.*", status=1)
    # DKMS keeps one signing key for all modules.
    others = re.compile(r"var/(log|cache/apt|cache/debconf|lib/dpkg|lib/apt)/|var/lib/dkms/mok\.")
    changed = files_under(root.path) ^ files_under(with_kernel.path)
    assert [file for file in changed if not others.match(file)] == []
