# SPDX-License-Identifier: MIT
"""ksymres stacks names the functions of programs."""

import collections
import functools
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import pprof_file
from perf_data import TIMED, build_id, comm, lost, recording, stack, user_mapping

SOURCE = r"""
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#define SPIN for (volatile int i = 0; i < 300; i = i + 1) {}
namespace geometry {
template <class T> struct Shape { T area(T side) { SPIN return side; } };
}
extern "C" {
static void hidden() { SPIN }
void exported() { SPIN }
void old_rust() asm("_ZN4core3fmt5write17h0123456789abcdefE");
void old_rust() { SPIN }
void new_rust() asm("_RNvCs1234_5crate4main");
void new_rust() { SPIN }
}
int main(int, char **argv) {
    static char buffer[4096];
    int zero = open("/dev/zero", O_RDONLY);
    for (timespec used{}; used.tv_sec * 1000 + used.tv_nsec / 1000000 < atoi(argv[1]);) {
        hidden(), exported(), old_rust(), new_rust(), geometry::Shape<int>().area(2);
        free(malloc(read(zero, buffer, sizeof buffer)));
        clock_gettime(CLOCK_MONOTONIC, &used);
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    }
}
"""
ID, BASE = "12" * 20, 0x550000000000
NAMES = {"hidden": "hidden", "exported": "exported",
         "_ZN8geometry5ShapeIiE4areaEi": "geometry::Shape<int>::area",
         "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
         "_RNvCs1234_5crate4main": "crate::main"}


