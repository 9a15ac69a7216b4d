# SPDX-License-Identifier: MIT
"""A debug file gives lines only for the build that it belongs to."""

import json
import os
import shutil
import subprocess

import pytest
from decoding import taint_line
from tiny_kernel import RELEASE, TinyKernel, at, output_of

RUNNING = os.uname().release


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """The same release. Only start_kernel has changed, so callee keeps its size and address."""
    return TinyKernel(tmp_path_factory.mktemp("rebuilt"), "-DPATCHED")


@pytest.fixture
def kallsyms(kernel, tmp_path):
    path = tmp_path / "kallsyms"
    path.write_text(output_of("nm", "-n", kernel.core.path))
    return path


def frame(image, name):
    return f" {name}+0x0/{image.size(name):#x}\n"


@pytest.mark.parametrize("command", ["resolve", "lookup", "search", "decode", "stacks"])
def test_a_kallsyms_file_needs_a_file_with_its_whole_table(ksymres, kernel, rebuilt, kallsyms,
                                                           command):
    address = hex(kernel.core.start("callee"))
    arguments, text = {
        "resolve": (["--lines", address], ""), "lookup": (["lookup", "--lines", "callee"], ""),
        "search": (["lookup", at("callee")], ""), "decode": (["decode"], f"{address}\n"),
        "stacks": (["stacks", "--to", "pprof"], f"app;{address} 1\n")}[command]

    def run(*builds):
        folders = [word for build in builds for word in ("--debug-dir", build.folder)]
        return ksymres(*arguments, "--kallsyms", kallsyms, *folders, stdin=text.encode(),
                       status=None)

    wrong, right = run(rebuilt), run(rebuilt, kernel)
    assert b"its symbol table is not the one in use" in wrong.stderr
    assert b"main.c" not in wrong.stdout and wrong.stdout != right.stdout
    assert right.stderr == b"" and (command == "stacks" or b"main.c" in right.stdout)


def test_a_module_s_table_must_agree_in_each_section(ksymres, kernel, tmp_path):
    def lines_with(moved):
        (tmp_path / "kallsyms").write_text("ffffffff81000000 T _stext\n" + "".join(
            f"{0xffffffffc0000000 + address + moved.get(name, 0):x} t {name}\t[zed_fs]\n"
            for address, name in kernel.module.symbols if name != "vermagic"))
        return ksymres("--kallsyms", tmp_path / "kallsyms", "--lines", "--debug-dir", kernel.folder,
                       hex(0xffffffffc0000000 + kernel.module.start("zed_read"))).stdout

    assert "zed.c" in lines_with({"zed_init": 0x8000})
    assert "zed.c" not in lines_with({"zed_init": 0x8000, "last_of_two": 0x10})


def test_this_host_s_index_is_not_used_for_another_kernel(ksymres, rebuilt, kallsyms, kernel,
                                                          tmp_path):
    notes = open("/sys/kernel/notes", "rb").read()
    build_id = notes.split(b"\x03\0\0\0GNU\0")[1][:20].hex()
    own = TinyKernel(tmp_path / "own", "-DPATCHED", f"-Wl,--build-id=0x{build_id}")
    ksymres("decode", "--index", own.core.path, "callee+0x0")
    result = ksymres("--kallsyms", kallsyms, "--lines", hex(kernel.core.start("callee")))
    assert "main.c" not in result.stdout and "another build" in result.stderr


def test_one_frame_that_does_not_fit_rules_the_file_out_for_its_boot(ksymres, kernel, rebuilt):
    def boot(build):
        return (f"Linux version {RELEASE} (builder@example) #1\n" + frame(build.core, "callee")
                + frame(build.core, "start_kernel") + frame(build.core, "weak_hook"))

    result = ksymres("decode", "--json", rebuilt.core.path, stdin=boot(kernel) + boot(rebuilt))
    assert [bool(json.loads(line)["frames"]) for line in result.stdout.splitlines()] == (
        [False] * 3 + [True] * 3)
    assert "is from another build" in result.stderr


def test_a_named_file_of_another_release_is_not_used(ksymres, kernel):
    text = taint_line("9.9.10") + frame(kernel.core, "callee")
    result = ksymres("decode", kernel.core.path, stdin=text)
    assert result.stdout == text and f"is for {RELEASE}, but" in result.stderr
    assert at("callee") in ksymres("decode", "--release", RELEASE, kernel.core.path,
                                   stdin=text).stdout


@pytest.mark.parametrize("named", ["folder", "file"])
def test_a_module_that_was_rebuilt_after_it_was_loaded(ksymres, tmp_path, mount_namespace, named):
    """The second build differs only in its build ID, as after an edit that moves lines."""
    first, second = (TinyKernel(tmp_path / name, f'-DRELEASE="{RUNNING}"') for name in "ab")
    notes = tmp_path / "modules/zed_fs/notes"
    notes.mkdir(parents=True)

    def load(build):
        output_of("objcopy", "-Obinary", "-j.note.gnu.build-id", build.module.path,
                  notes / ".note.gnu.build-id")

    module = tmp_path / "work/zed-fs.ko"
    module.parent.mkdir()
    shutil.copy(second.module.path, module)
    load(first)
    command = [*mount_namespace, "sh", "-ec", 'mount --bind "$0" /sys/module; exec "$@"',
               tmp_path / "modules", ksymres.path, "decode", "--json", "--debug-dir",
               module if named == "file" else module.parent]
    question = " zed_init+0x0 [zed_fs]\n"
    assert at("zed_init").split(":")[0] in subprocess.check_output(
        [*command, "--release", RUNNING], input=question, text=True)

    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        def has_lines():
            print(question, file=process.stdin, flush=True)
            return bool(json.loads(process.stdout.readline())["frames"])

        assert not has_lines()
        load(second)
        assert has_lines()
        load(first)
        assert not has_lines()
        assert f"not {first.module.build_id}, which is loaded" in process.communicate()[1]


def test_a_rebuilt_vmlinux_of_the_running_release(ksymres, tmp_path):
    other = TinyKernel(tmp_path / "other", f'-DRELEASE="{RUNNING}"')
    result = ksymres("decode", other.core.path, "callee+0x0", status=1)
    assert "main.c" not in result.stdout and "which is loaded" in result.stderr


def test_a_debug_link_without_a_build_id_must_have_its_checksum(ksymres, tmp_path):
    def build(source):
        (tmp_path / "a.c").write_text(source)
        subprocess.run("gcc -g -shared -Wl,--build-id=none a.c -o new.so && "
                       "objcopy --only-keep-debug new.so a.debug", shell=True, check=True,
                       cwd=tmp_path)

    build("int zed(void) { return 1; }\n")
    subprocess.run("objcopy -S --add-gnu-debuglink=a.debug new.so a.so".split(), check=True,
                   cwd=tmp_path)
    address = output_of("nm", "-D", "--defined-only", tmp_path / "a.so").split()[0]
    question = [ksymres.path + "-addr2line", "-se", tmp_path / "a.so", address]
    assert output_of(*question) == "a.c:1\n"
    build("\nint zed(void) { return 1; }\n")
    assert output_of(*question) == "??:?\n"


def test_an_out_of_tree_module_gets_its_own_advice(ksymres):
    text = (taint_line(RELEASE) + "Modules linked in: zed_fs(OE)\n callee+0x1/0x10\n"
            " zed_read+0x1/0x20 [zed_fs]\n")
    message = ksymres("decode", stdin=text).stderr
    assert f"linux-image-{RELEASE}-dbg" in message and ".ko of zed_fs with --debug-dir" in message
