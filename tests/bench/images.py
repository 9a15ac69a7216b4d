# SPDX-License-Identifier: MIT
"""The first answer from a boot image, beside unpacking it, and from a dump."""

import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from measure import TOOL, Command, duration, print_alone, print_header, print_times, race

UNPACKERS = {b"\x02\x21": "lz4", b"\x28\xb5": "zstd", b"\xfd\x37": "xz", b"\x1f\x8b": "gzip"}


def image_of(kernel: str) -> Path:
    return Path(subprocess.check_output(["tests/vm/kernel", kernel, "image"], text=True).strip())


def payload_of(image: Path) -> bytes:
    content = image.read_bytes()
    offset, size = struct.unpack_from("<II", content, 0x248)
    start = (content[0x1f1] + 1) * 512 + offset
    return content[start:start + size - 4]


def measure_image(kernel: str, folder: Path) -> None:
    image = image_of(kernel)
    (folder / "payload").write_bytes(payload := payload_of(image))
    unpacker = UNPACKERS[payload[:2]]
    argv: list[str | Path] = [TOOL, "lookup", "--vmlinux", image, "schedule"]
    first = Command(argv, env={"KSYMRES_CACHE_DIR": str(folder / "first")},
                    before=lambda: shutil.rmtree(folder / "first", ignore_errors=True))
    cached = Command(argv, env={"KSYMRES_CACHE_DIR": str(folder / "kept")})
    unpack = Command([unpacker, "-dc"], stdin=folder / "payload")
    race(first, cached, unpack, runs=9)
    print_times(f"{kernel} vmlinuz, first time", first.wall, f"{unpacker} -d", unpack.wall)
    print_times(f"{kernel} vmlinuz, cached", cached.wall, f"{unpacker} -d", unpack.wall)


def measure_dumps(folder: Path) -> None:
    forms = ("elf", "kdump", "flattened")
    subprocess.run(["tests/vm/run", "--bare", "--memory", "256",
                    *(f"--dump={form}={folder / form}" for form in forms),
                    "--", "sh", "-c", "echo c >/proc/sysrq-trigger"],
                   check=True, capture_output=True)
    for form in forms:
        ours = Command([TOOL, "lookup", "--vmcore", folder / form, "fuse:fuse_open"])
        race(ours, runs=5)
        print_alone(f"a module in a dump, {form}", duration(ours.wall))


def main() -> None:
    print_header("boot images and dumps")
    with tempfile.TemporaryDirectory() as folder:
        for kernel in "6.1", "6.12", "i386":
            measure_image(kernel, Path(folder))
        measure_dumps(Path(folder))


if __name__ == "__main__":
    main()
