# SPDX-License-Identifier: MIT
"""`ksymres wrap`, in a folder of the test's own."""

import os
import subprocess

import pytest


@pytest.fixture
def folder(ksymres, tmp_path, monkeypatch):
    links, tools = tmp_path / "my links", tmp_path / "tools"
    links.mkdir()
    tools.mkdir()
    (tools / "tracer").write_text('#!/bin/sh\nprintf "[%s]" "$@"; echo "$LD_PRELOAD"; exit 3\n')
    (tools / "tracer").chmod(0o755)
    monkeypatch.setenv("PATH", f"{links}:{tools}:{os.environ['PATH']}")
    yield links
    ksymres("wrap", "--undo", "--dir", links)


def tracer(*arguments):
    return subprocess.run(["tracer", *arguments], capture_output=True, text=True)


def test_the_plain_command_runs_through_ksymres_until_undone(ksymres, folder):
    for _ in range(2):
        result = ksymres("wrap", "--dir", folder, "tracer", "tracer")
        assert (result.stdout, result.stderr) == (f"made {folder}/tracer\n", "")
    result = tracer("--help", "", "a b")
    assert result.returncode == 3 and result.stderr == ""
    assert result.stdout.startswith("[--help][][a b]") and result.stdout.endswith("/hooks.so\n")
    assert ksymres("run", "tracer", status=3).stdout.count("hooks.so") == 1
    assert ksymres("wrap", "--undo", "--dir", folder, "tracer").stdout == \
        f"removed {folder}/tracer\n"
    assert tracer().stdout == "[]\n"


@pytest.mark.parametrize("undo", [(), ("--undo",)])
def test_never_touches_a_file_that_is_not_its_own(ksymres, folder, undo):
    (folder / "cat").write_text("mine")
    (folder / "true").symlink_to("/nowhere")
    for name in ("cat", "true"):
        result = ksymres("wrap", *undo, "--dir", folder, "tracer", name, status=2)
        assert f"{name} is not a link of ksymres's" in result.stderr
    assert ksymres("wrap", "--undo", "--dir", folder).stdout == ""
    assert sorted(os.listdir(folder)) == ["cat", "true"] and (folder / "cat").read_text() == "mine"


@pytest.mark.parametrize("names, message", [
    ((), "name the tools"), (("tracer", "no-such-tool"), "no command 'no-such-tool'"),
    (("../tracer",), "not a command's name")])
def test_refuses_what_is_no_tool(ksymres, folder, names, message):
    assert message in ksymres("wrap", "--dir", folder, *names, status=2).stderr
    assert not os.listdir(folder)


def test_says_when_the_link_would_not_be_found(ksymres, folder, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"].split(":", 1)[1])
    assert "earlier in PATH" in ksymres("wrap", "--dir", folder, "tracer").stderr


def test_a_tool_that_has_since_been_removed(ksymres, folder):
    ksymres("wrap", "--dir", folder, "tracer")
    (folder.parent / "tools/tracer").unlink()
    result = tracer()
    assert result.returncode == 127 and "ksymres wrap --undo tracer" in result.stderr


def test_a_script_may_name_the_link_as_its_interpreter(ksymres, folder, tmp_path):
    links = tmp_path / "bin"  # a #! line cannot hold a space
    links.mkdir()
    ksymres("wrap", "--dir", links, "tracer")
    script = tmp_path / "probes.bt"
    script.write_text(f"#!{links}/tracer\n")
    script.chmod(0o755)
    result = subprocess.run([script], capture_output=True, text=True)
    ksymres("wrap", "--undo", "--dir", links)
    assert result.returncode == 3 and result.stdout.startswith(f"[{script}]")
