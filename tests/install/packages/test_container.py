# SPDX-License-Identifier: MIT
"""Follows the Containerfile by hand, since a container engine cannot be counted on."""

import re
import shutil
import subprocess

from shell import CHECKOUT, kernel_addresses, run


def test_the_image_names_an_address(copy_root, tmp_path):
    recipe = (CHECKOUT / "packaging/Containerfile").read_text()
    steps = re.findall(r"^(RUN|COPY) (.*)", recipe, re.M)
    builder, image = copy_root("container"), tmp_path / "image"
    (image / "proc").mkdir(parents=True)
    for verb, words in steps:
        if verb == "RUN":
            builder.run(words)
        elif words.startswith("--from=build "):
            _, source, target = words.split()
            run("cp", "-a", f"{builder.path}{source}", f"{image}{target}")
        else:
            run("git", "clone", "--quiet", CHECKOUT, f"{builder.path}{words.split()[1]}")
    shutil.rmtree(builder.path)
    assert (image / "LICENSES/THIRD-PARTY.txt").exists()
    assert subprocess.check_output(
        ["unshare", f"--root={image}", "--mount-proc", "/ksymres", "--format", "ps",
         hex(kernel_addresses()["vfs_read"])]) == b"vfs_read\n"
