# SPDX-License-Identifier: MIT
"""--lines, debug files in all their forms, ksymres-addr2line, and records from other hosts."""

import json
import os
import pty
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from tiny_kernel import RELEASE, TREE, TinyKernel, at, inlined_call, output_of


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return TinyKernel(tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def addr2line(ksymres):
    return ksymres.path + "-addr2line"


def after_call(kernel):
    return kernel.core.start("start_kernel") + kernel.core.offset_after("start_kernel")


def frames_of(function):
    frames = re.findall(r"(\w+) at (\S+):(\d+)", " ".join(inlined_call(function)))
    return [{"function": name, "file": file, "line": int(line)} for name, file, line in frames]


def test_lines_keep_one_line_for_each_address(ksymres, kernel):
    result = ksymres("--vmlinux", kernel.core.path, "--slide", "0x200000", "--lines", "--format",
                     "pB", hex(after_call(kernel) + 0x200000), "0xffffffff00000000", status=1)
    chain = " (inlined by) ".join(inlined_call("start_kernel")).replace(" (inlined) ", " ")
    assert result.stdout.splitlines() == [f"{kernel.core.return_frame('start_kernel')}: {chain}",
                                          "0xffffffff00000000"]


def test_lines_for_a_kallsyms_file(ksymres, kernel, tmp_path):
    table = tmp_path / "kallsyms"
    table.write_text("".join(f"{address + 0x400000:x} t {name}\n"
                             for address, name in kernel.core.symbols))
    result = ksymres("--kallsyms", table, "--lines", "--json", "--debug-dir", kernel.folder,
                     hex(after_call(kernel) + 0x400000 - 1),
                     hex(kernel.core.start("twin", 1) + 0x400000))
    call, twin = map(json.loads, result.stdout.splitlines())
    assert call["frames"] == frames_of("start_kernel")
    assert (twin["frames"][0]["file"], "other_frames" in twin) == ("fs/two.c", False)


def test_names_still_print_without_debug_info(ksymres, kernel, tmp_path):
    stripped = tmp_path / "vmlinux"
    output_of("strip", "-g", "-o", stripped, kernel.core.path)
    address = hex(kernel.core.start("callee"))
    result = ksymres("--vmlinux", stripped, "--lines", "--json", address)
    assert json.loads(result.stdout)["name"] == "callee"
    assert json.loads(result.stdout)["frames"] is None
    assert "has no debug info" in result.stderr and f"linux-image-{RELEASE}-dbg" in result.stderr
    assert at("callee") in ksymres("--vmlinux", stripped, "--lines", "--debug-dir", kernel.folder,
                                   address).stdout


def test_only_the_files_that_were_hit_are_opened(ksymres, kernel):
    opened = ksymres("--vmlinux", kernel.core.path, hex(after_call(kernel)), "--lines", "--index",
                     "--debug-dir", kernel.folder, prefix=["strace", "-e", "trace=openat"]).stderr
    assert str(kernel.core.path) in opened
    assert "libdebuginfod" not in opened and ".ko" not in opened


def test_progress_shows_on_a_terminal_only(ksymres, kernel, cache_dir):
    arguments = ["--vmlinux", kernel.core.path, "--lines", "--index", hex(after_call(kernel))]
    assert ksymres(*arguments).stderr == ""
    shutil.rmtree(cache_dir)
    screen, terminal = pty.openpty()
    subprocess.run([ksymres.path, *arguments], stderr=terminal, stdout=subprocess.PIPE, check=True)
    os.close(terminal)
    assert b"ksymres: indexing" in os.read(screen, 4096)
    os.close(screen)


def test_options_that_need_lines_say_so(ksymres, kernel):
    assert "--lines" in ksymres("--vmlinux", kernel.core.path, "--index", "0", status=2).stderr


@pytest.mark.parametrize("recipe", [
    "xz -c $KO >zed-fs.ko.xz", "zstd -qc $KO >zed_fs.ko.zst", "gzip -c $KO >zed-fs.ko.gz",
    "objcopy --only-keep-debug $KO zed-fs.ko.debug; strip -g -o zed-fs.ko $KO",
    "objcopy --compress-debug-sections $KO zed-fs.ko",
    "objcopy --compress-debug-sections=zstd $KO zed-fs.ko",
    "objcopy --compress-debug-sections=zlib-gnu $KO zed-fs.ko",
    "eu-strip -g --reloc-debug-sections -f zed-fs.ko.debug -o zed-fs.ko $KO",
    "mkdir -p .build-id/${ID:0:2}; cp $KO .build-id/${ID:0:2}/${ID:2}.debug",
    "head -c 999 $KO >zed-fs.ko; mkfifo zed_fs.ko; mkdir -p a/b; cp $KO a/b",
])
def test_forms_of_a_module_s_debug_file(ksymres, kernel, tmp_path, recipe):
    module = kernel.module
    subprocess.run(["bash", "-ec", recipe], check=True, cwd=tmp_path,
                   env={**os.environ, "KO": str(module.path), "ID": module.build_id})
    result = ksymres("decode", "--debug-dir", tmp_path,
                     stdin=f"{module.return_frame('zed_read')} [zed_fs {module.build_id}]\n")
    assert [line.strip() for line in result.stdout.splitlines()[1:]] == inlined_call("zed_read")
    assert result.stderr == ""


def test_modules_hold_no_descriptors(ksymres, kernel, tmp_path):
    for number in range(40):
        (tmp_path / f"zed{number}.ko").symlink_to(kernel.module.path)
    result = ksymres("decode", "--debug-dir", tmp_path, prefix=["prlimit", "--nofile=20"],
                     stdin="".join(f"zed_init+0x0 [zed{number}]\n" for number in range(40)))
    assert result.stdout.count(at("zed_init")) == 40


def test_perf_s_cache_is_searched(ksymres, kernel, tmp_path, monkeypatch):
    build_id = kernel.module.build_id
    entry = tmp_path / ".debug/.build-id" / build_id[:2] / build_id[2:]
    entry.mkdir(parents=True)
    shutil.copy(kernel.module.path, entry / "elf")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert at("zed_init") in ksymres("decode", f"zed_init+0x0 [zed_fs {build_id}]").stdout


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-gdwarf-4"]), ("gcc", ["-gsplit-dwarf"]), ("gcc", ["-ffunction-sections"]),
    ("gcc", ["-g1"]), ("clang", ["-gdwarf-5"]), ("gcc", ["-gdwarf-2"]), ("gcc", ["-gdwarf64"]),
    ("gcc", ["-gdwarf-4", "-gsplit-dwarf"]), ("gcc", ["-gz"]),
])
def test_other_builds(ksymres, tmp_path, compiler, flags):
    other = TinyKernel(tmp_path / "other", *flags, compiler=compiler)
    for function, module in ("start_kernel", ""), ("zed_read", "[zed_fs]"):
        frames = "".join(f"{function}+{offset:#x} {module}\n" for offset in range(32))
        result = ksymres("decode", "--json", "--debug-dir", other.folder, stdin=frames)
        answers = map(json.loads, result.stdout.splitlines())
        assert frames_of(function) in [answer["frames"] for answer in answers]


