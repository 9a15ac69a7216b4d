# SPDX-License-Identifier: MIT
"""Types a line and a tab into each real shell, and reads what the line became."""

import os
import pty
import select
import subprocess

import pytest

from shell import BUILD, CHECKOUT

COMPLETIONS = CHECKOUT / "tools/completions"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], f". {COMPLETIONS}/bash/ksymres"),
    "zsh": (["zsh", "-f", "-i"], f"fpath=({COMPLETIONS}/zsh $fpath); bindkey -e; "
            "autoload compinit _ksymres; compinit -u -D"),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    command, setup = SHELLS[request.param]
    folder = tmp_path_factory.mktemp("shell")
    (folder / "oops.txt").touch()
    environment = {"PATH": f"{CHECKOUT / BUILD}/bin:/usr/bin:/bin", "TERM": "dumb"}
    terminal, inside = pty.openpty()
    shell = subprocess.Popen(["setsid", "--ctty", *command], stdin=inside, stdout=inside,
                             stderr=inside, cwd=folder, env=environment)

    def answer(keys):
        os.write(terminal, keys.encode())
        screen = b""
        while b":END" not in screen:
            assert select.select([terminal], [], [], 120)[0], screen
            screen += os.read(terminal, 4096)
        return screen.decode().split("BEGIN:")[1].split(":END")[0]

    answer(f'{setup}; show() {{ printf "%s:%s:%s\\n" BEGIN "$*" END; }}; show\n')
    # Control-A goes to the start of the line.
    yield lambda line: answer(f"{line}\t\x01show \n")
    shell.kill()
    shell.wait()
    os.close(terminal)
    os.close(inside)


@pytest.mark.parametrize("typed, added", [
    ("doc", "tor"),
    ("--module-o", "ffset"),
    ("--backend net", "link"),
    ("--backend=b", "pf"),
    ("--backend kallsyms loo", "kup"),
    ("modules --wa", "tch"),
    ("doctor --wa", ""),
    ("decode --addresses ret", "urn"),
    ("snapshot -o oo", "ps.txt"),
    ("annotate oo", "ps.txt"),
    ("lookup oo", ""),
    ("0x1 --js", "on"),
    ("annotate oops.txt --fo", "rmat"),
    ("lookup schedule --js", "on"),
])
def test_completion(complete, typed, added):
    assert complete(f"ksymres {typed}") == f"ksymres {typed}{added}"
