# SPDX-License-Identifier: MIT
import re
import subprocess
from pathlib import Path


def test_the_example_names_an_address(ksymres, kernel_addresses, tmp_path):
    found = ksymres("lookup", "vmlinux:schedule")
    source, *_ = re.findall(r"^```c\n(.*?)^```", Path("docs/library.md").read_text(), re.M | re.S)
    libraries = Path(ksymres.path).parent.parent / "lib"
    subprocess.run(["cc", "-Wall", "-Werror", "-xc", "-", "-Ilib/include", f"-L{libraries}",
                    f"-Wl,-rpath,{libraries}", "-lksymres", "-o", tmp_path / "example"],
                   input=source, text=True, check=True)
    output = subprocess.check_output([tmp_path / "example", found.stdout.split()[0]], text=True)
    assert output.startswith("schedule+0x0/0x")