@pytest.mark.parametrize("flags", ["", "-f", "-fi", "-afi", "-afip", "-ips", "-Cfp"])
def test_addr2line_writes_what_binutils_writes(addr2line, kernel, flags):
    core = kernel.core
    addresses = [f"{each:x}" for each in range(core.start("start_kernel"), after_call(kernel))]
    arguments = [*flags.split(), "-e", core.path, *addresses, hex(core.start("callee")), "0x10"]
    assert output_of(addr2line, *arguments) == output_of("addr2line", *arguments)


def test_addr2line_sections(addr2line, kernel):
    assert output_of(addr2line, "-e", kernel.module.path, "-j", ".init.text", "0").endswith(
        at("zed_init") + "\n")
    assert output_of(addr2line, "-e", kernel.module.path, "0").endswith(at("from_header") + "\n")


def test_addr2line_serves_the_programs_that_perf_also_asks_about(addr2line, tmp_path):
    (tmp_path / "a.cpp").write_text("namespace zed { int twice(int x) { return 2 * x; } }\n")
    subprocess.run("g++ -g -shared a.cpp -o a.so && objcopy --only-keep-debug a.so a.debug && "
                   "objcopy -S --add-gnu-debuglink=a.debug a.so",
                   shell=True, check=True, cwd=tmp_path)
    address = re.findall(r"(\w+) T _ZN3zed", output_of("nm", "-D", tmp_path / "a.so"))[0]
    question = [addr2line, "-Cfps", "-e", tmp_path / "a.so", address]
    assert output_of(*question) == "zed::twice(int) at a.cpp:1\n"
    (tmp_path / "a.debug").unlink()
    assert output_of(*question) == "zed::twice(int) at ??:?\n"


