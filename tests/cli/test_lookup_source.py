# SPDX-License-Identifier: MIT
"""From source to addresses: FILE:LINE, --inlined, --in-file, NAME+OFFSET and --lines."""

import json

import pytest
from tiny_kernel import TinyKernel, at, output_of

SLIDE = 0x200000
MODULE_TEXT = 0xffffffffc0000000


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def lookup(ksymres, kernel):
    return lambda *arguments, **options: ksymres(
        "lookup", "--vmlinux", kernel.core.path, "--slide", hex(SLIDE), *arguments, **options)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def covered(places):
    return [int(place["address"], 16) - SLIDE + byte
            for place in places for byte in range(place["length"])]


def bytes_with(kernel, text):
    """Those of start_kernel for which binutils has the text among its frames."""
    start = kernel.core.start("start_kernel")
    size = int(next(line.split()[1] for line in output_of("nm", "-S", kernel.core.path).splitlines()
                    if line.endswith(" start_kernel")), 16)
    answers = output_of("addr2line", "-afie", kernel.core.path,
                        *map(hex, range(start, start + size))).split("0x")[1:]
    return [int(answer.split()[0], 16) for answer in answers if text + "\n" in answer]


@pytest.mark.parametrize("mark", ["inner", "outer", "after inner", "start_kernel"])
def test_a_line_gives_all_of_its_code_and_no_other(lookup, kernel, mark):
    result = lookup("--json", at(mark))
    places = records(result)
    assert covered(places) == bytes_with(kernel, at(mark)) != [] and result.stderr == ""
    for place in places:
        assert "{file}:{line}".format(**place["frames"][0]) == at(mark)
        start = kernel.core.start(place["name"]) + SLIDE
        assert int(place["address"], 16) == start + place["offset"]


def test_the_text_has_an_address_a_probe_point_and_the_frames(lookup, kernel):
    assert lookup(at("callee")).stdout.splitlines()[0] == (
        f"{kernel.core.start('callee') + SLIDE:x} callee+0x0\tcallee at {at('callee')}")


@pytest.mark.parametrize("form", ["main.c:{}", "./init/main.c:{}", "vmlinux:main.c:{}",
                                  "init/main.c:{}:12:", "/home/me/linux/init/main.c:{}"])
def test_a_file_is_any_end_of_its_path(lookup, form):
    assert lookup(form.format(at("callee").split(":")[1])).stdout == lookup(at("callee")).stdout


def test_a_line_with_no_code_gets_the_nearest(lookup):
    line = int(at("weak_hook").split(":")[1]) + 1
    result = lookup("main.c:9999")
    assert f"main.c:9999 has no code; the nearest line that has is {line}" in result.stderr
    assert result.stdout == lookup(f"main.c:{line}").stdout


def test_every_copy_of_a_function_from_a_header(lookup, kernel):
    starts = [int(place["address"], 16) - place["offset"] - SLIDE
              for place in records(lookup("--json", at("from_header")))]
    assert starts == [address for address, name in kernel.core.symbols if name == "from_header"]


def test_inlined_copies(lookup, kernel):
    place, = records(lookup("--json", "--inlined", "inner"))
    assert covered([place])[0] == bytes_with(kernel, "inner")[0]
    assert [frame["function"] for frame in place["frames"]] == ["inner", "outer", "start_kernel"]
    assert len(records(lookup("--json", "--inlined", "*er"))) == 2
    assert "exists only inlined, in 1 place" in lookup("inner", status=1).stderr
    assert "it has a symbol" in lookup("--inlined", "last_of_one", status=1).stderr


def test_the_functions_of_files(lookup):
    def names(glob):
        return sorted(place["name"] for place in records(lookup("--json", "--in-file", glob)))

    assert names("init/*.c") == ["callee", "start_kernel", "weak_hook"]
    assert names("fs/*.c") == ["cousin", "cousin", "last_of_one", "last_of_two", "twin", "twin"]
    assert set(names("*.h")) == {"from_header"}


def test_offsets_sizes_and_namesakes(lookup, kernel):
    address, size = kernel.core.start("start_kernel") + SLIDE, kernel.core.size("start_kernel")
    for form in "start_kernel+0xa", "start_kernel+10", f"vmlinux:start_kernel+0xa/{size:#x}":
        assert lookup(form).stdout == f"{address + 10:x} start_kernel+0xa\n"
    assert records(lookup("--json", "start_kernel"))[0]["size"] == size
    assert [line.split("\t")[1] for line in lookup("--lines", "twin").stdout.splitlines()] == [
        f"twin at {at('twin one')}", f"twin at {at('twin two')}"]


def test_a_module_has_addresses_only_where_it_is_loaded(ksymres, lookup, kernel, tmp_path):
    unloaded = lookup("--debug-dir", kernel.folder, "zed-fs:" + at("twin two"))
    assert unloaded.stdout.split()[:2] == ["-" * 16, "zed_fs:twin+0x0"]
    assert "not loaded" in unloaded.stderr

    table = tmp_path / "kallsyms"
    table.write_text("".join(f"{address + SLIDE:x} t {name}\n"
                             for address, name in kernel.core.symbols)
                     + "".join(f"{address + MODULE_TEXT:x} t {name}\t[zed_fs]\n"
                               for address, name in kernel.module.symbols
                               if name not in ("zed_init", "vermagic")))
    result = ksymres("lookup", "--kallsyms", table, "--debug-dir", kernel.folder, at("twin two"))
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        [f"{kernel.core.start('twin', 1) + SLIDE:x}", "twin+0x0"],
        [f"{kernel.module.start('twin', 1) + MODULE_TEXT:x}", "zed_fs:twin+0x0"]]


@pytest.mark.parametrize("arguments, status, cause", [
    (["ain.c:9"], 1, "no code comes from"), (["--in-file", "mm/*"], 1, "no code comes from"),
    (["callee+0x1000"], 1, "ends before offset 0x1000"), (["callee+1/0x999"], 1, "another size"),
    (["calee"], 1, "near it: callee"), (["main.c:0"], 2, "lines count from 1"),
    (["main.c:99999999999"], 2, "FILE:LINE"), (["callee+x"], 2, "NAME+OFFSET"),
    ([], 2, "or FILE:LINE"),
    (["--traceable", "callee"], 2, "running kernel"), (["absent:a.c:1"], 3, "no debug file")])
def test_each_miss_has_its_reason(lookup, arguments, status, cause):
    result = lookup(*arguments, status=status)
    assert cause in result.stderr and result.stdout == ""


@pytest.mark.parametrize("question, advice", [
    ("ffffffff81000040", "use: ksymres ffffffff81000040"), ("0x40", "use: ksymres 0x40"),
    ("main.c", "give FILE:LINE"), ("init/main", "--in-file"),
    ("start_kernel:5", "counted in its file"), ("xfs:xfs_read", "have no module 'xfs'")])
def test_a_question_of_the_wrong_kind_gets_the_right_one(lookup, question, advice):
    assert advice in lookup(question, status=1).stderr


@pytest.mark.parametrize("name", ["add", "vmlinux:no_such_name"])
def test_a_missing_name_gets_no_such_advice(lookup, name):
    assert lookup(name, status=1).stderr == f"ksymres: no symbol matches '{name}'\n"
