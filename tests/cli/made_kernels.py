# SPDX-License-Identifier: MIT
"""Small files with the structure of kernels, boot images and dumps."""

import itertools
import lzma
import struct
import subprocess
import zlib
from dataclasses import dataclass

RELEASE = "9.9.9-made"
BUILD_ID = bytes(range(1, 21))
PAGE = 4096
EM_386, EM_MIPS, EM_PPC64, EM_S390, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 8, 21, 22, 40, 62, 183
R_AARCH64_RELATIVE = 1027

COMPRESSORS = {"gzip": ["gzip", "-n"], "xz": ["xz", "-1", "--check=crc32"], "lzma": ["lzma", "-1"],
               "zstd": ["zstd"], "bzip2": ["bzip2"], "lz4": ["lz4", "-l"], "lzo": ["lzop"]}


def compressed(name: str, content: bytes) -> bytes:
    """As the kernel's build does it, with the size at the end."""
    packed = subprocess.run([*COMPRESSORS[name], "-c"], input=content, capture_output=True,
                            check=True).stdout
    return packed if name == "gzip" else packed + struct.pack("<I", len(content))


def placed(size: int, *pieces: tuple[int, bytes]) -> bytes:
    result = bytearray(size)
    for offset, piece in pieces:
        result[offset:offset + len(piece)] = piece
    return bytes(result)


