# SPDX-License-Identifier: MIT
"""Static programs, each alone in a root that has only /proc and /sys, among a hundred modules.

The Rust client stands for the C++ library, so both implementations meet the same tests.
"""

import itertools
import random
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[2]
sys.path += [str(TESTS / "guest"), str(TESTS / "bench")]

from real_host import load_modules  # noqa: E402
from test_bindings import BUILD, kernel_text, shell  # noqa: E402

PROGRAMS = {"go": BUILD / "bindings/go/client", "ksymres": BUILD / "static/ksymres",
            "rust": next(BUILD.glob("bindings/rust-static/*/debug/examples/client"))}
LANGUAGES = ["go", "rust"]
ALL_THREE = "cap_syslog,cap_bpf,cap_perfmon"
ROOT = Path("/tmp/empty")


def place(program, capabilities=ALL_THREE):
    """Returns the command that runs it as a user. The fixture stalls a task of this name."""
    (ROOT / "stalled").unlink(missing_ok=True)
    shutil.copy(PROGRAMS[program], ROOT / "stalled")
    if capabilities:
        shell(f"setcap {capabilities}+ep {ROOT}/stalled")
    return ["chroot", "--userspec=65534:65534", ROOT, "/stalled"]


@contextmanager
def client(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          bufsize=1) as process:
        def ask(verb, *words):
            print(verb, *(f"{w:x}" if isinstance(w, int) else w for w in words), file=process.stdin)
            return list(filter(None, process.stdout.readline().rstrip("\n").split("\t")))
        yield ask
    assert process.returncode == 0


@contextmanager
def loaded(path, name):
    shell(f"insmod {path}")
    try:
        yield
    finally:
        shell(f"rmmod {name}")


def with_ksymres():
    return loaded("$KSYMRES_KO", "ksymres")


def with_other(parameters=""):
    return loaded(f"$KSYMRES_FIXTURE_OTHER_KO {parameters}", "ksymres_fixture_other")


@pytest.fixture(scope="module", autouse=True)
def rows():
    """The lines of /proc/kallsyms, as address, type, name and module."""
    shell("insmod $KSYMRES_FIXTURE_KO; rmmod ksymres")
    load_modules()
    shell(f"mkdir {ROOT}; mount -t tmpfs -o mode=755 none {ROOT}; cd {ROOT}; mkdir proc sys;"
          "mount -t proc none proc; mount -t sysfs -o ro none sys")
    with client(PROGRAMS["go"], "bpf") as ask:  # it keeps two BPF programs loaded
        ask("backend")
        lines = [(*line.split(), "") for line in Path("/proc/kallsyms").read_text().splitlines()]
        yield [(int(line[0], 16), line[1], line[2], line[3].strip("[]")) for line in lines]


@pytest.fixture(scope="module")
def addresses(rows):
    """Of functions, and of their neighbourhood."""
    functions = [row for row in rows if row[1] in "tT"]
    pick = random.Random(1).sample
    chosen = [*pick([row for row in functions if not row[3]][:20_000], 200),
              *pick([row for row in functions if row[3]], 400),
              *(row for row in functions if row[3] in ("bpf", "ksymres_fixture"))]
    return [row[0] + step for row in chosen for step in (0, 5, -1)] + [0, 0x1234]


def without_size(text):
    return re.sub(r"/0x\w+", "", text)


def check_no_answer_is_wrong(answers, addresses):
    """An answer may lack its size, or be unknown. Returns how many have a name."""
    for answer, address, text in zip(answers, addresses, kernel_text("S", addresses), strict=True):
        assert answer in (text, without_size(text), hex(address))
    return sum("+" in answer for answer in answers)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_program_with_file_capabilities_is_exact(language, addresses):
    with client(*place(language), "auto") as ask:
        for specifier in "SBs":
            assert ask(specifier, *addresses) == kernel_text(specifier, addresses)
        assert ask("backend") == ["bpf"]
        assert ask("modules") == shell("cut -d' ' -f1 /proc/modules").split()


def test_the_tool_with_file_capabilities_is_exact(addresses):
    result = subprocess.run([*place("ksymres"), *map(hex, addresses)], capture_output=True,
                            text=True)
    assert result.stdout.splitlines() == kernel_text("S", addresses), result.stderr


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_data_of_modules(language, rows):
    data = [row[0] + step for row in rows if row[3] and row[1] in "dDbBrR" for step in (0, 300)]
    data = random.Random(2).sample(data, 1000)
    with client(*place(language), "auto") as ask:
        answers = ask("S", *data)
    assert check_no_answer_is_wrong(answers, data) > 900


@pytest.mark.parametrize("language", LANGUAGES)
def test_with_cap_syslog_alone_no_answer_is_wrong(language, addresses, rows):
    programs = [row[0] + 5 for row in rows if row[3] == "bpf"]
    with client(*place(language, "cap_syslog"), "auto") as ask:
        assert ask("backend") == ["kallsyms"]
        assert check_no_answer_is_wrong(ask("S", *addresses), addresses) > 0.95 * len(addresses)
        assert ask("S", *programs) == list(map(hex, programs))


