# SPDX-License-Identifier: MIT
"""The boot images of routers, phones and boards. U-Boot's own mkimage makes those of U-Boot."""

import struct
import subprocess

import pytest
from made_kernels import (EM_AARCH64, EM_ARM, EM_MIPS, Kernel, android_image, bz_image, compressed,
                          firmware_lzma, placed, u_image, z_image)
from test_images import check

MIPS = Kernel("3.0", 0x80060400, EM_MIPS, 4, ">", alignment=16, plain_names=True)
ARM = Kernel("4.6", 0xc0008220, EM_ARM, 4, alignment=16, first_offset=0x220)
ARM64 = Kernel("3.0", 0xffffff8008080000, EM_AARCH64, alignment=256, relocated=True)
DEVICE_TREE = b"\xd0\x0d\xfe\xed" + bytes(range(200))
# Its data looks like an lzma stream, and even unpacks, to zeros.
LOADER = b"loader's code" * 9 + b"\x6d\0\0\x80\0\0\x10" + bytes(2000)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="image"):
    with open(name, "wb") as file:
        file.write(content)
    return name


def with_header(header, payload):
    return header + struct.pack("<I", len(payload)) + payload


WRAPPED = {
    "lzma with padding": (MIPS, lambda: firmware_lzma(MIPS.image) + b"\xff" * 999),
    "uImage of lzma": (MIPS, lambda: u_image(firmware_lzma(MIPS.image))),
    "uImage of a loader": (MIPS, lambda: u_image(LOADER + firmware_lzma(MIPS.image))),
    "boot.img of a zImage": (ARM, lambda: android_image(
        z_image(compressed("lzo", ARM.image)) + DEVICE_TREE, 2048)),
    "boot.img of Image.gz-dtb": (ARM64, lambda: android_image(
        compressed("gzip", ARM64.arm64_image()) + DEVICE_TREE, 16384)),
    "boot.img of Image.lz4-dtb": (ARM64, lambda: android_image(
        compressed("lz4", ARM64.arm64_image()) + DEVICE_TREE, 4096)),
    "boot.img version 4": (ARM64, lambda: android_image(ARM64.arm64_image())),
    "Qualcomm": (ARM64, lambda: android_image(
        with_header(b"UNCOMPRESSED_IMG", ARM64.arm64_image()) + DEVICE_TREE, 4096)),
    "MediaTek": (ARM, lambda: android_image(with_header(
        b"\x88\x16\x88\x58", b"KERNEL".ljust(504, b"\xff") + z_image(compressed("xz", ARM.image)))
        + bytes(504), 2048)),
    "far more than its packed size": (wide := Kernel(gaps=(1 << 20, 0)),
                                      lambda: bz_image(compressed("xz", wide.elf()))),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_every_wrapper(ksymres, name):
    kernel, make = WRAPPED[name]
    check(ksymres, kernel, "--vmlinux", saved(make()))


def loader_elf(payload):
    """objcopy gives it three symbols of its own. Then it becomes a program for mips."""
    subprocess.run(["objcopy", "-I", "binary", "-O", "elf32-big", saved(LOADER + payload, "data"),
                    "loader"], check=True)
    with open("loader", "r+b") as file:
        file.seek(16)
        file.write(struct.pack(">HH", 2, EM_MIPS))
    return "loader"


def test_a_loaders_own_symbols_never_answer(ksymres):
    packed = firmware_lzma(MIPS.image)
    check(ksymres, MIPS, "--vmlinux", loader_elf(packed))
    assert "holds no packed table" in ksymres("--vmlinux", loader_elf(packed[:999]), "0",
                                              status=2).stderr


def test_a_uimage_of_several_files(ksymres):
    files = [saved(MIPS.image, "kernel"), saved(compressed("gzip", ARM.image), "ramdisk")]
    subprocess.run(["mkimage", "-T", "multi", "-C", "none", "-d", ":".join(files), "image"],
                   check=True)
    check(ksymres, MIPS, "--vmlinux", "image")


def fit_image(kernels, default, *options):
    def node(name, kind, content):
        return f'{name} {{ type = "{kind}"; data = /incbin/("{saved(content, name)}"); }};'

    nodes = [node("fdt-1", "flat_dt", DEVICE_TREE[:99]),
             *(node(f"kernel-{i}", "kernel", kernel) for i, kernel in enumerate(kernels))]
    chosen = (f'configurations {{ default = "b"; a {{ kernel = "kernel-0"; }}; '
              f'b {{ kernel = "{default}"; }}; }};' if default else "")
    saved(f"""/dts-v1/; / {{ description = "made"; images {{ {"".join(nodes)} }}; {chosen} }};
           """.encode(), "image.its")
    subprocess.run(["mkimage", *options, "-f", "image.its", "image"], check=True)
    return "image"


@pytest.mark.parametrize("options", ["", "-E", "-E -p 0x2000", "-E -B 0x200"])
def test_a_fit_image_gives_its_default_kernel(ksymres, options):
    kernels = [ARM.image, firmware_lzma(MIPS.image), ARM64.arm64_image()]
    check(ksymres, MIPS, "--vmlinux", fit_image(kernels, "kernel-1", *options.split()))


def test_a_fit_image_needs_a_default_only_if_it_has_several_kernels(ksymres):
    check(ksymres, ARM, "--vmlinux", fit_image([z_image(compressed("xz", ARM.image))], None))
    for kernels, cause in ([ARM.image, MIPS.image], "several kernels"), ([], "holds no kernel"):
        assert cause in ksymres("--vmlinux", fit_image(kernels, None), "0", status=2).stderr


@pytest.mark.parametrize("make, cause", [
    (lambda: android_image(b""), "holds no kernel"),
    (lambda: placed(4096, (0, b"VNDRBOOT")), "that is in boot.img"),
    (lambda: android_image(ARM.image)[:9000], "cut short"),
    (lambda: firmware_lzma(MIPS.image)[:-200], "cut short"),
    (lambda: placed(400, (0, b"\xd0\x0d\xfe\xed\0\0\1\0")), "damaged: FDT_ERR"),
    (lambda: DEVICE_TREE, "cut short")])
def test_a_wrapper_with_no_kernel_is_refused(ksymres, make, cause):
    assert cause in ksymres("--vmlinux", saved(make()), "0", status=2).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("wrap", [bz_image, z_image])
def test_a_small_image_needs_little_address_space(ksymres, wrap):
    image = saved(wrap(compressed("gzip", ARM.elf())))
    assert ksymres("lookup", "--vmlinux", image, "_stext",
                   prefix=("prlimit", f"--as={64 << 20}")).stdout.endswith("c0008220 T _stext\n")
