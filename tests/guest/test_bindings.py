# SPDX-License-Identifier: MIT
"""Python, Rust and Go beside the kernel's own text.

Each language has a client that takes a backend as its argument, and answers each line with items
parted by tabs. The requests are S, s or B with addresses, lookup, modules and generation;
and where there is a history, follow, and at with a time and an address.
"""

import array
import fcntl
import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_kernel

BUILD = Path(os.environ["KSYMRES_BUILD"])
CLIENTS = {"python": [sys.executable, "-BS", "tests/bindings/client.py"],
           "rust": [BUILD / "bindings/rust/debug/examples/client"],
           "go": [BUILD / "bindings/go/client"]}
ENVIRONMENT = {"PATH": f"{BUILD}/bin:/usr/bin", "PYTHONPATH": f"{BUILD}/lib/python3/packages"}
FIXTURE_IOC_FORMAT = 0xc020d700


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def kernel_text(specifier, addresses):
    numbers, text = array.array("Q", addresses), array.array("B", bytes(1024 * len(addresses)))
    request = struct.pack("QQIIII", numbers.buffer_info()[0], text.buffer_info()[0], len(numbers),
                          ord(specifier), len(text), 0)
    with open("/dev/ksymres_fixture") as device:
        used = struct.unpack("28xI", fcntl.ioctl(device, FIXTURE_IOC_FORMAT, request))[0]
    return text.tobytes()[:used].decode().splitlines()


@pytest.fixture(scope="module")
def addresses():
    shell("insmod $KSYMRES_FIXTURE_KO")
    lines = shell(r"sed -n '0~1500p; / _etext$/p; /\[ksymres_fixture\]/p' /proc/kallsyms")
    starts = [int(line.split()[0], 16) for line in lines.splitlines()]
    yield [(start + step) % 2**64 for start in starts for step in (0, 5, -1)] + [0, 0x1234]
    shell("rmmod ksymres_fixture")


@pytest.fixture
def ask(language, backend, tmp_path_factory):
    cache_dir = tmp_path_factory.getbasetemp() / "bindings"
    with subprocess.Popen([*CLIENTS[language], backend], stdin=subprocess.PIPE, text=True,
                          stdout=subprocess.PIPE, bufsize=1,
                          env={**ENVIRONMENT, "KSYMRES_CACHE_DIR": cache_dir}) as client:
        def ask(verb, *words):
            print(verb, *(f"{w:x}" if isinstance(w, int) else w for w in words), file=client.stdin)
            return list(filter(None, client.stdout.readline().rstrip("\n").split("\t")))
        yield ask
    assert client.returncode == 0


# Go has backends of its own, so it is tried with the module and with eBPF.
@pytest.mark.parametrize("language, backend", [
    ("python", "auto"), ("rust", "bpf"), ("go", "auto"), ("go", "bpf")])
def test_answers_are_the_kernels_while_a_module_comes_and_goes(addresses, ask):
    for specifier in "SBs":
        assert ask(specifier, *addresses) == kernel_text(specifier, addresses)

    generations = ask("generation")
    shell("insmod $KSYMRES_FIXTURE_OTHER_KO")
    try:
        (start,) = ask("lookup", "ksymres_fixture_other:other_function")
        some = [int(start, 16) + 1, addresses[-3], addresses[30]]
        assert ask("S", *some) == ask("S", *some) == kernel_text("S", some)
        assert ask("S", *some)[0].startswith("other_function+0x1/")
        assert ask("modules") == shell("cut -d' ' -f1 /proc/modules").split()
        generations += ask("generation")
    finally:
        shell("rmmod ksymres_fixture_other")
    assert ask("S", *some) == [hex(some[0]), *kernel_text("S", some[1:])]
    assert ask("lookup", "ksymres_fixture_other:other_function") == []
    assert len({*generations, *ask("generation")}) == 3


@pytest.mark.parametrize("language, backend", [("python", "auto"), ("rust", "auto")])
def test_a_history_names_a_module_that_has_gone(addresses, ask):
    ask("follow")
    shell("insmod $KSYMRES_FIXTURE_OTHER_KO")
    try:
        address = int(*ask("lookup", "ksymres_fixture_other:other_function"), 16)
        expected, then = kernel_text("S", [address]), time.monotonic_ns()
        assert ask("at", 1, address) == [hex(address), "outside"]
    finally:
        shell("rmmod ksymres_fixture_other")
    assert ask("at", then, address) == expected != ask("S", address)


@pytest.mark.parametrize("language, backend", [("rust", "auto"), ("go", "auto")])
def test_probes_are_those_of_the_tool(addresses, ask):
    names = ["vfs_read", "finish_task_switch", "fixture_twin", "do_int3"]
    expected = []
    for line in shell(f"{BUILD}/bin/ksymres probes --json {' '.join(names)} || true").splitlines():
        p = json.loads(line)
        texts = " ".join(p[key] or "" for key in ("name", "module", "clone_of", "target"))
        verdicts = [[False, True, None].index(p[key])
                    for key in ("kprobe", "kprobe_multi", "fentry")]
        expected.append(f"{p['address'][2:]} {texts} {verdicts} {json.dumps(p['unique'])}")
    assert len(expected) >= 5
    assert ask("probes", *names, "nothing") == [*expected, "0     [0, 0, 0] false"]


@pytest.mark.parametrize("language", CLIENTS)
def test_an_ordinary_user_gets_the_cause(language):
    # The checkout may lie in a home that others cannot enter.
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                 "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    result = subprocess.run([*as_nobody, *CLIENTS[language], "auto"], env=ENVIRONMENT,
                            input="S ffffffff81000000\n", capture_output=True, text=True)
    assert result.stdout.startswith("denied=true ") and "CAP_SYSLOG" in result.stdout, result
