# SPDX-License-Identifier: MIT
import os
import shutil

import pytest

from root import Root
from shell import run


@pytest.fixture(scope="session")
def copy_root(tmp_path_factory):
    """Gives a fresh copy of a root, by default of a minimal Debian 12."""
    assert os.geteuid() == 0, "installing into a root folder needs root"
    folder = tmp_path_factory.mktemp("roots")
    minimal = Root(folder / "minimal")
    run("tests/install/make-root", minimal.path)

    def copy(name, original=minimal):
        run("cp", "-a", original.path, folder / name)
        return Root(folder / name)

    yield copy
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def with_kernel(copy_root):
    root = copy_root("kernel")
    root.run("apt-get update -qq")
    root.install("linux-image-cloud-amd64 linux-headers-cloud-amd64 tiny-initramfs dkms openssl "
                 "git udev")
    (modules,) = root.path.glob("usr/lib/modules/*")
    root.release = modules.name
    return root
