# SPDX-License-Identifier: MIT
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("KSYMRES_BUILD", Path(__file__).parent.parent / "build"))


def pytest_configure(config):
    config.addinivalue_line("markers", "one_kernel: slow, so run in the first guest only")


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    """Each test starts with an empty cache of its own."""
    path = tmp_path / "cache"
    monkeypatch.setenv("KSYMRES_CACHE_DIR", str(path))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    return path


class Tool:
    path = str(BUILD / "bin/ksymres")

    def __call__(self, *args, stdin="", status=0, prefix=()):
        """Runs ksymres and checks its exit status. Output is bytes if the input is."""
        result = subprocess.run([*map(str, prefix), self.path, *map(str, args)], input=stdin,
                                text=isinstance(stdin, str), capture_output=True, timeout=300)
        assert status is None or result.returncode == status, result.stderr
        return result


@pytest.fixture(scope="session")
def ksymres():
    return Tool()
