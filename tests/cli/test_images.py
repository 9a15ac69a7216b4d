# SPDX-License-Identifier: MIT
"""Boot images, stripped kernels, modules' files and dumps."""

import json
import shutil
import subprocess
import time

import pytest
from made_kernels import (BUILD_ID, COMPRESSORS, EM_386, EM_AARCH64, EM_ARM, EM_PPC64, EM_S390,
                          RELEASE, Kernel, bz_image, compressed, flattened, s390_image, u_image,
                          unified_image, z_image, zboot)
from tiny_kernel import TinyKernel

ARM64 = {"start": 0xffff800080000000, "machine": EM_AARCH64}
ARM = {"start": 0xc0208000, "machine": EM_ARM, "word": 4}
S390 = {"start": 0x100000, "machine": EM_S390, "order": ">"}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="kernel"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return save


def check(ksymres, kernel, *source):
    listed = [line.split() for line in ksymres("kallsyms", *source).stdout.splitlines()]
    assert [(int(address, 16), kind, name) for address, kind, name in listed] == kernel.rows
    (start, _, name), (end, _, _) = kernel.rows[300:302]
    record = json.loads(ksymres(*source, "--json", hex(start + 3)).stdout)
    assert (record["name"], record["offset"], record["size"]) == (name, 3, end - start)
    assert record["build_id"] == BUILD_ID.hex()
    assert RELEASE in ksymres("--coprocess", *source, stdin="kernel\n").stdout


@pytest.mark.parametrize("layout", ["3.0", "4.6", "6.2", "6.4", "7.0"])
@pytest.mark.parametrize("kind", [
    {}, {"count": 701}, {"start": 0xc1000000, "machine": EM_386, "word": 4},
    {"start": 0xc000000000000000, "machine": EM_PPC64, "order": ">"}], ids=str)
def test_every_layout_of_the_table(ksymres, saved, layout, kind):
    kernel = Kernel(layout, **kind)
    check(ksymres, kernel, "--vmlinux", saved(kernel.elf()))


@pytest.mark.parametrize("name", COMPRESSORS)
def test_every_compression(ksymres, saved, name):
    kernel = Kernel(per_cpu=True)
    check(ksymres, kernel, "--vmlinux", saved(bz_image(compressed(name, kernel.elf()))))
    kernel = Kernel("4.6", **ARM)
    check(ksymres, kernel, "--vmlinux", saved(z_image(compressed(name, kernel.image))))


IMAGES = {
    "Image": (Kernel(**ARM64), Kernel.arm64_image),
    "Image with a relocation": (Kernel("4.6", relocated=True, **ARM64), Kernel.arm64_image),
    "Image with no base": (Kernel("7.0", **ARM64), Kernel.arm64_image),
    "Image with wide alignment": (Kernel("4.6", alignment=256, **ARM64), Kernel.arm64_image),
    "Image.gz": (Kernel(**ARM64), lambda k: compressed("gzip", k.arm64_image())),
    "zboot": (Kernel(**ARM64), lambda k: zboot(compressed("zstd", k.arm64_image()))),
    "Image with no header": (Kernel(**ARM), lambda k: k.image),
    "uImage": (Kernel(**ARM), lambda k: u_image(z_image(compressed("xz", k.image)))),
    "s390": (Kernel("4.6", relocated=True, **S390),
             lambda k: s390_image(compressed("xz", k.image))),
    "unified": (Kernel(), lambda k: unified_image(bz_image(compressed("gzip", k.elf())))),
}


@pytest.mark.parametrize("name", IMAGES)
def test_every_kind_of_image(ksymres, saved, name):
    kernel, make = IMAGES[name]
    check(ksymres, kernel, "--vmlinux", saved(make(kernel)))


@pytest.mark.parametrize("before, after", [
    (5 << 20, 0), (0, 5 << 20), (3 << 20, (3 << 19) - 14_000)])
def test_the_table_may_lie_anywhere_in_a_large_bzimage(ksymres, saved, before, after):
    kernel = Kernel(gaps=(before, after))
    check(ksymres, kernel, "--vmlinux", saved(bz_image(compressed("lz4", kernel.elf()))))


def test_an_image_slides_and_may_come_through_a_pipe(ksymres):
    image = bz_image(compressed("gzip", Kernel(per_cpu=True).elf()))
    result = ksymres("lookup", "--vmlinux", "/dev/stdin", "--slide", "0x200000", "_stext",
                     "zed_count", stdin=image)
    assert result.stdout == b"ffffffff81200000 T _stext\n0000000000001000 A zed_count\n"


def test_the_cache_serves_one_version_of_a_file(ksymres, saved, cache_dir):
    for kernel in Kernel(count=5000), Kernel(count=5000, start=0xffffffff82000000):
        path = saved(kernel.elf())
        time.sleep(0.05)  # a file is not cached in the tick in which it was written
        check(ksymres, kernel, "--vmlinux", path)
    assert len(entries := list(cache_dir.iterdir())) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes().replace(b"zed_3", b"bad_3"))
    check(ksymres, kernel, "--vmlinux", path)


