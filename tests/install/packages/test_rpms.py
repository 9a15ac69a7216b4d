# SPDX-License-Identifier: MIT
"""The packages from `make rpm`. They are installed into Debian roots, since those are at hand."""

import re

from shell import BUILD, CHECKOUT, VERSION, kernel_addresses, run

RPMS = CHECKOUT / BUILD / "rpm"


def rpm(root, *arguments):
    """The root's own libraries are not in RPM's database, so dependencies go unchecked."""
    # rpm runs the packages' scripts inside the root, where DKMS needs /proc.
    run("unshare", "--mount", "sh", "-ec", 'mount -t proc proc "$0/proc"; exec "$@"', root.path,
        "rpm", "--root", root.path, "--dbpath", "/var/lib/rpm", "--nodeps", *arguments)


def packages(*names):
    return [path for name in names for path in RPMS.glob(f"{name}-{VERSION}-*.rpm")
            if not path.name.endswith(".src.rpm")]


def test_rpmlint_finds_nothing():
    run("rpmlint", "--strict", "--config", CHECKOUT / "packaging/rpmlint.toml",
        *RPMS.glob("*.rpm"))


def test_tool_and_library_work_and_leave_nothing(copy_root):
    root, names = copy_root("rpm"), ["ksymres", "libksymres1", "libksymres-devel"]
    rpm(root, "--install", *packages(*names))
    address = kernel_addresses()["vfs_read"]
    assert root.run(f"ksymres --format ps {address:#x}") == "vfs_read\n"
    # On some kernels a copy is served only from the second open on.
    assert re.search(r"opens of /proc/kallsyms: [12] served", root.run(
        "ksymres run --stats head -n 1 /proc/kallsyms /proc/kallsyms 2>&1"))

    (library,) = root.path.glob("usr/lib*/libksymres.so")
    (example,) = root.path.glob("usr/share/doc/libksymres-devel*/examples/print_stack.c")
    run("cc", example, f"-I{root.path}/usr/include", library, "-o", root.path / "srv/example")
    assert root.run(f"LD_LIBRARY_PATH=/usr/{library.parent.name} /srv/example {address:x}"
                    ).startswith("#0 vfs_read+0x0/")

    root.run("ksymres wrap --dir /usr/local/bin head; test -L /usr/local/bin/head")
    rpm(root, "--erase", *names)
    assert list((root.path / "usr").rglob("*ksymres*")) == []
    assert list((root.path / "usr/local/bin").iterdir()) == []


def test_dkms_builds_the_module_and_removes_it(copy_root, with_kernel):
    root = copy_root("rpm-dkms", with_kernel)
    rpm(root, "--install", *packages("ksymres", "ksymres-dkms"))
    output = root.boot("""
        modprobe ksymres
        ksymres --backend module 0x$(sed -n 's/ T vfs_read$//p' /proc/kallsyms)""")
    assert re.fullmatch(r"vfs_read\+0x0/0x\w+\n", output)
    rpm(root, "--erase", "ksymres-dkms")
    assert list(root.path.glob("usr/lib/modules/*/updates/dkms/ksymres*")) == []
