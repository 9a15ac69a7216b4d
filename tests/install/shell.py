# SPDX-License-Identifier: MIT
"""Runs programs for the tests of installing."""

import os
import re
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
# As make was given it, because the paths in dependency files are spelt that way.
BUILD = Path(os.path.relpath(os.environ.get("KSYMRES_BUILD", CHECKOUT / "build"), CHECKOUT))
VERSION = re.findall(r'^PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text(), re.M)[0]
# The make that runs the tests must not pass its job server or its layout to theirs.
INHERITED = {"MAKEFLAGS", "MAKELEVEL", "MFLAGS", "DESTDIR", "PREFIX", "LIBDIR"}


def run(*command: str | Path, stdin: str = "", status: int = 0, **variables: str | Path) -> str:
    """Checks the exit status and returns standard output. Other keywords set the environment."""
    environment = {name: text for name, text in os.environ.items() if name not in INHERITED}
    environment |= {name: str(text) for name, text in variables.items()}
    result = subprocess.run(command, input=stdin, text=True, capture_output=True, cwd=CHECKOUT,
                            env=environment)
    assert result.returncode == status, (result.stdout + result.stderr)[-6000:]
    return result.stdout


def make(*arguments: str) -> str:
    return run("make", f"BUILD={BUILD}", *arguments)


def files_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_symlink() or not path.is_dir()}


def kernel_addresses() -> dict[str, int]:
    """Of the core kernel's functions. They are zero for a user who may not see them."""
    rows = (line.split() for line in Path("/proc/kallsyms").read_text().splitlines())
    return {row[2]: int(row[0], 16) for row in rows if row[1:] == ["T", row[2]]}