@pytest.mark.parametrize("build", [
    "gcc -gdwarf-4 -Wl,--gc-sections", "gcc -gdwarf-5 -fuse-ld=gold -Wl,--icf=all", "clang -g"])
def test_one_address_alone_gets_the_answer_of_the_index(addr2line, tmp_path, build):
    """Also where a discarded function lies over it, or two functions have become one."""
    (tmp_path / "a.c").write_text(
        "volatile int seen;\nvoid unused(void) {\n" + "seen++;\n" * 1000 + "}\n"
        "int one(int x) { return seen + x; }\nint other(int x) { return seen + x; }\n"
        'asm(".text; .type bare, %function; bare: nop; nop; nop; nop");\n'
        "int main(int n) {\n  seen = one(n);\n  return other(n);\n}\n")
    subprocess.run(f"{build} -w -ffunction-sections -Wl,--build-id a.c -o a", shell=True,
                   check=True, cwd=tmp_path)
    starts = re.findall(r"(\w+) [tT] (?:one|other|bare|main)\n", output_of("nm", tmp_path / "a"))
    addresses = [hex(int(start, 16) + offset) for start in starts for offset in range(0, 20, 3)]
    question = [addr2line, "-fip", "-e", tmp_path / "a"]
    alone = "".join(output_of(*question, address) for address in addresses)
    assert "unused" not in alone or "--gc-sections" not in build
    assert "main at" in alone and ("one at" in alone or "other at" in alone)
    assert output_of(*question, *addresses * 50) == alone * 50


def test_addr2line_follows_references_between_units_and_files(addr2line, tmp_path):
    (tmp_path / "a.c").write_text("int twice(int);\nint main(int n) { return twice(n) + 1; }\n")
    (tmp_path / "b.c").write_text("volatile int seen;\nint twice(int x) { return seen = 2 * x; }\n")
    subprocess.run("gcc -g -O2 -flto a.c b.c -o a && cp a b && cp a c && dwz -m common b c",
                   shell=True, check=True, cwd=tmp_path)
    start = int(re.findall(r"(\w+) T main", output_of("nm", tmp_path / "a"))[0], 16)
    question = ["-fips", *(hex(start + offset) for offset in range(12))]
    answer = output_of(addr2line, "-e", tmp_path / "a", *question)
    assert "twice at b.c:2\n (inlined by) main at a.c:2\n" in answer
    assert output_of(addr2line, "-e", tmp_path / "b", *question) == answer


