# SPDX-License-Identifier: MIT
import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("KSYMRES_BUILD", Path(__file__).parent.parent / "build"))
SANITIZED = os.environ.get("KSYMRES_SANITIZED")  # the folder of the tools built with ASan
STATIC = "KSYMRES_STATIC" in os.environ  # the tool can load no shared library
SANITIZER_STATUS = 86  # as in support/sanitizer_options.cpp

# Each of these has a make target of its own.
collect_ignore = ["cli/slow", "guest/slow"]


def pytest_configure(config):
    config.addinivalue_line("markers", "one_kernel: slow, so run in the first guest only")
    config.addinivalue_line("markers", "unsanitized: cannot run under ASan, or is too slow there")


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    """Each test starts with an empty cache of its own."""
    path = tmp_path / "cache"
    monkeypatch.setenv("KSYMRES_CACHE_DIR", str(path))
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    return path


@pytest.fixture(scope="session")
def kernel_addresses():
    """Skips on what the host shows, so that a fault of the product is never the reason."""
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("this user may not see kernel addresses")


@pytest.fixture(scope="session")
def mount_namespace():
    """The start of a command that may mount what it likes."""
    if subprocess.run(["unshare", "-m", "true"]).returncode != 0:
        pytest.skip("needs a mount namespace")
    return "unshare", "-m"


class Tool:
    path = str(Path(SANITIZED or BUILD) / "bin/ksymres")

    def __call__(self, *args, stdin="", status=0, prefix=()):
        """Runs ksymres and checks its exit status. Output is bytes if the input is."""
        # The check for leaks needs ptrace and /proc, which a prefix may take away.
        environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"} if prefix else None
        result = subprocess.run([*map(str, prefix), self.path, *map(str, args)], input=stdin,
                                text=isinstance(stdin, str), capture_output=True, timeout=300,
                                env=environment)
        if STATIC and "a statically linked program cannot load" in str(result.stderr):
            pytest.skip("needs a shared library")
        assert result.returncode != SANITIZER_STATUS, result.stderr
        assert status is None or result.returncode == status, result.stderr
        return result


@pytest.fixture(scope="session")
def ksymres():
    return Tool()


@pytest.fixture
def perf(kernel_addresses, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    if subprocess.run(
            "perf stat -e cpu-clock:k true".split(), capture_output=True).returncode != 0:
        pytest.skip("this user may not profile the kernel")

    def run(*arguments):
        result = subprocess.run(["perf", *arguments], capture_output=True)
        assert result.returncode == 0, result.stderr
        return result.stdout
    return run
