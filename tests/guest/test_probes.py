# SPDX-License-Identifier: MIT
"""Compares what `ksymres probes` predicts with what the kernel does when a probe is attached."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import attaching

TESTS = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ["KSYMRES_BUILD"])
KINDS = "kprobe", "kprobe_multi", "fentry"

# Plain, cloned, namesakes, blacklisted, notrace, freed, variadic, denied, eight arguments, a struct
# for an argument and for a result, and a module's.
ONE_OF_EACH = ["vfs_read", "finish_task_switch", "c_start", "do_int3", "notify_die", "sched_clock",
               "start_kernel", "seq_printf", "migrate_disable", "do_mmap", "ip_setsockopt",
               "current_time", "fixture_twin", "fixture_alias", "overlay:ovl_lookup"]


def probes(ksymres, *arguments, prefix=()):
    result = ksymres("probes", "--json", *arguments, status=None, prefix=prefix)
    assert result.returncode in (0, 1), result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def address_of(place):
    return int(place["address"], 16)


def what_attaches(places):
    """For each kind of probe, whether the kernel puts one on each place."""
    with attaching.kprobes([place["target"] for place in places]) as accepted:
        armed = attaching.armed_kprobes()
    # A kprobe goes after any ENDBR.
    assert all({address_of(place), address_of(place) + 4} & armed
               for place, is_accepted in zip(places, accepted) if is_accepted)

    expected = [address_of(place) for place in places if place["kprobe_multi"]]
    all_at_once = bool(expected) and attaching.attaches_kprobe_multi(expected)
    return {"kprobe": accepted,
            "kprobe_multi": [(all_at_once and place["kprobe_multi"] is True)
                             or attaching.attaches_kprobe_multi([address_of(place)])
                             for place in places],
            "fentry": [attaching.attaches_fentry(place["name"], place["module"], address_of(place))
                       for place in places]}


def disagreements(places):
    # Where a verdict is null, an attempt may harm the kernel.
    places = [place for place in places if None not in map(place.get, KINDS)]
    truth = what_attaches(places)
    return [(kind, attached, place) for kind in KINDS
            for place, attached in zip(places, truth[kind]) if place[kind] is not attached]


@pytest.fixture(scope="module")
def fixture_module():
    subprocess.run(["insmod", os.environ["KSYMRES_FIXTURE_KO"]], check=True)
    yield
    subprocess.run(["rmmod", "ksymres_fixture"], check=True)


@pytest.fixture(scope="module")
def cache_dir(tmp_path_factory):
    """One for all these tests, since an emulated guest is slow to fill it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KSYMRES_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


pytestmark = pytest.mark.usefixtures("cache_dir")


def test_one_function_of_each_kind_attaches_as_predicted(ksymres, fixture_module):
    places = probes(ksymres, *ONE_OF_EACH)
    assert {place["query"] for place in places} == set(ONE_OF_EACH)
    assert disagreements(places) == []
    for place in places:
        assert None not in map(place.get, KINDS)
        assert place["reason"] or all(place[kind] for kind in KINDS)
    reasons = {place["query"]: place["reason"] for place in places}
    for name, cause in [("do_int3", "blacklist"), ("sched_clock", "notrace"),
                        ("start_kernel", "freed"), ("seq_printf", "variable arguments")]:
        assert cause in reasons[name]


def test_a_target_fires_for_its_own_namesake(ksymres):
    places = probes(ksymres, "vmlinux:c_start")
    assert len(places) > 1 and not any(place["unique"] for place in places)
    for file, neighbour in ("cpuinfo", "show_cpuinfo"), ("consoles", "show_console_dev"):
        beside = int(ksymres("lookup", neighbour).stdout.split()[0], 16)
        right = min(places, key=lambda place: abs(address_of(place) - beside))
        with attaching.kprobes([place["target"] for place in places]) as accepted:
            assert all(accepted)
            Path("/proc", file).read_text()
            assert [hits > 0 for hits in attaching.kprobe_hits()] == \
                [place is right for place in places]


def test_clones_are_entries_but_cold_parts_and_padding_are_not(ksymres):
    listed = ksymres("lookup", "vmlinux:*tcp_*").stdout.split()[2::3]
    assert any(name.endswith(".cold") or name.startswith("__pfx_") for name in listed)
    names = {place["name"]: place for place in probes(ksymres, "vmlinux:*tcp_*")}
    assert not any(re.search(r"\.cold|^__pfx_|^__cfi_", name) for name in names)
    clones = [name for name in listed if re.fullmatch(r"tcp_\w+\.(isra|part|constprop)\.\d", name)]
    assert clones and all(names[name]["clone_of"] == name.split(".")[0] for name in clones)

    source = clones[0].split(".")[0]
    assert f"{clones[0]}\tkprobe=" in (text := ksymres("probes", source).stdout)
    assert f"a clone of {source}, so its arguments may differ" in text


@pytest.mark.one_kernel
def test_each_name_with_nowhere_to_attach_has_its_reason(ksymres):
    causes = {"sys_openat": "named __x64_sys_openat", "openat": "named __x64_sys_openat",
              "jiffies": "not a function", "start_kernel": "accepts no probe",
              "nbd_ioctl": "not loaded; run: sudo modprobe nbd",
              "nbd:recv_work": "it is in a module that is not loaded", "nbd:*": "modprobe nbd",
              "cordic_calc_iq": "modprobe cordic",
              "absent:vfs_read": "no module 'absent' is loaded",
              "list_add": "inlined everywhere", "zz*zz": "no function matches"}
    result = ksymres("probes", *causes, "vfs_read", status=1)
    lines = result.stderr.splitlines()
    assert len(lines) == len(causes) and " vfs_read\t" in result.stdout
    for line, (name, cause) in zip(lines, causes.items()):
        assert line.startswith(f"ksymres: '{name}': ") and cause in line


