# SPDX-License-Identifier: MIT
"""Breaks one thing at a time, and checks that `ksymres doctor` names it and that its cure works.

Real Secure Boot refusals, DKMS's cures and a module of another ABI are in tests/install/packages.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_kernel

RELEASE = os.uname().release
BACKENDS = ["module", "netlink", "bpf", "kallsyms"]


def shell(script):
    # The cures are written for an ordinary user.
    subprocess.run(["sh", "-ec", 'sudo() { "$@"; }\n' + script], check=True)


def after(script):
    """A prefix that runs a script first, with mounts of its own."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


@pytest.fixture
def doctor(ksymres):
    def examine(prefix=(), status=0):
        lines = ksymres("doctor", "--json", prefix=prefix, status=status).stdout.splitlines()
        records = {record["backend"]: record for record in map(json.loads, lines)}
        assert list(records) == BACKENDS
        assert all(record["works"] != bool(record["problems"]) for record in records.values())
        return records
    return examine


def causes(records):
    return {name: " ".join(problem["cause"] for problem in record["problems"])
            for name, record in records.items() if record["problems"]}


def chosen(records):
    return [name for name, record in records.items() if record["chosen"]]


def cure(records, backend="module"):
    return records[backend]["problems"][0]["cure"]


@pytest.fixture
def modules(tmp_path):
    """An empty folder in place of /lib/modules, with the module not loaded."""
    folder = tmp_path / "modules"
    (folder / RELEASE).mkdir(parents=True)
    shell(f"rmmod ksymres; mount --bind {folder} /lib/modules")
    yield folder
    shell('umount /lib/modules; [ -e /sys/module/ksymres ] || insmod "$KSYMRES_KO"')


def install(modules, release):
    path = modules / release / "updates/ksymres.ko"
    path.parent.mkdir(parents=True)
    shutil.copy(os.environ["KSYMRES_KO"], path)
    return path


def test_all_is_well(doctor, ksymres):
    records = doctor()
    assert (causes(records), chosen(records)) == ({}, ["module"])
    assert "module    works, and is the one in use\n" in ksymres("doctor").stdout


def test_not_installed(doctor, modules):
    records = doctor()
    assert causes(records) == {"module": "not-installed", "netlink": "not-installed"}
    assert chosen(records) == ["bpf"]
    assert f"linux-headers-{RELEASE}" in cure(records) and "dkms install" in cure(records)


def test_not_indexed_or_not_loaded(doctor, modules):
    install(modules, RELEASE)
    shell(cure(doctor()) + "; rmmod ksymres")
    records = doctor()
    assert causes(records) == {"module": "not-loaded", "netlink": "not-loaded"}
    shell(cure(records))
    assert Path("/dev/ksymres").exists()


def test_installed_for_another_kernel_only(doctor, modules):
    install(modules, "5.10.0-1")
    shell("depmod 5.10.0-1")
    (problem,) = doctor()["module"]["problems"]
    assert problem["cause"] == "other-kernel" and "5.10.0-1" in problem["message"]


def test_file_built_for_another_kernel(doctor, modules):
    path = install(modules, RELEASE)
    path.write_bytes(path.read_bytes().replace(b"vermagic=6", b"vermagic=5"))
    shell("depmod")
    (problem,) = doctor()["module"]["problems"]
    assert problem["cause"] == "other-kernel" and f"5{RELEASE[1:]}" in problem["message"]


def test_unsigned_where_signatures_are_enforced(doctor, modules, tmp_path):
    install(modules, RELEASE)
    # The real switch cannot be turned off again.
    (tmp_path / "yes").write_text("Y\n")
    records = doctor(
        after(f"depmod; mount --bind {tmp_path}/yes /sys/module/module/parameters/sig_enforce"))
    assert causes(records)["module"] == "secure-boot" and "mokutil --import" in cure(records)


def test_no_device_node(doctor):
    empty_dev = "mount -t tmpfs none /dev"
    records = doctor(after(empty_dev))
    assert causes(records) == {"module": "no-device-node"}
    assert cure(records).startswith("sudo mknod ")
    assert causes(doctor(after(f"{empty_dev}; {cure(records).removeprefix('sudo ')}"))) == {}
    assert "--device /dev/ksymres" in cure(doctor(after(f"{empty_dev}; export container=oci")))


def test_device_closed_to_a_user_with_the_capability(doctor):
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=+syslog",
            "--ambient-caps=+syslog"]
    records = doctor(user)
    assert causes(records) == {"module": "device-permission", "bpf": "missing-capability"}
    assert chosen(records) == ["kallsyms"]
    try:
        shell(cure(records))
        assert chosen(doctor(user)) == ["module"]
    finally:
        shell("chgrp 0 /dev/ksymres; chmod 600 /dev/ksymres")


def test_missing_capability(doctor):
    records = doctor(["env", "container=oci", "setpriv", "--bounding-set=-syslog"], status=3)
    assert causes(records) == dict.fromkeys(BACKENDS, "missing-capability")
    assert chosen(records) == [] and "--cap-add SYSLOG" in cure(records)


def test_user_namespace(doctor):
    records = doctor(["unshare", "--map-root-user"], status=3)
    assert causes(records) == dict.fromkeys(BACKENDS, "user-namespace")


def test_kptr_restrict(doctor):
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    setting.write_text("2")
    try:
        records = doctor(status=3)
    finally:
        setting.write_text(before)
    assert causes(records) == dict.fromkeys(BACKENDS, "kptr-restrict")
    assert cure(records) == "sudo sysctl kernel.kptr_restrict=1"


@pytest.mark.parametrize("fault", ["poke_exit=@arg3=ff000000", "error=ENOTTY"])
def test_abi_mismatch(doctor, fault):
    records = doctor(["strace", "-o/dev/null", "--trace=ioctl", f"--inject=ioctl:{fault}"])
    assert (causes(records), chosen(records)) == ({"module": "abi-mismatch"}, ["bpf"])
    assert "modprobe -r ksymres" in cure(records)


def test_says_which_tracers_would_gain(doctor, ksymres):
    def tracers(prefix=()):
        return {each["name"]: each for record in doctor(prefix).values()
                for each in record["tracers"]}

    assert tracers()["bpftrace"]["how"] == "/proc/kallsyms, ftrace's lists, names of addresses"
    assert "sudo ksymres wrap bpftrace perf" in ksymres("doctor").stdout
    perf = tracers(after("mount -t tmpfs -o ro none /run"))["perf"]
    assert not perf["gains"] and "read-only" in perf["how"]