@pytest.mark.parametrize("symbol, path", [
    ("_RNvNtCs1234_6kernel5print4init", "kernel::print::init"),
    ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"), ("_Rubbish", "_Rubbish")])
def test_addr2line_demangles_rust(addr2line, tmp_path, symbol, path):
    (tmp_path / "a.c").write_text(f"void {symbol}(void) {{}}")
    output_of("gcc", "-c", tmp_path / "a.c", "-o", tmp_path / "a.o")
    assert output_of(addr2line, "-Cfe", tmp_path / "a.o", "0").splitlines()[0] == path


@pytest.mark.parametrize("target", ["i386", "armv7", "aarch64", "powerpc64", "riscv64", "s390x",
                                    "mips64el"])
def test_addr2line_relocates_the_modules_of_other_machines(addr2line, tmp_path, target):
    module = tmp_path / "zed.ko"
    output_of("clang", f"--target={target}-linux-gnu", "-g", "-O2", "-c", f"-I{TREE}/include",
              TREE / "drivers/zed/zed.c", "-o", module)
    answers = output_of(addr2line, "-fipe", module, "-j", ".text", *map(hex, range(0, 128, 2)))
    assert (f"inner at {TREE}/{at('inner')}\n (inlined by) outer at {TREE}/{at('outer')}\n"
            f" (inlined by) zed_read at {TREE}/{at('zed_read')}\n") in answers


@pytest.mark.parametrize("flags, end", [("-fi", ["??", "??:0"]),
                                        ("-afi", ["0x0000000000000000", "??", "??:0"])])
def test_addr2line_answers_perf_s_comma(addr2line, kernel, flags, end):
    # A module has code at address zero, which the comma must not be taken for.
    with subprocess.Popen([addr2line, "-e", kernel.module.path, flags], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            print(f"{kernel.module.start('twin'):016x}\n,", file=process.stdin, flush=True)
            answer = [process.stdout.readline().strip() for _ in end * 2]
            assert answer[len(end) - 2] == "twin" and answer[len(end):] == end
    assert process.returncode == 0


def test_addr2line_names_bad_input(addr2line, kernel):
    for arguments, cause in ((["-e", "absent", "0"], "absent"), (["-e", __file__], "not an ELF"),
                             (["-e", kernel.core.path, "-j", ".no", "0"], "no section .no"),
                             (["-e", kernel.core.path, "xyz"], "not a hex"), (["-Z"], "--help")):
        result = subprocess.run([addr2line, *arguments], text=True, capture_output=True, input="")
        assert result.returncode == 2 and cause in result.stderr


@pytest.fixture
def records(ksymres, kernel, tmp_path):
    """What a host with no debug info sends: a core address, an unknown one and a module's."""
    stripped = tmp_path / "host-vmlinux"
    output_of("strip", "-g", "-o", stripped, kernel.core.path)
    text = ksymres("--vmlinux", stripped, "--slide", "0x600000", "--json", "--format", "pB",
                   hex(after_call(kernel) + 0x600000), "0xffffffff00000000", status=1).stdout
    offset = kernel.module.offset_after("zed_read") - 1
    return text + json.dumps({
        "host": "hosta", "address": None, "resolved": True, "name": "zed_read", "offset": offset,
        "size": kernel.module.size("zed_read"), "module": "zed_fs", "region": "text",
        "module_offset": kernel.module.start("zed_read") + offset, "frames": None,
        "build_id": kernel.module.build_id}) + "\n"


def frames_added(records, output):
    answers = [json.loads(line) for line in output.splitlines()]
    assert output.count('"frames"') == len(answers)
    frames = [answer.pop("frames") for answer in answers]
    assert answers == [{key: value for key, value in json.loads(line).items() if key != "frames"}
                       for line in records.splitlines()]
    return frames


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(kernel, tmp_path_factory):
    """A real debuginfod that has the tiny kernel."""
    port = unused_port()
    url = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    environment["LD_PRELOAD"] = str(tmp_path_factory.mktemp("server") / "loopback_only.so")
    output_of("gcc", "-shared", "-fPIC", Path(__file__).with_name("loopback_only.c"),
              "-o", environment["LD_PRELOAD"])
    with subprocess.Popen(["debuginfod", "-p", str(port), "-d", ":memory:", "-F", kernel.folder],
                          env=environment, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for image in kernel.core, kernel.module:
                for attempts_left in reversed(range(600)):
                    try:
                        opener.open(f"{url}/buildid/{image.build_id}/debuginfo").close()
                        break
                    except OSError:
                        assert attempts_left and process.poll() is None
                        time.sleep(0.1)
            sockets = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
            assert not re.search(f": 0+:{port:04X} ", sockets), "it listens on every address"
            yield url
        finally:
            process.kill()


@pytest.fixture
def use_server(monkeypatch, tmp_path):
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "downloads"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda url: monkeypatch.setenv("DEBUGINFOD_URLS", url)


def test_records_get_lines_through_debuginfod(ksymres, records, server, use_server):
    use_server(server)
    result = ksymres("decode", stdin=records)
    assert frames_added(records, result.stdout) == [frames_of("start_kernel"), None,
                                                    frames_of("zed_read")]
    assert result.stderr == ""


def test_a_server_that_lacks_the_file(ksymres, kernel, records, server, use_server):
    use_server(server)
    records = records.replace(kernel.core.build_id, "ab" * 20)
    result = ksymres("decode", stdin=records)
    assert frames_added(records, result.stdout) == [None, None, frames_of("zed_read")]
    assert "ab" * 20 in result.stderr and "do not have it" in result.stderr


def test_a_server_that_is_down(ksymres, records, use_server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_server(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        result = ksymres("decode", stdin=records)
    assert frames_added(records, result.stdout) == [None] * 3
    assert result.stderr.count("ksymres: ") == 1 and "Connection refused" in result.stderr


def test_a_server_that_hangs_is_waited_for_once(ksymres, records, server, use_server, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_server(f"http://127.0.0.1:{silent.getsockname()[1]}")
        result = ksymres("decode", stdin=records)
        silent.setblocking(False)
        requests = b""
        with pytest.raises(BlockingIOError):
            while True:
                with silent.accept()[0] as connection:
                    requests += connection.recv(4096)
    assert len(set(re.findall(rb"/buildid/\w+", requests))) == 1
    assert frames_added(records, result.stdout) == [None] * 3
    assert result.stderr.count("waiting up to 2 s") == 1 and "silent for 2 s" in result.stderr
    use_server(server)
    assert frames_added(records, ksymres("decode", stdin=records).stdout)[0]


def test_records_never_get_the_lines_of_another_build(ksymres, records, tmp_path):
    other = TinyKernel(tmp_path / "other", "-DPATCHED", "-O1")
    result = ksymres("decode", "--debug-dir", other.folder, stdin=records)
    assert frames_added(records, result.stdout) == [None] * 3
    assert result.stderr.count("is from another build") == 2


@pytest.mark.parametrize("bad, cause", [
    ('{"address":"0xff","reso', "cut short"),
    ('{"resolved":true,"name":"callee","offset":1.5}', '"offset"'),
    ('{"resolved":true,"name":7}', '"name"'),
    ('{"resolved":true,"name":' + "[" * 99999, "nested"),
    ('  "resolved": true,', "jq -c"),
], ids=range(5))
def test_a_bad_record_is_named_and_kept(ksymres, kernel, records, bad, cause):
    result = ksymres("decode", "--debug-dir", kernel.folder, stdin=f"{bad}\n{records}", status=2)
    assert "line 1" in result.stderr and cause in result.stderr
    first, rest = result.stdout.split("\n", 1)
    assert first == bad and frames_added(records, rest)[0] == frames_of("start_kernel")


def test_records_given_as_addresses_point_to_decode(ksymres, kernel, records):
    assert "ksymres decode" in ksymres("--vmlinux", kernel.core.path, "--lines", stdin=records,
                                       status=2).stderr
