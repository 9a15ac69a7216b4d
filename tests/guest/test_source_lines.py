# SPDX-License-Identifier: MIT
"""Source lines in a running kernel. What needs its -dbg package is in tests/boots."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
BUILT = Path(os.environ["KSYMRES_BUILD"]) / "tests/lines"
FIXTURE = os.environ["KSYMRES_FIXTURE_KO"]


def line_with(path, text):
    return next(number for number, line in enumerate((TESTS / path).read_text().splitlines(), 1)
                if text in line)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def addresses_of(ksymres, pattern):
    return [int(line.split()[0], 16) for line in ksymres("lookup", pattern).stdout.splitlines()]


@pytest.fixture(scope="module")
def fixture_module():
    subprocess.run(["insmod", FIXTURE], check=True)
    yield
    subprocess.run(["rmmod", "ksymres_fixture"], check=True)


@pytest.fixture
def install():
    """Copies a file to a system folder, whose changes end with the guest."""
    copies = []

    def copy(source, target):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        copies.append(shutil.copy(source, target))

    yield copy
    for path in copies:
        Path(path).unlink(missing_ok=True)


def test_a_real_warning_decodes_to_its_inlined_calls(ksymres, fixture_module, install):
    install(FIXTURE, f"/usr/lib/debug/lib/modules/{os.uname().release}/extra/ksymres_fixture.ko")
    Path("/sys/module/ksymres_fixture/parameters/warn").write_text("1")
    log = subprocess.run(["dmesg"], check=True, text=True, stdout=subprocess.PIPE).stdout
    frames = records(ksymres("decode", "--json", stdin=log[log.rindex("cut here"):]))

    source = "selftests/fixture/symbols.c"
    expected = [("fixture_warn_inner", line_with(source, "WARN(")),
                ("fixture_warn_outer", line_with(source, "fixture_warn_inner(value")),
                ("fixture_warn", line_with(source, "fixture_warn_outer(value"))]
    for headline_or_rip in frames[:2]:
        assert [(each["function"], each["line"]) for each in headline_or_rip["frames"]] == expected
    caller = next(frame for frame in frames if frame["name"] == "set_warn")["frames"][0]
    assert caller["line"] == line_with("selftests/fixture/main.c", "fixture_warn(")


@pytest.fixture
def tracing():
    folder = Path("/sys/kernel/tracing")
    if not (folder / "kprobe_events").exists():
        subprocess.run(["mount", "-t", "tracefs", "none", folder], check=True)
    return folder


def test_a_kprobe_on_a_source_line_fires(ksymres, fixture_module, tracing):
    line = line_with("selftests/fixture/main.c", "fixture_warn(")
    found = ksymres("lookup", "--debug-dir", FIXTURE, f"ksymres_fixture:fixture/main.c:{line}")
    address, point = found.stdout.split()[:2]
    (tracing / "kprobe_events").write_text(f"p:by_name {point}\np:by_address 0x{address}\n")
    try:
        (tracing / "events/kprobes/enable").write_text("1")
        Path("/sys/module/ksymres_fixture/parameters/warn").write_text("1")
        assert (tracing / "kprobe_profile").read_text().split() == [
            "by_name", "1", "0", "by_address", "1", "0"]
    finally:
        (tracing / "events/kprobes/enable").write_text("0")
        (tracing / "kprobe_events").write_text("")


def test_the_manual_s_way_to_set_a_kprobe(ksymres, tracing):
    manual = (Path(__file__).parents[2] / "docs/lines.md").read_text().splitlines()
    steps = [line[2:].replace("sudo ", "").replace("vfs_write+0x1f7", "vfs_write+0x0")
             for line in manual if line.startswith("$ ") and "my_probe" in line]
    try:
        subprocess.run(["sh", "-ec", "\n".join([*steps, "echo >/dev/null"])], check=True)
        name, hits, _ = (tracing / "kprobe_profile").read_text().split()
        assert name == "my_probe" and int(hits) > 0
    finally:
        subprocess.run(f"echo 0 >{tracing}/events/kprobes/enable", shell=True)
        (tracing / "kprobe_events").write_text("")


def test_a_search_without_debug_files_says_so_in_a_few_lines(ksymres):
    message = ksymres("lookup", "fs/read_write.c:470", status=3).stderr
    assert "--debug-dir" in message and len(message.splitlines()) == 4


def test_traceable_is_the_kernel_s_own_list(ksymres, fixture_module, tracing):
    listed = [line for line in (tracing / "available_filter_functions").read_text().splitlines()
              if line.startswith(("vfs_", "fixture_", "native_"))]
    found = records(ksymres("lookup", "--json", "--traceable", "vfs_*", "fixture_*", "native_*"))
    assert {each["name"] + (f" [{each['module']}]" if each["module"] else "")
            for each in found} == set(listed)
    assert "ftrace cannot attach" in ksymres("lookup", "--traceable", "jiffies", status=1).stderr


def test_live_addresses_tell_namesakes_apart(ksymres, fixture_module):
    twins = [hex(address) for address in addresses_of(ksymres, "fixture_twin")]
    live = records(ksymres("--json", "--lines", "--debug-dir", FIXTURE, *twins))
    files = [Path(record["frames"][-1]["file"]).name for record in live]
    assert sorted(files) == ["symbols.c", "twin.c"]
    assert not any("other_frames" in record for record in live)

    sent = ksymres("--json", *twins).stdout
    assert records(ksymres("decode", "--debug-dir", FIXTURE, stdin=sent)) == live


@pytest.mark.one_kernel
def test_frames_that_name_no_module(ksymres, fixture_module):
    address = addresses_of(ksymres, "fixture_warn")[0]
    for frame in "    fixture_warn+0", hex(address):
        result = ksymres("decode", "--debug-dir", FIXTURE, stdin=frame + "\n")
        assert re.search(r"fixture_warn at \S*symbols\.c:\d+", result.stdout)


@pytest.mark.one_kernel
def test_a_stale_file_is_not_used_for_a_loaded_module(ksymres, fixture_module, install):
    install(os.environ["KSYMRES_FIXTURE_OTHER_KO"],
            f"/usr/lib/debug/lib/modules/{os.uname().release}/ksymres_fixture.ko")
    result = ksymres("decode", "fixture_warn+0x0 [ksymres_fixture]", status=1)
    assert "is from another build" in result.stderr


@pytest.mark.one_kernel
@pytest.mark.parametrize("kernel, module", [
    ("/usr/lib/debug/boot/vmlinux-{}", "/usr/lib/debug/lib/modules/{}/kernel/zed-fs.ko"),
    ("/usr/lib/debug/lib/modules/{}/vmlinux", "/usr/lib/debug/lib/modules/{}/zed-fs.ko.debug"),
    ("/usr/lib/debug/usr/lib/modules/{}/vmlinux.debug",
     "/usr/lib/debug/usr/lib/modules/{}/kernel/zed-fs.ko.debug"),
    ("/lib/modules/{}/build/vmlinux", "/lib/modules/{}/extra/zed-fs.ko"),
], ids=["Debian", "Fedora", "SUSE", "Arch"])
def test_the_places_of_distributions(ksymres, install, kernel, module):
    release = "9.9.9-tiny-amd64"
    install(BUILT / "vmlinux", kernel.format(release))
    install(BUILT / "drivers/zed-fs.ko", module.format(release))
    result = ksymres("decode", "--release", release, "callee+0x0", "zed_init+0x0 [zed_fs]")
    assert "init/main.c" in result.stdout and "drivers/zed/zed.c" in result.stdout


@pytest.mark.one_kernel
def test_a_build_id_alone_finds_an_installed_file(ksymres, install):
    sent = ksymres("--vmlinux", BUILT / "vmlinux", "--json", "0xffffffff81000000").stdout
    build_id = json.loads(sent)["build_id"]
    for place in ("/usr/lib/debug/lib/modules/9.9.9/vmlinux",
                  f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"):
        install(BUILT / "vmlinux", place)
        assert "entry.S" in ksymres("decode", stdin=sent).stdout
        os.unlink(place)


def test_bpf_programs_get_lines_from_their_btf(ksymres):
    libbpf = ctypes.CDLL("libbpf.so.1")
    libbpf.bpf_object__open.restype = ctypes.c_void_p
    program = ctypes.c_void_p(libbpf.bpf_object__open(bytes(BUILT / "sample.bpf.o")))
    assert libbpf.bpf_object__load(program) == 0
    try:
        for name in "sample", "scramble":
            start, = addresses_of(ksymres, f"bpf_prog_*_{name}")
            addresses = [hex(start + offset) for offset in range(48)]
            answers = records(ksymres("--json", "--lines", *addresses, status=None))
            inside = [answer for answer in answers if (answer["name"] or "").endswith(name)]
            frames = [answer["frames"][0] for answer in inside]
            assert {each["function"] for each in frames} == {name}
            assert {Path(each["file"]).name for each in frames} == {"sample.bpf.c"}
            marked = line_with("guest/sample.bpf.c", f"at: {name} ")
            assert marked in [each["line"] for each in frames]
        frame = "{name}+{offset:#x}/{size:#x}".format(**inside[-1])
        assert "scramble at " in ksymres("decode", frame).stdout
    finally:
        libbpf.bpf_object__close(program)


def test_a_module_that_the_installed_debug_package_lacks(ksymres):
    vmlinux = Path("/usr/lib/debug/boot/vmlinux-1.2.3-amd64")
    arguments = ("decode", "--release", "1.2.3-amd64", "mine+0x1/0x10", "[mine]")
    assert "Install the package" in ksymres(*arguments, status=1).stderr
    vmlinux.parent.mkdir(parents=True, exist_ok=True)
    vmlinux.touch()
    message = ksymres(*arguments, status=1).stderr
    vmlinux.unlink()
    assert "unstripped .ko" in message and "Install" not in message


@pytest.mark.one_kernel
def test_a_stripped_module_that_was_built_apart_is_in_no_package(ksymres, tmp_path):
    stripped = tmp_path / "ksymres_fixture_other.ko"
    subprocess.run(["strip", "-g", "-o", stripped, os.environ["KSYMRES_FIXTURE_OTHER_KO"]],
                   check=True)
    subprocess.run(["insmod", stripped], check=True)
    try:
        result = ksymres("lookup", "ksymres_fixture_other:fixture.c:1", status=3)
    finally:
        subprocess.run(["rmmod", stripped.stem], check=True)
    assert "built apart" in result.stderr and "Install" not in result.stderr


@pytest.mark.one_kernel
def test_explain_leaves_out_a_size_that_has_wrapped(ksymres, fixture_module):
    values = "\n".join(map(hex, addresses_of(ksymres, "ksymres_fixture:*")))
    named = records(ksymres("--json", stdin=values, status=None))
    wrapped = [each["address"] for each in named if (each.get("size") or 0) >> 63]
    explained = records(ksymres("explain", "--json", *wrapped))
    assert len(explained) == len(wrapped) > 0
    assert not any("size" in each or "/0x" in each["description"] for each in explained)