def output_of(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "app"
    subprocess.run(["g++", "-x", "c++", "-", "-o", path, "-pie", "-fPIE", "-rdynamic", "-z",
                    "separate-code", f"-Wl,--build-id=0x{ID}"], input=SOURCE.encode(), check=True)
    return path


class Program:
    """A copy of the program, and made-up recordings of it."""

    def __init__(self, ksymres, built, folder):
        self.ksymres, self.data = ksymres, folder / "perf.data"
        self.path = Path(shutil.copy(built, folder))
        listed = [line.split() for line in output_of("nm", "-S", built).splitlines()]
        self.starts = {row[3]: int(row[0], 16) for row in listed if len(row) == 4}
        self.sizes = {row[3]: int(row[1], 16) for row in listed if len(row) == 4}
        segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                            output_of("readelf", "-lW", built))
        self.offset, address, size = (int(number, 16) for number in segment.groups())
        assert self.offset == address
        self.size = -(-size // 4096) * 4096

    def sample(self, *names, **keywords):
        return stack(*(BASE + self.starts[name] + 1 for name in names), task=5, **keywords)

    def run(self, samples, *options, listed=ID, status=0, **identity):
        mapping = user_mapping(5, str(self.path), BASE + self.offset, 1, self.size, self.offset,
                               **identity)
        features = {2: build_id(str(self.path), listed, is_user=True)} if listed else {}
        self.data.write_bytes(recording(comm(5, "t", 0) + mapping + samples, [TIMED], features))
        return self.ksymres("stacks", "--to", "folded", *options, self.data, status=status)

    def name(self, symbol, *options, **keywords):
        return self.run(self.sample(symbol), *options, **keywords).stdout[2:-3]

    def split_debug_file(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        output_of("objcopy", "--only-keep-debug", self.path, path)
        output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={path}", self.path)


@pytest.fixture
def app(ksymres, built, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Program(ksymres, built, tmp_path)


def test_c_cpp_and_rust_names(app):
    result = app.run(app.sample(*NAMES))
    assert (result.stdout, result.stderr) == (f"t;{';'.join(reversed(NAMES.values()))} 1\n", "")


def test_only_a_return_address_names_the_call_before_it(app):
    end = BASE + app.starts["hidden"] + app.sizes["hidden"]
    assert end == BASE + app.starts["exported"]
    assert app.run(stack(end, end, task=5)).stdout == "t;hidden;exported 1\n"


def test_a_stub_in_the_plt_is_named_after_its_target(app):
    if os.uname().machine != "x86_64":
        pytest.skip("stubs are named only on x86-64")
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", output_of("objdump", "-d", app.path), re.M)
    text = app.run(b"".join(stack(BASE + int(start, 16), task=5) for start, _ in stubs)).stdout
    assert set(text.splitlines()) == {f"t;{name} 1" for _, name in stubs} and len(stubs) > 4


def test_a_stripped_function_does_not_get_its_neighbours_name(app):
    output_of("strip", app.path)
    assert app.name("exported") == "exported" and app.name("hidden") == "[app]"
    assert f"stripped from {app.path}" in app.run(app.sample("hidden")).stderr


@pytest.mark.parametrize("place", [
    "app.debug", ".debug/app.debug", f".debug/.build-id/12/{ID[2:]}/debug",
    f"given/.build-id/12/{ID[2:]}.debug"])
def test_a_separate_debug_file_must_have_the_build_id(app, tmp_path, place):
    debug = tmp_path / place
    app.split_debug_file(debug)
    options = ["--debug-dir", tmp_path / "given"] * place.startswith("given")
    assert app.name("hidden", *options) == "hidden"
    debug.write_bytes(debug.read_bytes().replace(bytes.fromhex(ID), b"\x34" * 20))
    assert app.name("hidden", *options) == "[app]"


def test_a_debug_file_is_enough(app, tmp_path):
    app.split_debug_file(tmp_path / f".debug/.build-id/12/{ID[2:]}/debug")
    app.path.unlink()
    assert app.name("hidden") == "hidden"


def test_symbols_that_are_compressed_within_the_file(app, tmp_path):
    app.split_debug_file(tmp_path / "mini")
    (tmp_path / "mini").write_bytes(lzma.compress((tmp_path / "mini").read_bytes()))
    output_of("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini", app.path)
    assert app.name("hidden") == "hidden"


def test_another_build_gives_no_name_but_perfs_copy_does(app, built, tmp_path):
    app.path.write_bytes(built.read_bytes().replace(bytes.fromhex(ID), b"\x34" * 20))
    for identity in ({}, {"listed": "", "digits": ID}):
        assert app.name("hidden", "--guess", **identity) == "[app]"
    assert f"build ID of {app.path} is not" in app.run(app.sample("hidden")).stderr
    copy = tmp_path / f".debug/.build-id/12/{ID[2:]}/elf"
    copy.parent.mkdir(parents=True)
    shutil.copy(built, copy)
    assert app.name("hidden") == app.name("hidden", listed="", digits=ID) == "hidden"


def test_a_file_that_nothing_identifies_is_only_a_guess(app):
    assert app.name("hidden", listed="") == "[app]"
    assert "--guess" in app.run(app.sample("hidden"), listed="").stderr
    assert app.name("hidden", "--guess", listed="") == "hidden ?"


def test_a_listed_build_id_does_not_hold_for_two_files_of_one_path(app):
    other = user_mapping(6, str(app.path), BASE, 2, inode=2)
    assert app.run(other + app.sample("hidden"), inode=1).stdout == "t;[app] 1\n"


def test_after_lost_records_a_mapping_is_only_a_guess(app):
    data = app.sample("hidden", time=10) + lost(20) + app.sample("exported", time=30)
    result = app.run(data)
    assert result.stdout == "t;[app] 1\nt;hidden 1\n" and "larger -m" in result.stderr
    assert app.run(data, "--guess").stdout == "t;exported ? 1\nt;hidden 1\n"


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(path.read_bytes()[:5000]),
                                    lambda path: (path.unlink(), os.mkfifo(path))])
def test_a_file_that_cannot_be_read_loses_no_sample(app, damage):
    damage(app.path)
    assert app.name("hidden") == "[app]"


def test_pprof_has_the_files_build_id_and_the_offset(app, ksymres):
    app.run(app.sample("hidden"))
    profile = pprof_file.read(ksymres("stacks", "--to", "pprof", app.data, stdin=b"").stdout)
    assert profile.build_ids == {str(app.path): ID}
    assert profile.offsets == {(str(app.path), app.starts["hidden"] + 1)}


def test_the_output_may_not_replace_the_program(app, built):
    assert "overwrite" in app.run(app.sample("hidden"), "-o", app.path, status=2).stderr
    assert app.path.read_bytes() == built.read_bytes()


@pytest.fixture
def jit_map():
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    yield path
    path.unlink()


def test_jit_code_is_named_from_its_map(ksymres, tmp_path, jit_map):
    jit_map.write_text("1000 10 LazyCompile:*f a.js:1\n0x1010 0x10 old\n1018 10 new\n"
                       "1000 10 LazyCompile:*f a.js:1\n")
    task = os.getpid()
    (tmp_path / "perf.data").write_bytes(recording(
        comm(task, "t", 0) + user_mapping(task, "//anon", 0x1000, 1)
        + b"".join(stack(address, task=task) for address in (0x1001, 0x1011, 0x1019, 0x1028)),
        [TIMED]))
    result, guessed = (ksymres("stacks", "--to", "folded", *flag, tmp_path / "perf.data")
                       for flag in ([], ["--guess"]))
    assert result.stdout == "t;LazyCompile:*f a.js:1 1\nt;[anon] 2\nt;old 1\n"
    assert "one address in turn" in result.stderr and "t;new ? 1" in guessed.stdout


@functools.cache
def kernel_aliases():
    """One name for all that share an address, since perf has its own choice among them."""
    names_at, joined = collections.defaultdict(set), {}
    for line in Path("/proc/kallsyms").read_text().splitlines():
        names_at[line.split()[0]].add(line.split()[2])
    for names in names_at.values():
        if len(names) > 1:
            group = names.union(*(joined.get(name, ()) for name in names))
            joined.update(dict.fromkeys(group, group))
    return {name: min(group) for name, group in joined.items()}


RECORD = "record -o perf.data --no-bpf-event -N -m 1024 -F 5000 -e cpu-clock".split()


@pytest.mark.parametrize("options", ["-g", "-g -z --threads", "--buildid-mmap"])
@pytest.mark.unsanitized
def test_counts_equal_those_of_perf_report(ksymres, perf, app, options):
    perf(*RECORD, *options.split(), "--", "sh", "-c", "./app 150; ls -lR /proc/sys >/dev/null")
    report = perf(*"report --stdio --no-children -g none -n --sort sym -t |".split()).decode()
    aliases = kernel_aliases()

    def key_of(name, is_kernel):
        # perf 6.1 gives some stubs a neighbour's name, and cannot demangle Rust's newer names.
        # Whether it names the vDSO's functions depends on the options.
        if re.fullmatch(r"0x\w+|0+|\[.*\]|.*@plt|_init|__vdso_.*|__kernel_clock_.*", name):
            return "no function"
        return aliases.get(name, name) if is_kernel else NAMES.get(name, name)

    expected, found = collections.Counter(), collections.Counter()
    for count, side, name in re.findall(r"^[^#|]*\| *(\d+) *\|\[(.)\] ([^|\n]*)", report, re.M):
        expected[key_of(name.strip(), side == "k")] += int(count)
    for line in ksymres("stacks", "--to", "folded", "perf.data").stdout.splitlines():
        name, count = line.rsplit(";", 1)[1].rsplit(" ", 1)
        found[key_of(name.removesuffix("_[k]"), name.endswith("_[k]"))] += int(count)
    assert found == expected and len(found) > 20 and set(NAMES.values()) < set(found)


def test_without_build_ids_a_file_must_not_have_changed(ksymres, perf, app):
    Path("piped").write_bytes(perf(*RECORD, "-o", "-", "--", "./app", "50"))
    assert "hidden [app]\n" in ksymres("stacks", "piped").stdout
    app.path.write_bytes(app.path.read_bytes().replace(b"hidden", b"nested"))
    result = ksymres("stacks", stdin=Path("piped").read_bytes())
    assert b"nested" not in result.stdout and b"has not changed" in result.stderr


def test_a_program_that_is_built_again_while_perf_runs(ksymres, perf, app):
    Path("next").write_bytes(app.path.read_bytes().replace(b"hidden", b"nested")
                             .replace(bytes.fromhex(ID), b"\x34" * 20))
    perf(*RECORD, "--", "sh", "-c", "./app 50; sleep 0.05; cp next app; sleep 0.05")
    assert "nested" not in ksymres("stacks", "perf.data").stdout


@pytest.mark.unsanitized
def test_stacks_that_need_unwinding_are_refused_with_the_command_that_works(ksymres, perf, app):
    perf(*RECORD, "-F", "500", "--call-graph", "dwarf,1024", "--", "./app", "100")
    command = ksymres("stacks", "perf.data", status=2).stderr.split("run: ")[1].strip()
    text = output_of("sh", "-c", command.replace("ksymres", ksymres.path) + " --to folded")
    assert ";main;hidden " in text
