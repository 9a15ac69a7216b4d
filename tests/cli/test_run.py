# SPDX-License-Identifier: MIT
"""The launcher, and the copy of /proc/kallsyms. The real tools are in tests/guest."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

with_and_without_stats = pytest.mark.parametrize("options", [(), ("--stats",)])


@pytest.fixture(scope="module")
def preloads(ksymres):
    return Path(ksymres.path).resolve().parent.parent / "lib/ksymres"


@pytest.fixture
def served(kernel_addresses, mount_namespace):
    """A copy needs root with CAP_SYS_ADMIN, as a mount namespace does."""


def python(ksymres, script, *options):
    return ksymres("run", *options, "--", sys.executable, "-S", "-c", script)


def core_lines(text):
    return [line for line in text.splitlines() if not line.endswith("]")]


@with_and_without_stats
def test_keeps_arguments_streams_and_status(ksymres, options):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 42'
    result = ksymres("run", *options, "sh", "-c", script, "sh", "--stats", "", "--", "a b",
                     stdin="in\n", status=42)
    assert result.stdout == "in\n[--stats][][--][a b]"
    assert result.stderr.startswith("oops\n") and (options or result.stderr == "oops\n")


def test_sudo_belongs_first(ksymres, tmp_path):
    (tmp_path / "sudo").symlink_to("/bin/true")
    assert "put it first: sudo ksymres run" in ksymres("run", tmp_path / "sudo", "perf").stderr


@with_and_without_stats
def test_dies_of_the_signal_that_killed_the_tool(ksymres, options):
    ksymres("run", *options, "--", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


@with_and_without_stats
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_reach_the_tool(ksymres, options, number):
    script = (f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [{number}]); "
              f"print(flush=True); raise SystemExit(100 + signal.sigwait([{number}]))")
    with subprocess.Popen([ksymres.path, "run", *options, sys.executable, "-S", "-c", script],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
        tool.stdout.readline()
        tool.send_signal(number)
        assert tool.wait(60) == 100 + number


@with_and_without_stats
def test_the_tool_inherits_what_it_would_alone(ksymres, options):
    prefix = ("env", "--ignore-signal=CHLD,HUP", "--block-signal=USR2")
    for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        alone = subprocess.check_output([*prefix, *probe], text=True)
        assert ksymres("run", *options, *probe, prefix=prefix).stdout == alone


@pytest.mark.unsanitized  # it preloads the hooks into ksymres itself
def test_keeps_another_preload_first_and_adds_its_own_once(ksymres, preloads, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", "libm.so.6")
    result = ksymres("run", ksymres.path, "run", "printenv", "LD_PRELOAD")
    assert result.stdout == f"libm.so.6:{preloads}/hooks.so\n"


@with_and_without_stats
def test_a_tool_that_cannot_start(ksymres, options, tmp_path):
    result = ksymres("run", *options, "no-such\x1b-tool", status=127)
    assert "cannot run 'no-such\\x1b-tool': No such file" in result.stderr
    assert "Permission denied" in ksymres("run", *options, tmp_path, status=126).stderr


def test_needs_a_tool(ksymres):
    assert "expected [--] TOOL" in ksymres("run", "--stats", status=2).stderr


@pytest.fixture(scope="module")
def no_mounts():
    """Only a guest's tests may mount over /proc."""
    return (shutil.which("setpriv"), "--bounding-set=-sys_admin") if os.geteuid() == 0 else ()


def test_says_that_a_static_program_is_out_of_reach(ksymres, no_mounts, tmp_path, monkeypatch):
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", tmp_path / "static"], check=True,
                   input=b"int main(void) { return 7; }")
    (tmp_path / "script").write_text(f"#!{tmp_path}/static -x\n")
    (tmp_path / "script").chmod(0o755)
    monkeypatch.setenv("PATH", f"/nowhere:{tmp_path}")
    for name in ("static", "script"):
        result = ksymres("run", name, status=7, prefix=no_mounts)
        assert f"{tmp_path}/static is statically linked" in result.stderr
    through_shell = ("/bin/sh", "-c", "true;static -x")
    assert ksymres("run", *through_shell, status=7, prefix=no_mounts).stderr == ""
    assert "static is statically linked, and no files were mounted for it: mounting them needs" in \
        ksymres("run", "--stats", *through_shell, status=7, prefix=no_mounts).stderr


def test_knows_a_go_program_that_uses_libc(ksymres, no_mounts, tmp_path):
    subprocess.run(["gcc", "-s", "-xc", "-", "-o", tmp_path / "agent"], check=True,
                   input=b'__attribute__((section(".go.buildinfo"))) int info; int main() {}')
    assert ksymres("run", tmp_path / "agent", prefix=no_mounts).stderr == ""
    assert "is written in Go" in ksymres("run", "--stats", tmp_path / "agent",
                                         prefix=no_mounts).stderr


