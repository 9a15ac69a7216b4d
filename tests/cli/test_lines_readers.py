# SPDX-License-Identifier: MIT
"""Our reader of DWARF agrees with libdw, and leaves to it whatever is not ordinary."""

import os
import re
import subprocess

import pytest
from tiny_kernel import TREE, TinyKernel, at, output_of

PROGRAM = {"a.c": "int twice(int);\nint main(int n) { return twice(n) + 1; }\n",
           "b.c": "volatile int seen;\nint twice(int x) { return seen = 2 * x; }\n"}


def shell(script, folder):
    subprocess.run(["bash", "-ec", script], check=True, cwd=folder)


@pytest.fixture
def read(ksymres, tmp_path):
    """The frames of every byte of .text, the messages, and whether libdw was loaded."""
    def run(path, cache="/dev/null"):
        size = int(re.findall(r" \.text +(\w+)", output_of("llvm-objdump", "-h", path))[0], 16)
        result = subprocess.run(
            [ksymres.path + "-addr2line", "-afipe", path, "-j", ".text"], text=True, check=True,
            input="".join(f"{offset % size:x}\n" for offset in range(max(size, 1100))),
            capture_output=True, env={**os.environ, "KSYMRES_CACHE_DIR": str(cache),
                                      "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": tmp_path / "ld"})
        log, = tmp_path.glob("ld.*")
        has_libdw = "libdw.so" in log.read_text()
        log.unlink()
        return result.stdout, result.stderr, has_libdw
    return run


def assert_readers_agree(read, path):
    """Only libdw takes the old way of compressing sections."""
    output_of("llvm-objcopy", "--compress-debug-sections=zlib-gnu", path, f"{path}.z")
    ours, theirs = read(path), read(f"{path}.z")
    assert (ours[1:], theirs[1:]) == (("", False), ("", True))
    assert ours[0] == theirs[0] and "(inlined by)" in ours[0]


@pytest.mark.parametrize("build", [
    "gcc -gdwarf-2", "gcc -gdwarf-3", "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -g1", "gcc -Os",
    "gcc -O0", "clang -gdwarf-4", "clang -gdwarf-5", "clang -gdwarf-5 -fuse-ld=lld",
    "clang -gline-tables-only"])
@pytest.mark.unsanitized
def test_the_readers_agree_on_kernels(read, tmp_path, build):
    compiler, *flags = build.split()
    kernel = TinyKernel(tmp_path / "kernel", *flags, compiler=compiler)
    for image in kernel.core, kernel.module:
        assert_readers_agree(read, image.path)


@pytest.mark.parametrize("target", ["i386", "armv7", "aarch64", "powerpc64", "riscv64"])
def test_the_readers_agree_on_other_machines(read, tmp_path, target):
    shell(f"clang --target={target}-linux-gnu -mno-relax -w -g -O2 -c -I{TREE}/include "
          f"{TREE}/init/main.c; ld.lld -e start_kernel main.o -o linked", tmp_path)
    assert_readers_agree(read, tmp_path / "linked")
    if target in ("aarch64", "riscv64"):
        assert_readers_agree(read, tmp_path / "main.o")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_readers_agree_on_c_plus_plus(read, tmp_path, compiler):
    (tmp_path / "a.cpp").write_text(
        "volatile int seen;\nnamespace zed { struct A { int twice(int x) { return seen = 2 * x; }\n"
        "int more(int); };\nint A::more(int x) { return [&] { return twice(x); }() + 1; } }\n")
    shell(f"{compiler} -g -O2 -shared -fPIC a.cpp -o a.so", tmp_path)
    assert_readers_agree(read, tmp_path / "a.so")


@pytest.mark.parametrize("build", [
    "gcc -gsplit-dwarf", "gcc -gdwarf-4 -gsplit-dwarf", "clang -gsplit-dwarf",
    "clang -gsplit-dwarf=single", "gcc -gdwarf64"])
@pytest.mark.parametrize("link", ["-shared", "-r"])
def test_rarer_builds_give_the_same_frames(read, tmp_path, build, link):
    for name, command in ("plain", build.split()[0]), ("rare", build):
        shell(f"{command} -g -O2 -fPIC -c -I{TREE}/include {TREE}/init/main.c -o {name}.o;"
              f"ld {link} {name}.o -o {name}", tmp_path)
    assert read(tmp_path / "rare") == (read(tmp_path / "plain")[0], "", True)


