# SPDX-License-Identifier: MIT
"""The addresses and the text that the benchmarks feed to ksymres and its peers."""

import array
import itertools
import json
import random
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from measure import BUILD, TOOL, Samples

STOPWATCH = str(BUILD / "tests/stopwatch")
# Files, processes, pipes, memory and timers, for a broad spread of kernel stacks.
BUSY_SYSTEM = """for round in 1 2 3 4 5 6; do
    find /usr/include /usr/share/doc -type f | head -4000 | xargs -d '\\n' cat | wc -c
    for i in $(seq 150); do /bin/true; done
    cp -r /usr/include/linux "$0/copy" && sync -f "$0" && rm -r "$0/copy"
    cat /proc/[0-9]*/status /proc/net/dev | wc -l; sleep 0.01
done"""


def stopwatch(*arguments: object, prefix: Sequence[str] = ()) -> tuple[Samples, Samples]:
    """The seconds and the bytes of each round."""
    lines = subprocess.check_output([*prefix, STOPWATCH, *map(str, arguments)], text=True)
    rounds = [[float(word) for word in line.split()] for line in lines.splitlines()]
    return Samples([each[0] for each in rounds]), Samples([each[1] for each in rounds])


def functions(module: str = "vmlinux") -> list[range]:
    listed = subprocess.check_output([TOOL, "lookup", "--json", module + ":*"], text=True)
    entries = sorted((int(entry["address"], 16), entry["type"], entry["name"])
                     for entry in map(json.loads, listed.splitlines()))
    text = itertools.takewhile(lambda entry: entry[2] != "_etext", entries)
    return [range(start, after[0]) for (start, kind, name), after in itertools.pairwise(text)
            if kind in "tT" and after[1] in "tT" and after[0] > start
            and not name.startswith(("__pfx_", "__cfi_"))]


def scattered(among: Sequence[range], count: int) -> list[int]:
    """Each function is as likely as any other."""
    generator = random.Random(1)
    return [each.start + int(generator.random() * len(each))
            for each in generator.choices(among, k=count)]


def recorded_profile(scratch: Path, count: int) -> list[int]:
    """The kernel frames of a real `perf record -g`, repeated up to the count."""
    recording = scratch / "perf.data"
    subprocess.run(["perf", "record", "-q", "-g", "-e", "cpu-clock:k", "-F", "10000", "-N",
                    "--no-bpf-event", "-o", recording, "--", "sh", "-c", BUSY_SYSTEM, scratch],
                   check=True, capture_output=True)
    words = subprocess.check_output(["perf", "script", "-i", recording, "-F", "ip"], text=True)
    frames = [int(word, 16) for word in words.split() if word.startswith("ffff")]
    return list(itertools.islice(itertools.cycle(frames), count))


def save_raw(path: Path, addresses: Iterable[int]) -> Path:
    path.write_bytes(array.array("Q", addresses).tobytes())
    return path


def save_text(path: Path, addresses: Iterable[int]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{address:#x}\n" for address in addresses)
    return path


def save_log(path: Path, addresses: Sequence[int], size: int) -> Path:
    """A log of this boot: one line in ten has a code address, and one in twenty a heap pointer."""
    generator = random.Random(2)
    messages = [
        "eth0: renamed from veth{n:07x}, link becomes ready",
        "audit: type=1400 audit({n}.512:77): operation=\"open\" profile=\"default\" pid={n}",
        "EXT4-fs (vda1): mounted filesystem {n:08x}-1c2d-4e5f with ordered data mode.",
        "IN=eth0 OUT= SRC=192.0.2.7 DST=192.0.2.9 LEN=60 TTL=64 ID={n} DF PROTO=TCP SPT=443",
    ]
    lines = []
    for number in range(100_000):
        message = generator.choice(messages).format(n=generator.getrandbits(28))
        if number % 10 == 0:
            message = f"kmalloc: call_site={generator.choice(addresses):x} bytes_req=64"
        if number % 20 == 0:
            message += f" ptr={0xffff888100000000 + 64 * generator.getrandbits(24):x}"
        lines.append(f"[{number / 7:12.6f}] {message}\n")
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")
    text = f"-- Boot {boot} --\n" + "".join(lines)
    with path.open("w") as file:
        for written in range(0, size, len(text)):
            file.write(text[:size - written])
    return path
