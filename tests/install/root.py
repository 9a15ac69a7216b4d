# SPDX-License-Identifier: MIT
"""A Debian root folder that a test may install anything into, and boot."""

from pathlib import Path

from shell import CHECKOUT, run


class Root:
    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, script: str, status: int = 0) -> str:
        return run("tests/install/in-root", self.path, "sh", "-ec", script, status=status)

    def install(self, packages: str) -> None:
        self.run(f"apt-get install -qq -y --no-install-recommends {packages}")

    def clone(self, folder: str) -> None:
        """Of the last commit, by URL."""
        run("git", "clone", "--quiet", "--bare", "--no-local", CHECKOUT, self.path / "srv/origin")
        self.run(f"git clone --quiet file:///srv/origin {folder}; rm -r /srv/origin")

    def boot(self, script: str, kernel_options: str = "") -> str:
        """Runs a script under the root's own kernel. What it writes is not kept."""
        return run("tests/vm/run", "--root", self.path, "--timeout", "1800",
                   f"--append={kernel_options}", "--", "sh", "-ec", script)
