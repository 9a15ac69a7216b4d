# SPDX-License-Identifier: MIT
"""Runs inside a guest: explains a million random values. tests/vm/run fails if the kernel warns."""
import collections
import json
import os
import random
import subprocess

COUNT = 1_000_000

subprocess.run(["insmod", os.path.dirname(os.environ["KSYMRES_KO"])
                + "/pointers/ksymres_pointers.ko"], check=True)
with open("/proc/ksymres_pointers") as pointers:
    real = [int(json.loads(line)["address"], 16) for line in pointers]

# Most 64-bit values are no address, so a tenth lie in the kernel's half and a tenth near real ones.
draw = random.Random(1)
values = [draw.getrandbits(64) for _ in range(COUNT * 8 // 10)]
values += [2 ** 64 - 1 - draw.getrandbits(draw.choice((31, 47))) for _ in range(COUNT // 10)]
values += [draw.choice(real) ^ draw.getrandbits(draw.randrange(8, 34)) for _ in range(COUNT // 10)]

result = subprocess.run(["ksymres", "explain", "--json"], text=True, stdout=subprocess.PIPE,
                        input="".join(map("%#x\n".__mod__, values)))
kinds = collections.Counter(line.split('"', 8)[7] for line in result.stdout.splitlines())
print(os.uname().release, dict(kinds))
assert result.returncode in (0, 1) and kinds.total() == COUNT
if os.path.exists("/sys/kernel/btf/vmlinux"):
    assert all(kinds[kind] for kind in ("slab", "vmalloc", "stack", "page", "per-cpu", "symbol"))