@pytest.mark.parametrize("change", [
    "rm a.dwo", "gcc -g -gsplit-dwarf -c b.c -o c.o; mv c.dwo a.dwo"])
def test_without_its_dwo_file_a_unit_has_no_lines(read, tmp_path, cache_dir, change):
    (tmp_path / "b.c").write_text(PROGRAM["b.c"])
    shell(f"gcc -g -gsplit-dwarf -O2 -fPIC -c -I{TREE}/include {TREE}/init/main.c -o a.o;"
          f"ld --build-id -shared a.o -o a; {change}", tmp_path)
    frames, message, _ = read(tmp_path / "a", cache_dir)
    assert "tiny.h" not in frames and "start_kernel at ??" in frames and "a.dwo" in message
    assert not list(cache_dir.glob("*.lines*"))


@pytest.fixture
def program(tmp_path):
    for name, source in PROGRAM.items():
        (tmp_path / name).write_text(source)
    shell("gcc -g -O2 -flto a.c b.c -o a; cp a b; cp a c", tmp_path)
    return tmp_path / "a"


@pytest.mark.parametrize("recipe", [
    "dwz -m common b c", "dwz --dwarf-5 -m common b c",
    # Fedora names it from the folder of the debug file, which is reached through a link.
    "mkdir -p debug/.dwz debug/usr/bin; dwz -m debug/.dwz/all -M ../../.dwz/all b c;"
    "mv b debug/usr/bin; ln -s debug/usr/bin/b b",
    # Debian names it from the root, and this package was only unpacked.
    "mkdir .dwz; dwz -m .dwz/all -M /usr/lib/debug/.dwz/all b c"])
def test_dwz_files_are_found(read, program, tmp_path, recipe):
    shell(recipe, tmp_path)
    expected = read(program)[0]
    assert "twice at" in expected and read(tmp_path / "b") == (expected, "", True)


@pytest.mark.parametrize("flag", ["", "--dwarf-5"])
@pytest.mark.parametrize("change", ["rm common", "cp a common"])
def test_a_missing_dwz_file_is_told_of_and_not_cached(read, program, tmp_path, cache_dir, flag,
                                                      change):
    shell(f"dwz {flag} -m common b c; {change}", tmp_path)
    frames, message, _ = read(tmp_path / "b", cache_dir)
    assert "needs the dwz file common" in message and "b.c" not in frames
    assert not list(cache_dir.glob("*.lines*"))
    assert read(program, cache_dir)[0] == read(program)[0]


def test_an_unknown_relocation_is_an_error(ksymres, tmp_path, cache_dir):
    module = TinyKernel(tmp_path / "kernel").module.path
    offset = re.findall(r"\.rela\.debug_line +RELA +\w+ (\w+)", output_of("readelf", "-SW", module))
    with open(module, "r+b") as file:
        file.seek(int(offset[0], 16) + 8)
        file.write(b"\xf0\x00")
    result = ksymres("decode", "--index", module, "zed_init+0x0", status=1)
    assert "zed.c" not in result.stdout and "relocation" in result.stderr
    assert not list(cache_dir.glob("*.lines*"))


def test_a_copy_without_symbols_is_not_indexed(ksymres, read, tmp_path, cache_dir):
    kernel = TinyKernel(tmp_path / "kernel")
    shell("objcopy -S --keep-section='.debug_*' kernel/vmlinux bare", tmp_path)
    assert at("callee") in read(tmp_path / "bare", cache_dir)[0]
    assert at("callee") in ksymres("decode", kernel.core.path, "callee+0x0").stdout


def test_libdw_maps_none_of_the_user_s_files(ksymres, program, tmp_path):
    shell("dwz -m common b c; gcc -g -gsplit-dwarf -c a.c b.c; gcc a.o b.o -o split;"
          "ld -r a.o b.o -o module", tmp_path)
    for name in "b", "split", "module":
        address = re.findall(r"(\w+) T main", output_of("nm", tmp_path / name))[0]
        result = subprocess.run(
            ["strace", "-fye", "mmap", ksymres.path + "-addr2line", "-se",
             tmp_path / name, address], text=True, capture_output=True,
            env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"})
        assert re.fullmatch(r"[ab]\.c:2\n", result.stdout)
        assert "libdw" in result.stderr and str(tmp_path) not in result.stderr
