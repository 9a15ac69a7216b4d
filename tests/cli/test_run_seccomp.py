# SPDX-License-Identifier: MIT
"""`ksymres run` under a seccomp filter that kills, as systemd's SystemCallFilter= does."""

import subprocess

import pytest

pytestmark = pytest.mark.unsanitized

CONFINE = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {4, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &filter))
        return 125;
    return execvp(argv[1], argv + 1);
}
"""


def compiled(path, source, *options):
    subprocess.run(["cc", "-xc", "-", "-o", path, *options], input=source, text=True, check=True)
    return path


def test_a_tool_that_may_not_use_ebpf_runs_alone(ksymres, tmp_path):
    confine = compiled(tmp_path / "confine", CONFINE, "-DCALL=SYS_bpf")
    result = ksymres("run", "grep", "-c", " _stext$", "/proc/kallsyms", prefix=[confine])
    assert result.stdout == "1\n" and "seccomp" in result.stderr


def test_nothing_is_mounted_for_a_static_tool_that_may_not_mount(ksymres, tmp_path):
    confine = compiled(tmp_path / "confine", CONFINE, "-DCALL=SYS_fsopen")
    tool = compiled(tmp_path / "tool", "int main(void) { return 7; }", "-static")
    assert "seccomp" in ksymres("run", "--stats", tool, prefix=[confine], status=7).stderr