@pytest.fixture
def cached(ksymres, saved, cache_dir):
    """A kernel whose table is so large that it is read in pieces: its rows, file and cache."""
    kernel = Kernel(count=20_000, per_cpu=True)
    path = saved(kernel.elf())
    time.sleep(0.05)
    ksymres("--vmlinux", path, hex(kernel.start))
    entry, = cache_dir.iterdir()
    return kernel.rows, path, entry


@pytest.mark.parametrize("slide", [0, 0x200000])
def test_parts_of_a_cached_table_answer_as_the_whole(ksymres, cached, slide):
    rows, path, _ = cached
    text = "".join(f"{address + slide + step:#x}\n" for step in (0, 1, -1)
                   for address, _, _ in rows[1:5] + rows[::1500] + rows[44:47] + rows[-2:])
    question = ["--json", "--slide", hex(slide), "--vmlinux"]
    # A pipe is never cached.
    whole = ksymres(*question, "/dev/stdin", *text.split(), stdin=path.read_bytes(), status=1)
    assert ksymres(*question, path, stdin=text, status=1).stdout == whole.stdout.decode()
    assert b'"_stext"' in whole.stdout and b'"zed_19998"' in whole.stdout


@pytest.mark.parametrize("change", ["cut", "zeroed", "kernel"])
def test_a_cached_table_that_is_written_over_while_in_use(ksymres, cached, change):
    rows, path, entry = cached
    with subprocess.Popen([ksymres.path, "--vmlinux", path], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        for address, _, name in rows[100::5000]:
            print(hex(address), file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(name + "+0x0/")
            (path if change == "kernel" else entry).write_bytes(
                bytes(1 << 20 if change == "zeroed" else 0))
    assert process.returncode == 0


def damaged(array, offset):
    kernel = Kernel()
    kernel.image[kernel.places[array] + offset] ^= 0x40
    return kernel.elf()


REFUSED = {
    "names": (lambda: damaged("names", 0), "its names do not agree"),
    "count": (lambda: damaged("num_syms", 0), "its names do not agree"),
    "markers": (lambda: damaged("markers", 4), "its names do not agree"),
    "addresses": (lambda: damaged("offsets", 402), "out of order"),
    "tokens": (lambda: damaged("token_index", 20), "holds no packed table"),
    "cut bzImage": (lambda: bz_image(compressed("xz", Kernel().elf()))[:-100], "cut short"),
    "cut payload": (lambda: bz_image(compressed("gzip", Kernel().elf())[:-100]), "cut short"),
    "cut zImage": (lambda: z_image(compressed("xz", Kernel(**ARM).image))[:-200], "cut short"),
    "cut Image": (lambda: Kernel(**ARM64).arm64_image()[:9000], "cut short"),
    "no relocation": (lambda: Kernel(relocated=True, **ARM64).arm64_image()[:-24],
                      "addresses are missing"),
    "bomb": (lambda: bz_image(compressed("zstd", bytes(600 << 20))), "limit of 512 MiB"),
    "nested": (lambda: u_image(u_image(u_image(u_image(u_image(b"x"))))), "too many wrappers"),
    "text": (lambda: b"Linux version 6.1\n", "not an ELF file or a boot image"),
    "empty": (lambda: b"", "not an ELF file or a boot image"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_damaged_or_foreign_file_is_refused_by_name(ksymres, saved, name):
    make, cause = REFUSED[name]
    path = saved(make())
    message = ksymres("--vmlinux", path, "0", status=2).stderr
    assert str(path) in message and cause in message


@pytest.mark.parametrize("name", ["cut bzImage", "cut payload", "cut zImage", "cut Image"])
def test_decode_says_what_is_wrong_with_a_boot_image(ksymres, saved, name):
    make, cause = REFUSED[name]
    assert cause in ksymres("decode", "--vmlinux", saved(make()), "zed+0x1", status=2).stderr


def test_what_is_no_dump_is_refused_with_the_cause(ksymres, saved):
    for option, content, advice in (("--vmcore", compressed("gzip", b"x"), "unpacked first"),
                                    ("--vmcore", b"KDUMP   is a word", "is not a dump")):
        assert advice in ksymres(option, saved(content), "0", status=2).stderr


def test_a_modules_file_names_its_text(ksymres, tmp_path):
    module = TinyKernel(tmp_path).module
    subprocess.run(["strip", "--strip-debug", module.path], check=True)
    subprocess.run(["xz", module.path], check=True)
    source = ("--vmlinux", f"{module.path}.xz", "--slide", "0xffffffffc0100000")
    address = 0xffffffffc0100000 + module.start("zed_read")
    assert ksymres("lookup", *source, "zed_fs:zed_read").stdout == \
        f"{address:x} T zed_read\t[zed_fs]\n"
    record = json.loads(ksymres(*source, "--json", hex(address + 2)).stdout)
    assert (record["name"], record["offset"], record["module"], record["build_id"]) == \
        ("zed_read", 2, "zed_fs", module.build_id)


def test_a_slide_gives_no_address_to_a_modules_data(ksymres, tmp_path):
    def types(*slide):
        lines = ksymres("lookup", "--vmlinux", module.path, *slide, "*").stdout.splitlines()
        return {line.split()[1].lower() for line in lines}

    module = TinyKernel(tmp_path).module
    assert types() > {"t"}
    assert types("--slide", "0xffffffffc0100000") == {"t"}


def test_thumb_functions_start_at_even_addresses(ksymres, tmp_path):
    """An i386 file has the same structure, so it stands in once its machine is changed."""
    if not shutil.which("x86_64-linux-gnu-as"):
        pytest.skip("needs x86 binutils")
    (tmp_path / "a.s").write_text("_stext: .skip 17\n.type zed,@function\nzed: .skip 31\n_etext:\n")
    subprocess.run("x86_64-linux-gnu-as --32 a.s -o a.o && x86_64-linux-gnu-ld -m elf_i386 "
                   "-Ttext=0xc0008000 -e 0 a.o -o vmlinux", shell=True, cwd=tmp_path, check=True)
    with (tmp_path / "vmlinux").open("r+b") as file:
        file.seek(18)
        file.write(bytes([EM_ARM]))
    assert ksymres("--vmlinux", tmp_path / "vmlinux", "0xc0008014").stdout == "zed+0x4/0x20\n"


@pytest.mark.parametrize("layout, locates_table, form", [
    ("6.4", True, bytes), ("7.0", True, bytes), ("4.6", False, bytes), ("6.4", True, flattened)])
def test_a_dump_gives_its_symbols_with_the_slide(ksymres, saved, layout, locates_table, form):
    kernel = Kernel(layout, start=0xffffffff9a400000)
    path = saved(form(kernel.dump(locates_table=locates_table)))
    check(ksymres, kernel, "--vmcore", path)
    assert "has no BTF" in ksymres("modules", "--vmcore", path).stderr


def test_a_dump_may_have_blocks_larger_than_its_pages(ksymres, saved):
    kernel = Kernel(**ARM64)
    check(ksymres, kernel, "--vmcore", saved(kernel.qemu_arm64_dump()))


def compressed_dump_with(offset, content):
    dump = Kernel(**ARM64).qemu_arm64_dump()
    return dump[:offset] + content + dump[offset + len(content):]


@pytest.mark.parametrize("add_log", [Kernel.add_ring_buffer, Kernel.add_record_buffer])
def test_a_dump_gives_its_log(ksymres, saved, add_log):
    kernel = Kernel()
    lines = add_log(kernel, [b"the first of three messages", b"it passes the end\nof the buffer",
                             b"a \x1b[2J"])
    assert ksymres("decode", "--vmcore", saved(kernel.dump(*lines)), status=None).stdout == (
        "[    9.000000] the first of three messages\n[   10.500000] it passes the end\n"
        "[   10.500000] of the buffer\n[   12.000000] a \\x1b[2J\n")


@pytest.mark.parametrize("line", [
    "PAGESIZE=0", "PAGESIZE=64", "PAGESIZE=", "PAGESIZE=-4096", f"PAGESIZE={1 << 62}",
    "NUMBER(VA_BITS)=0", "NUMBER(VA_BITS)=4096", "NUMBER(TCR_EL1_T1SZ)=0x40"])
def test_an_impossible_number_in_vmcoreinfo_is_refused(ksymres, saved, line):
    for dump in Kernel().dump(line), Kernel(**ARM64).qemu_arm64_dump(line):
        message = ksymres("--vmcore", saved(dump), "0", status=2).stderr
        assert f"impossible {line.partition('=')[0]}" in message


@pytest.mark.parametrize("make, cause", [
    (lambda: Kernel().dump()[:20000], "cut short"),
    (lambda: Kernel().dump()[:100], "cut short"),
    (lambda: flattened(Kernel().dump())[:-100], "cut short"),
    (lambda: Kernel(**ARM64).qemu_arm64_dump()[:-10], "cut short"),
    (lambda: compressed_dump_with(435, b"\xff"), "damaged"),
    (lambda: compressed_dump_with(443, b"\x7f"), "damaged"),
    (lambda: compressed_dump_with(65536 + 63, b"\xff"), "damaged"),
    (lambda: compressed_dump_with(65536 + 12, b"\1"), "--reassemble"),
    (lambda: Kernel().dump(".KEY=1"), "damaged"),
    (lambda: Kernel().elf(4), "has no VMCOREINFO"),
    (lambda: Kernel().dump().replace(b"(_stext)=ffffffff81000", b"(_stext)=ffffffff81001"),
     "disagrees with VMCOREINFO")])
def test_a_damaged_dump_is_refused_by_name(ksymres, saved, make, cause):
    path = saved(make())
    message = ksymres("--vmcore", path, "0", status=2).stderr
    assert str(path) in message and cause in message
