# SPDX-License-Identifier: MIT
import subprocess

import pytest


@pytest.fixture(scope="session")
def boot(ksymres, tmp_path_factory):
    """Boots a guest that keeps its cache, and returns the folder that it filled."""
    home = tmp_path_factory.mktemp("boots")

    def run(name, kernel="6.1"):
        subprocess.run(["tests/vm/run", "--kernel", kernel, "--writable", home, "--",
                        "tests/boots/record", ksymres.path, home / "cache", home / name],
                       check=True)
        return home / name
    return run