@pytest.mark.parametrize("language, backend", [("rust", "bpf"), ("go", "bpf"), ("go", "kallsyms")])
def test_a_module_that_has_gone_is_unknown(language, backend):
    with client(*place(language), backend) as ask:
        generations = ask("generation")
        for _ in range(2):
            with with_other():
                (start,) = ask("lookup", "ksymres_fixture_other:other_function")
                address = [int(start, 16) + 1]
                assert check_no_answer_is_wrong(ask("S", *address), address) == 1
                generations += ask("generation")
            assert ask("S", *address) == [hex(*address)]
            generations += ask("generation")
        assert all(a != b for a, b in itertools.pairwise(generations))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("capabilities, restriction, cause", [
    ("", 1, "CAP_SYSLOG"), ("cap_bpf,cap_perfmon", 1, "CAP_SYSLOG"),
    (ALL_THREE, 2, "kptr_restrict")])
def test_whom_kallsyms_denies_is_denied(language, capabilities, restriction, cause):
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    setting.write_text(str(restriction))
    try:
        for backend in "auto", "bpf", "kallsyms":
            output = subprocess.run([*place(language, capabilities), backend], text=True,
                                    input="S ffffffff81000000\n", capture_output=True).stdout
            assert output.startswith("denied=true ") and cause in output, backend
    finally:
        setting.write_text(before)


def test_go_lists_the_lines_of_kallsyms(rows):
    wanted = [row for row in rows if row[3] in ("xfs", "bridge", "ksymres_fixture")
              or row[2].startswith("tcp_")]
    with client(*place("go"), "bpf") as ask:
        lines = ask("lines", "xfs:*", "bridge:*", "ksymres-fixture:*", "tcp_*")
    assert sorted(lines) == sorted("{:016x} {} {} {}".format(*row) for row in wanted)


def test_go_through_the_module(addresses, rows):
    some = [row[0] + 1 for row in rows if row[3] and row[1] in "dbr"][::40] + addresses
    with with_ksymres(), client(PROGRAMS["go"], "auto") as ask, \
            client(PROGRAMS["go"], "bpf") as ask_bpf:
        assert ask("backend") == ["module"]
        for specifier in "SBs":
            assert ask(specifier, *some) == kernel_text(specifier, some)
        assert ask("modules") == ask_bpf("modules")
        assert ask("locate", *some[::9]) == ask_bpf("locate", *some[::9])
        assert ask("allocations", *addresses) == ask_bpf("allocations", *addresses) == ["0"]


@pytest.mark.parametrize("backend", ["bpf", "kallsyms"])
def test_go_outlives_its_privileges(backend, rows):
    functions = [row[0] for row in rows if row[2] in ("vfs_read", "fixture_exported")]
    with client(PROGRAMS["go"], backend) as ask:
        ask("become")
        assert check_no_answer_is_wrong(ask("S", *functions), functions) == 2
        assert ask("lookup", "vfs_read") == [f"{functions[0]:x}"]


@pytest.mark.parametrize("capabilities, backend", [
    ("cap_syslog", "kallsyms"), (ALL_THREE, "bpf"), ("cap_syslog", "module")])
def test_the_capabilities_of_a_container(capabilities, backend, rows):
    """As root with nothing else in the bounding set, like `--cap-drop ALL --cap-add ...`."""
    everything = re.search("Bounding set =(.*)", shell("capsh --print"))[1].split(",")
    dropped = ",".join(set(everything) - set(capabilities.split(",")))
    (address,) = [row[0] for row in rows if row[2] == "vfs_read"]
    place("ksymres", "")
    run = f"capsh --chroot={ROOT} --drop={dropped} --inh= --no-new-privs --shell=/stalled --"
    with with_ksymres():
        if backend == "module":
            shell(f"mkdir {ROOT}/dev; cp -a /dev/ksymres {ROOT}/dev")
        output = shell(f"{run} --json {address:#x}; rm -rf {ROOT}/dev")
    assert '"name":"vfs_read"' in output and f'"backend":"{backend}"' in output


@pytest.fixture(scope="module")
def stall():
    """Its probe uses ftrace, which then keeps the init names of every module that loads."""
    with loaded("${KSYMRES_FIXTURE_KO%.ko}_stall.ko", "ksymres_fixture_stall"):
        yield Path("/sys/module/ksymres_fixture_stall/parameters/stalls")


INIT_TEXT = Path("/sys/module/ksymres_fixture_other/sections/.init.text")


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_question_enters_the_kernels_search_of_modules(language, stall):
    recent, answers, done = [0], set(), threading.Event()
    with client(*place(language), "auto") as ask:
        def keep_asking():
            while not done.is_set():
                try:
                    recent.append(int(INIT_TEXT.read_text(), 16))
                except (OSError, ValueError):
                    pass
                answers.update(ask("s", *list(dict.fromkeys(reversed(recent)))[:4] * 16))
        ask("S", 0)
        stall.write_text("0")
        asker = threading.Thread(target=keep_asking)
        asker.start()
        try:
            for init_ms in [0] * 10 + [1500]:
                with with_other(f"init_ms={init_ms}"):
                    pass
        finally:
            done.set()
            asker.join()
    assert any(answer.endswith("[ksymres_fixture_other]") for answer in answers), answers
    assert stall.read_text() == "0\n"


@pytest.mark.parametrize("backend", ["module", "bpf", "kallsyms"])
def test_go_does_not_name_freed_init_text(backend, stall):
    with with_ksymres(), with_other():
        address = int(INIT_TEXT.read_text(), 16) + 0x14
        (text,) = kernel_text("S", [address])
        assert text.endswith("[ksymres_fixture_other]")
        with client(PROGRAMS["go"], backend) as ask:
            assert ask("S", address) == [hex(address)]
        if backend == "module":
            with client(PROGRAMS["go"], backend, "guess") as ask:
                assert ask("S", address) == [text + " ?"]