@dataclass
class Kernel:
    """Text, then the table, then notes. A layout is named after the first Linux to have it."""

    layout: str = "6.4"
    start: int = 0xffffffff81000000
    machine: int = EM_X86_64
    word: int = 8
    order: str = "<"
    count: int = 700
    shortest_function: int = 16
    alignment: int = 0
    gaps: tuple[int, int] = (0, 0)  # around the banner and the table
    per_cpu: bool = False
    relocated: bool = False
    long_counts: bool = False  # and markers, as before Linux 4.20
    first_offset: int = 0  # how far the first symbol is above the base
    plain_names: bool = False  # with no tokens, as in OpenWrt
    before_table: bytes = b""

    def __post_init__(self) -> None:
        # Uneven sizes, so that no shift of the image leads from each function to another.
        starts = [*itertools.accumulate(
            (self.shortest_function * (1 + i * i % 7) for i in range(self.count - 1)), initial=0)]
        names = ["_text", *(f"zed_{i}" for i in range(1, self.count - 1)), "_etext"]
        names[5] = "long_" + "ab" * 100
        self.rows = [(self.start + at, "Tt"[i % 3 == 1], name)
                     for i, (at, name) in enumerate(zip(starts, names))]
        self.rows.insert(0, (self.start, "T", "_stext"))
        if self.per_cpu:
            self.rows[:0] = [(0, "A", "first_per_cpu"), (0x1000, "A", "zed_count")]
        self.image = bytearray(bytes(i % 251 + 1 for i in range(starts[-1])))
        self.places: dict[str, int] = {}
        self.image += bytes(self.gaps[0])
        self.add("banner", f"Linux version %s\0Linux version {RELEASE} (made)\n\0".encode())
        self.add("pointers", self.words(*(row[0] for row in self.rows[3:200])))
        self.image += self.before_table
        self.add_table()
        self.image += bytes(self.gaps[1])
        self.add("vdso", b"\x7fELF" + self.note(b"GNU", 3, b"v" * 20) + bytes(PAGE))
        self.add("notes", self.note(b"GNU", 3, BUILD_ID))
        if self.relocated and self.layout == "3.0":
            array = self.start + self.places["addresses"]
            values = [self.start + 5, *(row[0] for row in self.rows)]
            self.add("rela", b"".join(self.words(array + 8 * i, R_AARCH64_RELATIVE, value)
                                      for i, value in enumerate(values, -1)))
        elif self.relocated:
            base = self.start + self.places["relative_base"]
            self.add("rela", self.words(base + 0x10000, R_AARCH64_RELATIVE, self.start + 0x10,
                                        base, R_AARCH64_RELATIVE, self.start))

    def pack(self, form: str, *values: int) -> bytes:
        return struct.pack(self.order + form.replace("L", "IQ"[self.word == 8]), *values)

    def words(self, *values: int) -> bytes:
        return self.pack(f"{len(values)}L", *values)

    def numbers(self, *values: int) -> bytes:
        return self.pack(f"{len(values)}I", *(value & 0xffffffff for value in values))

    def note(self, owner: bytes, kind: int, content: bytes) -> bytes:
        return self.numbers(len(owner) + 1, len(content), kind) + b"".join(
            part + bytes(-len(part) % 4) for part in (owner + b"\0", content))

    def add(self, name: str, content: bytes) -> int:
        self.image += bytes(-len(self.image) % (self.alignment or self.word))
        self.places[name] = len(self.image)
        self.image += content
        return self.start + self.places[name]

    def add_addresses(self) -> None:
        addresses = [row[0] for row in self.rows]
        if self.layout == "3.0":
            self.add("addresses", self.words(*([0] * len(addresses) if self.relocated
                                               else addresses)))
        elif self.layout == "7.0":
            here = self.add("offsets", b"")
            self.image += self.numbers(*(each - here - 4 * i for i, each in enumerate(addresses)))
        else:
            base = self.start - self.first_offset
            self.add("offsets", self.numbers(*(
                (each if each < base else base - 1 - each) if self.per_cpu
                else each - base for each in addresses)))
            self.add("relative_base", self.words(0 if self.relocated else base))

    def add_table(self) -> None:
        tokens = [bytes([i]) if 32 < i < 127 else b"t%d_" % i for i in range(256)]
        tokens[1:3] = b"zed_", b"_stext"
        names = []
        for _, kind, name in self.rows:
            coded = (kind + name).encode()
            if not self.plain_names:
                coded = coded.replace(tokens[1], b"\1").replace(tokens[2], b"\2")
            size = len(coded)
            names.append(bytes([size] if size < 128 else [size & 127 | 128, size >> 7]) + coded)
        markers = [*itertools.accumulate(map(len, names), initial=0)][:-1:256]
        counted = self.words if self.layout == "3.0" or self.long_counts else self.numbers
        if self.layout < "6.4":
            self.add_addresses()
        self.add("num_syms", counted(len(names)))
        self.add("names", b"".join(names))
        self.add("markers", counted(*markers))
        if self.layout == "6.2":
            self.add("seqs_of_names", b"".join(i.to_bytes(3, "big") for i in range(len(names))))
        if not self.plain_names:
            self.add("token_table", b"".join(token + b"\0" for token in tokens))
            self.add("token_index", self.pack("256H", *itertools.accumulate(
                (len(token) + 1 for token in tokens[:-1]), initial=0)))
        if self.layout >= "6.4":
            self.add_addresses()

    def elf(self, kind: int = 2, notes: bytes | None = None) -> bytes:
        """With segments and no sections."""
        def segment(role: int, offset: int, address: int, size: int) -> bytes:
            return (self.pack("II6L", role, 7, offset, address, 0x1000000, size, size, 4)
                    if self.word == 8 else
                    self.pack("8I", role, offset, address, 0x1000000, size, size, 7, 4))

        image = bytes(self.image) + bytes(-len(self.image) % PAGE)
        size, entry = (64, 56) if self.word == 8 else (52, 32)
        header = b"\x7fELF" + bytes([self.word // 4, 1 + (self.order == ">"), 1]) + bytes(9)
        header += self.pack("HHI3LI6H", kind, self.machine, 1, 0, size, 0, 0,
                            size, entry, 2, 0, 0, 0)
        header += segment(1, PAGE, self.start, len(image))
        header += (segment(4, PAGE + self.places["notes"], 0, 36) if notes is None else
                   segment(4, 256, 0, len(notes)))
        return placed(PAGE, (0, header), (256, notes or b"")) + image

    def arm64_image(self) -> bytes:
        return bytes(0x38) + b"ARMd" + bytes(self.image[0x3c:])

    def vmcoreinfo(self, *lines: str, locates_table: bool = True) -> bytes:
        info = [f"OSRELEASE={RELEASE}", f"BUILD-ID={BUILD_ID.hex()}", f"PAGESIZE={PAGE}",
                f"SYMBOL(_stext)={self.start:x}", "NUMBER(phys_base)=0", *lines]
        if locates_table:
            info += [f"SYMBOL(kallsyms_{name})={self.start + at:x}"
                     for name, at in self.places.items() if name in (
                         "names", "num_syms", "token_table", "token_index", "offsets",
                         "relative_base")]
        return self.note(b"VMCOREINFO", 0, "".join(f"{line}\n" for line in info).encode())

    def dump(self, *lines: str, locates_table: bool = True) -> bytes:
        return self.elf(4, self.vmcoreinfo(*lines, locates_table=locates_table))

    def qemu_arm64_dump(self, *lines: str) -> bytes:
        """Compressed, in blocks of 64 KiB. Its 4 KiB pages are in reverse order in memory."""
        block, pages = 16 * PAGE, -(-len(self.image) // PAGE)
        tables = [((1 + level) * PAGE + 8 * (self.start >> shift & 511), self.words(
            (2 + level) * PAGE | 3)) for level, shift in enumerate((39, 30, 21))]
        for page in range(pages):
            place = (4 + pages - page) * PAGE
            tables += [(4 * PAGE + 8 * page, self.words(place | 3)),
                       (place, bytes(self.image[page * PAGE:(page + 1) * PAGE]))]
        memory = placed(2 * block, *tables)
        packed = [zlib.compress(memory[:block]), zlib.compress(memory[block:])]
        note = self.vmcoreinfo("NUMBER(VA_BITS)=48", f"NUMBER(kimage_voffset)={self.start:#x}",
                               f"SYMBOL(swapper_pg_dir)={self.start + PAGE:x}", *lines)
        first = 4 * block + 48
        return placed(
            4 * block, (0, b"KDUMP   \6"), (428, self.numbers(block, 1, 2, 2)),
            (block + 48, self.words(block + 104, len(note), 0, 0, 0, 0, 2) + note),
            (2 * block, b"\3"), (3 * block, b"\3")) + self.pack(
            "QIIQQIIQ", first, len(packed[0]), 1, 0, first + len(packed[0]), len(packed[1]), 1, 0
        ) + b"".join(packed)

    def add_ring_buffer(self, messages: list[bytes]) -> list[str]:
        """Returns its lines of VMCOREINFO. Both its rings have wrapped."""
        size, count, first = 256, 8, 6
        text, descriptors, records = bytearray(size), bytearray(24 * count), bytearray(16 * count)
        position = 7 * size + 200
        for number, message in enumerate(messages, first):
            length = 8 + len(message) + -len(message) % 8
            at = position if position % size + length <= size else position + -position % size
            text[at % size + 8:at % size + 8 + len(message)] = message
            slot = number % count
            struct.pack_into("<3Q", descriptors, 24 * slot, 2 << 62 | number, position, at + length)
            struct.pack_into("<QH", records, 16 * slot, number * 1_500_000_000, len(message))
            position = at + length
        ring = self.add("ring", self.words(
            3, self.add("descs", descriptors), self.add("infos", records),
            first + len(messages) - 1, first, 8, self.add("data", text)))
        offsets = {"printk_ringbuffer": {"desc_ring": 0, "text_data_ring": 40},
                   "prb_desc_ring": {"count_bits": 0, "descs": 8, "infos": 16, "head_id": 24,
                                     "tail_id": 32},
                   "prb_data_ring": {"size_bits": 0, "data": 8},
                   "prb_desc": {"state_var": 0, "text_blk_lpos": 8},
                   "prb_data_blk_lpos": {"begin": 0, "next": 8},
                   "printk_info": {"ts_nsec": 0, "text_len": 8}}
        return [f"SYMBOL(prb)={self.add('prb', self.words(ring)):x}", "SIZE(prb_desc)=24",
                "SIZE(printk_info)=16",
                *(f"OFFSET({kind}.{name})={at}" for kind in offsets
                  for name, at in offsets[kind].items())]

    def add_record_buffer(self, messages: list[bytes]) -> list[str]:
        """The log before Linux 5.10. It wraps after its first message."""
        first, *rest = (self.pack("QHH4x", number * 1_500_000_000, 16 + len(text), len(text)) + text
                        for number, text in enumerate(messages, 6))
        buffer = placed(512, (0, b"".join(rest)), (400, first))
        values = {"log_buf": self.words(self.add("buffer", buffer)),
                  "log_buf_len": self.numbers(512), "log_first_idx": self.numbers(400),
                  "log_next_idx": self.numbers(sum(map(len, rest)))}
        return [*(f"SYMBOL({name})={self.add(name, value):x}" for name, value in values.items()),
                "SIZE(printk_log)=16", "OFFSET(printk_log.ts_nsec)=0", "OFFSET(printk_log.len)=8",
                "OFFSET(printk_log.text_len)=10"]


def bz_image(payload: bytes) -> bytes:
    return placed(1024 + 100, (0, b"MZ"), (0x1f1, b"\1"), (0x1fe, b"\x55\xaa\0\0HdrS\x0f\2"),
                  (0x248, struct.pack("<II", 100, len(payload)))) + payload + b"unpacker"


def zboot(payload: bytes) -> bytes:
    return placed(512, (0, b"MZ\0\0zimg" + struct.pack("<II", 512, len(payload)))) + payload


def z_image(payload: bytes) -> bytes:
    """An unpacker's own code holds the magic bytes of its compression."""
    code = placed(512, (0x24, b"\x18\x28\x6f\x01"), (100, b"\x1f\x8b\x08\0 \xfd7zXZ\0"))
    return code + payload + b"the unpacker's data"


def s390_image(payload: bytes) -> bytes:
    return placed(512, (8, bytes.fromhex("02000018600000500200006860000050"))) + payload


def u_image(payload: bytes) -> bytes:
    return placed(64, (0, b"\x27\x05\x19\x56"), (12, struct.pack(">I", len(payload)))) + payload


def android_image(kernel: bytes, page: int = 0) -> bytes:
    """From version 3 the header states no size of a page."""
    fields = struct.pack("<I24xII", len(kernel), page, 0 if page else 4)
    return placed(page or PAGE, (0, b"ANDROID!" + fields)) + kernel + b"the ramdisk"


def firmware_lzma(content: bytes) -> bytes:
    """With OpenWrt's settings, which make the first byte 0x6d, and with the size in the header."""
    packed = lzma.compress(content, lzma.FORMAT_ALONE, filters=[
        {"id": lzma.FILTER_LZMA1, "preset": 1, "lc": 1, "lp": 2, "pb": 2}])
    return packed[:5] + struct.pack("<Q", len(content)) + packed[13:]


def unified_image(kernel: bytes) -> bytes:
    return placed(512, (0, b"MZ"), (0x3c, b"\x40\0\0\0PE\0\0\x64\x86\2"), (0x58, b".text"),
                  (0x80, b".linux\0\0" + struct.pack("<4I", len(kernel), 0, 0, 512))) + kernel


def flattened(dump: bytes) -> bytes:
    pieces = [struct.pack(">qq", at, len(dump[at:at + 5000])) + dump[at:at + 5000]
              for at in range(0, len(dump), 5000)]
    return placed(PAGE, (0, b"makedumpfile"), (16, struct.pack(">qq", 1, 1))) \
        + b"".join(reversed(pieces)) + struct.pack(">qq", -1, -1)