@pytest.mark.one_kernel
def test_the_cache_gives_the_same_answers_and_follows_modules(ksymres, fixture_module):
    table = Path("/run/ksymres/probes")
    table.unlink(missing_ok=True)
    names = [*ONE_OF_EACH, "other_function", "vfs_wr*"]
    first = probes(ksymres, *names)
    assert table.stat().st_mode & 0o077 == 0
    assert probes(ksymres, *names) == first

    whole = table.read_bytes()
    for damaged in whole.replace(b"vfs_read\0", b"vfs_reed\0"), whole[:100]:
        table.write_bytes(damaged)
        assert probes(ksymres, *names) == first
        assert table.read_bytes() == whole

    subprocess.run(["insmod", os.environ["KSYMRES_FIXTURE_OTHER_KO"]], check=True)
    try:
        for _ in range(2):
            assert len(probes(ksymres, "other_function")) == 1
    finally:
        subprocess.run(["rmmod", "ksymres_fixture_other"], check=True)
    assert probes(ksymres, "other_function") == []


@pytest.mark.one_kernel
def test_an_inlined_function_points_to_lookup(ksymres, fixture_module):
    message = ksymres("probes", "--debug-dir", os.environ["KSYMRES_FIXTURE_KO"],
                      "ksymres_fixture:fixture_warn_inner", status=1).stderr
    assert "see: ksymres lookup --inlined ksymres_fixture:fixture_warn_inner" in message


@pytest.mark.one_kernel
def test_without_ebpf_the_files_agree_or_the_verdict_is_null(ksymres, fixture_module):
    exact = probes(ksymres, *ONE_OF_EACH)
    from_files = probes(ksymres, "--backend", "kallsyms", *ONE_OF_EACH)
    hidden = probes(ksymres, "--backend", "kallsyms", "vfs_read", prefix=(
        "unshare", "-m", "sh", "-c",
        'umount -l /sys/kernel/tracing /sys/kernel/debug && exec "$@"', "-"))
    assert [place["target"] for place in from_files] == [place["target"] for place in exact]
    assert {place["name"] for place, other in zip(from_files, exact)
            if any(place[kind] != other[kind] for kind in KINDS)} == {"migrate_disable"}
    assert [place["fentry"] for place in from_files if place["name"] == "migrate_disable"] == [None]
    assert [(place["kprobe"], place["fentry"]) for place in hidden] == [(None, None)]


@pytest.mark.one_kernel
def test_python_gives_what_the_tool_does(ksymres, monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "lib/python3/packages")
    import ksymres as package
    with package.Resolver() as resolver:
        [miss], found = resolver.probes(["sys_openat", "c_start"])
    assert miss.name is None and miss.kprobe is False and "__x64_sys_openat" in miss.reason
    for probe, place in zip(found, probes(ksymres, "c_start"), strict=True):
        del place["query"]
        assert {key: getattr(probe, key) for key in place} == \
            {**place, "address": address_of(place)}


def test_the_libbpf_example_counts_the_calls_of_a_clone():
    result = subprocess.run(["./count_calls", "finish_task_switch", "c_start", "do_int3"],
                            cwd=BUILD / "tests/probes", capture_output=True, text=True, check=True)
    assert "attached to finish_task_switch." in result.stdout
    assert result.stdout.count("attached to c_start") > 1
    assert "do_int3: it is on the kprobe blacklist" in result.stderr
    assert re.search(r"^[1-9]\d* calls$", result.stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def every_function(ksymres, cache_dir):
    sys.path.append(str(TESTS / "bench"))
    from real_host import load_modules
    load_modules()
    return probes(ksymres, "*")


def slow_test_hardly_any_verdict_is_null(every_function):
    unknown = [place for place in every_function if None in map(place.get, KINDS)]
    assert len(every_function) > 50_000 and len(unknown) < 20, unknown


def slow_test_a_thousand_random_functions_attach_as_predicted(every_function):
    assert disagreements(random.Random(1).sample(every_function, 1000)) == []


def slow_test_a_sample_of_each_special_kind_attaches_as_predicted(every_function):
    kinds = {}
    for place in every_function:
        suffixes = tuple(re.findall(r"\.([a-z_]+)", place["name"])[:1])
        kind = (place["reason"], *map(place.get, KINDS), place["unique"], bool(place["module"]))
        for key in kind, suffixes:
            kinds.setdefault(key, []).append(place)
    generator = random.Random(2)
    assert disagreements([place for places in kinds.values()
                          for place in generator.sample(places, min(len(places), 5))]) == []


def slow_test_bpftrace_attaches_to_the_name_of_a_clone(ksymres):
    def attaches(name):
        program = f"kprobe:{name} {{ exit(); }}"
        return subprocess.run(["bpftrace", "-e", program], capture_output=True).returncode == 0

    assert not attaches("finish_task_switch")
    assert attaches(ksymres("probes", "finish_task_switch").stdout.split("\t")[1])
