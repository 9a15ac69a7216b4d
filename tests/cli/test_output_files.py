# SPDX-License-Identifier: MIT
"""No command destroys a file that the user did not mean to replace."""
import os
import shutil
import subprocess
import time

import pytest

SAMPLE = "tests/data/kallsyms.txt"
STACKS = "app;0xffffffff81000117 3\n"


@pytest.fixture(params=["snapshot", "stacks"])
def writer(request, tmp_path):
    """A command that lacks only its -o, and the start of what it writes."""
    shutil.copy(SAMPLE, tmp_path / "symbols")
    (tmp_path / "stacks").write_text(STACKS)
    source = "--kallsyms", tmp_path / "symbols"
    if request.param == "snapshot":
        return ("snapshot", *source, "--hits", tmp_path / "stacks"), b"KSYMSNAP"
    return ("stacks", *source, "--to", "folded", tmp_path / "stacks"), b"app;vfs_read"


@pytest.mark.parametrize("kind", ["symbolic", "dangling", "hard"])
def test_a_link_is_written_through(ksymres, writer, tmp_path, kind):
    command, start = writer
    target, link = tmp_path / "target", tmp_path / "link"
    if kind != "dangling":
        target.write_bytes(b"old" * 10_000)
    (link.hardlink_to if kind == "hard" else link.symlink_to)(target)
    ksymres(*command, "-o", link)
    assert link.samefile(target)
    assert target.read_bytes().startswith(start) and b"oldold" not in target.read_bytes()
    assert command[0] != "snapshot" or target.stat().st_mode & 0o777 == 0o600


def test_standard_output_and_devices_are_written_through(ksymres, writer, tmp_path):
    command, start = writer
    for name, target in ("stdout", "/proc/self/fd/1"), ("null", "/dev/null"), ("full", "/dev/full"):
        (tmp_path / name).symlink_to(target)
    assert ksymres(*command, "-o", tmp_path / "stdout", stdin=b"").stdout.startswith(start)
    (tmp_path / "log").write_bytes(b"earlier")
    with (tmp_path / "log").open("ab") as log:
        subprocess.run([ksymres.path, *command, "-o", tmp_path / "stdout"], stdout=log, check=True)
    assert (tmp_path / "log").read_bytes().startswith(b"earlier" + start)
    ksymres(*command, "-o", tmp_path / "null")
    assert "No space left" in ksymres(*command, "-o", tmp_path / "full", status=2).stderr
    assert all((tmp_path / name).is_symlink() for name in ("stdout", "null", "full"))


def test_a_named_pipe_is_written_through(ksymres, writer, tmp_path):
    command, start = writer
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    ksymres(*command, "-o", tmp_path / "pipe")
    assert os.read(reader, 4096).startswith(start)
    os.close(reader)


def test_a_mounted_file_is_written_in_place(ksymres, writer, mount_namespace, tmp_path):
    command, start = writer
    for name in "outside", "inside":
        (tmp_path / name).write_text("old")
    mount = f'mount --bind {tmp_path}/outside {tmp_path}/inside && exec "$@"'
    ksymres(*command, "-o", tmp_path / "inside", prefix=(*mount_namespace, "sh", "-c", mount, "sh"))
    assert (tmp_path / "outside").read_bytes().startswith(start)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("name", ["symbols", "stacks"])
@pytest.mark.parametrize("alias", ["./{}", "symbolic", "hard"])
def test_no_input_is_overwritten_under_any_name(ksymres, writer, tmp_path, name, alias):
    (tmp_path / "symbolic").symlink_to(name)
    (tmp_path / "hard").hardlink_to(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    result = ksymres(*writer[0], "-o", f"{tmp_path}/{alias.format(name)}", status=2)
    assert "overwrite the input" in result.stderr
    assert (tmp_path / name).read_bytes() == before


def test_a_snapshot_is_not_replaced_by_a_part_of_itself(ksymres, tmp_path):
    saved = tmp_path / "saved"
    ksymres("snapshot", "--kallsyms", SAMPLE, "-o", saved)
    before = saved.read_bytes()
    ksymres("snapshot", "--snapshot", saved, "--hits", "-", "-o", saved, stdin=STACKS, status=2)
    assert saved.read_bytes() == before


@pytest.mark.parametrize("script", ['snapshot --hits - -o "$1" <"$1"', 'stacks -o "$1" <"$1"',
                                    'annotate "$1" >>"$1"', 'decode <"$1" >>"$1"'])
def test_redirected_files_count_as_inputs(ksymres, tmp_path, script):
    (tmp_path / "text").write_text(STACKS)
    result = subprocess.run(["sh", "-c", f'ulimit -f 99; "$0" --kallsyms {SAMPLE} {script}',
                             ksymres.path, tmp_path / "text"], capture_output=True)
    assert result.returncode == 2 and (tmp_path / "text").read_text() == STACKS


def test_a_debug_file_is_not_overwritten(ksymres, tmp_path):
    shutil.copy("/bin/true", tmp_path / "vmlinux")
    before = (tmp_path / "vmlinux").read_bytes()
    result = ksymres("stacks", "--kallsyms", SAMPLE, "--debug-dir", tmp_path,
                     "-o", tmp_path / "vmlinux", stdin=STACKS, status=2)
    assert "overwrite the input" in result.stderr and (tmp_path / "vmlinux").read_bytes() == before


def test_a_command_that_cannot_start_changes_no_file(ksymres, kernel_addresses, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "old").write_text("old")
    (folder / "link").symlink_to("old")
    for name in "old", "link", "new":
        result = ksymres("snapshot", "--follow", "-o", folder / name, "--", "/no/such", status=2)
        assert "cannot run" in result.stderr
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old": "old",
                                                                          "link": "old"}
    ksymres("snapshot", "--follow", "-o", folder / "old", "--", "true")
    ksymres("lookup", "--snapshot", folder / "old", "_stext")


def test_a_recording_in_progress_is_not_replaced(ksymres, kernel_addresses, tmp_path):
    path = tmp_path / "recording"
    with subprocess.Popen([ksymres.path, "snapshot", "--follow", "-o", path, "--", "cat"],
                          stdin=subprocess.PIPE) as first:
        while not path.exists():
            assert first.poll() is None
            time.sleep(0.01)
        inode = path.stat().st_ino
        for rest in ("--follow", "--", "touch", tmp_path / "ran"), ("--kallsyms", SAMPLE):
            assert "another process" in ksymres("snapshot", "-o", path, *rest, status=2).stderr
    assert first.returncode == 0 and path.stat().st_ino == inode
    assert not (tmp_path / "ran").exists()


def test_a_snapshot_does_not_go_through_a_link_to_another_users_file(ksymres, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can make a file for another user")
    theirs, link = tmp_path / "theirs", tmp_path / "link"
    theirs.write_text("old")
    os.chown(theirs, 65534, 65534)
    link.symlink_to(theirs)
    result = ksymres("snapshot", "--kallsyms", SAMPLE, "-o", link, status=3)
    assert "another user" in result.stderr and theirs.read_text() == "old"