def test_says_that_a_setuid_program_is_out_of_reach(ksymres, no_mounts, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    program = shutil.copy("/bin/true", tmp_path)
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert f"{program} is setuid" in ksymres("run", program, prefix=no_mounts).stderr


@pytest.mark.parametrize("folder, has_hooks, warning", [
    ("usr", True, ""), ("usr", False, "is missing"), ("my tools", True, "space or colon")])
def test_finds_its_preloads_beside_itself(ksymres, preloads, tmp_path, folder, has_hooks, warning):
    prefix = tmp_path / folder
    (prefix / "bin").mkdir(parents=True)
    (tmp_path / "link").symlink_to(shutil.copy(ksymres.path, prefix / "bin"))
    if has_hooks:
        shutil.copytree(preloads, prefix / "lib/ksymres")
    result = subprocess.run([tmp_path / "link", "run", "sh", "-c", 'echo "$LD_PRELOAD"'],
                            capture_output=True, text=True, check=True)
    assert warning in result.stderr and bool(warning) == bool(result.stderr)
    assert result.stdout == ("\n" if warning else f"{prefix}/lib/ksymres/hooks.so\n")


def test_exports_only_what_it_interposes(preloads):
    def exports(name):
        return set(subprocess.check_output(["nm", "-DjC", "--defined-only", preloads / name],
                                           text=True).splitlines())

    assert exports("adapters.so") == {"ksymres_adapters"}
    assert {name.split("(")[0] for name in exports("hooks.so")} == set("""
        open open64 openat openat64 __open_2 __open64_2 __openat_2 __openat64_2 fopen fopen64
        bcc_symcache_new bcc_free_symcache bcc_symcache_resolve bcc_symcache_resolve_no_demangle
        bcc_symcache_resolve_name KSyms::resolve_addr KSyms::resolve_name
        tep_parse_kallsyms tep_register_function tep_print_funcs tep_free tep_unref""".split())


def test_a_process_that_wants_no_symbols_loads_only_the_hooks(ksymres):
    def libraries(maps):
        return {line.rsplit("/", 1)[-1] for line in maps.splitlines() if ".so" in line}

    alone = subprocess.check_output(["cat", "/proc/self/maps"], text=True)
    result = ksymres("run", "--stats", "cat", "/proc/self/maps")
    assert libraries(result.stdout) - libraries(alone) == {"hooks.so"}
    assert "asked for no kernel symbols" in result.stderr


def test_other_files_open_as_usual(ksymres, tmp_path):
    result = python(ksymres, f"""
import os
os.umask(0)
for path, flags in (("{tmp_path}/new", os.O_CREAT), ("{tmp_path}", os.O_TMPFILE)):
    print(oct(os.fstat(os.open(path, flags | os.O_WRONLY, 0o641)).st_mode))
try:
    open("{tmp_path}/absent")
except OSError as error:
    print(error.strerror)
""")
    assert result.stdout == "0o100641\n0o100641\nNo such file or directory\n"


def test_every_way_to_open_gets_the_whole_copy(ksymres, served):
    result = python(ksymres, """
import ctypes, os
libc = ctypes.CDLL(None)
libc.fopen.restype = libc.fopen64.restype = ctypes.c_void_p
path = b"/proc/kallsyms"

def check(opener, inheritable):
    # Other programs on this host may load BPF code, after which one open may get the real file.
    for attempt in range(20):
        lowest = os.dup(0)
        os.close(lowest)
        fd = opener()
        assert fd == lowest and os.get_inheritable(fd) == inheritable
        if "/run/ksymres/" in os.readlink(f"/proc/self/fd/{fd}"):
            assert os.fstat(fd).st_mode == 0o100400
            return os.read(fd, 1 << 26)
        os.close(fd)

texts = [check(lambda: libc[name](path, 0), True)
         for name in ("open", "open64", "__open_2", "__open64_2")]
texts += [check(lambda: libc[name](-100, path, os.O_CLOEXEC), False)
          for name in ("openat", "openat64", "__openat_2", "__openat64_2")]
texts += [check(lambda: libc.fileno(ctypes.c_void_p(fopen(path, b"re"))), False)
          for fopen in (libc.fopen, libc.fopen64)]
assert len({text[:1 << 20] for text in texts}) == 1
print(texts[0].decode(), end="")
""")
    assert core_lines(result.stdout) == core_lines(Path("/proc/kallsyms").read_text())


def test_threads_and_forks(ksymres, served):
    result = python(ksymres, """
import os, threading

def head():
    with open("/proc/kallsyms", "rb", 0) as file:
        return file.read(1000)

expected = head()
wrong = []
finished = threading.Event()

def keep_opening():
    while not finished.wait(0.0001):
        if head() != expected:
            wrong.append("thread")

threads = [threading.Thread(target=keep_opening) for _ in range(4)]
for thread in threads:
    thread.start()
for _ in range(40):
    if (child := os.fork()) == 0:
        os._exit(head() != expected)
    if os.waitpid(child, 0)[1]:
        wrong.append("child")
finished.set()
print(wrong)
""", "--stats")
    assert result.stdout == "[]\n"
    assert int(result.stderr.split("opens of /proc/kallsyms: ")[1].split()[0]) > 20


def test_a_copy_leaves_no_descriptor_in_the_tool(ksymres, served):
    result = python(ksymres, """
import os
before = os.listdir("/proc/self/fd")
for _ in range(3):
    open("/proc/kallsyms").close()
print(os.listdir("/proc/self/fd") == before)
""")
    assert result.stdout == "True\n"


@pytest.mark.parametrize("prefix, options, reason", [
    ((), ["--real-kallsyms"], "--real-kallsyms was given"),
    (("unshare", "-m", "sh", "-c", 'mount -t tmpfs none /run; ulimit -f 100; "$@"', "sh"), [],
     "ulimit -f"),
    ((), ["--backend", "kallsyms"], "--backend rules out eBPF")])
def test_what_cannot_be_served_gets_the_real_file(ksymres, served, prefix, options, reason):
    result = ksymres("run", "--stats", *options, "cat", "/proc/kallsyms", prefix=prefix)
    assert core_lines(result.stdout) == core_lines(Path("/proc/kallsyms").read_text())
    assert "0 served, 1 left to the tool" in result.stderr and reason in result.stderr
