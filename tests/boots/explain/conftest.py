# SPDX-License-Identifier: MIT
import os
import subprocess
from pathlib import Path

import pytest

KERNELS = os.environ.get("KSYMRES_EXPLAIN_KERNELS", "6.1 6.12 backports arm64").split()


@pytest.fixture(scope="session", params=KERNELS)
def boot(request, ksymres):
    """The folder that `record` filled in a guest, which has the kernel's name."""
    kernel = request.param
    build = Path(ksymres.path).parent.parent
    folder = build / "explain" / kernel
    if not os.environ.get("KSYMRES_EXPLAIN_REPLAY"):
        environment = os.environ | {"KSYMRES_BUILD": str(build / "arm64" if kernel == "arm64"
                                                         else build)}
        subprocess.run(["tests/vm/build-modules", kernel, "pointers-fixture"], env=environment,
                       check=True)
        subprocess.run(["tests/vm/run", "--kernel", kernel, "--no-module", "--one-thread",
                        "--memory", "384", "--dump", f"kdump={folder}/vmcore",
                        "--writable", folder, "--console", folder / "console",
                        "--", "tests/boots/explain/record", folder], env=environment, check=True)
    return folder
