# SPDX-License-Identifier: MIT
"""`ksymres probes` on whatever kernel the host has. The verdicts are tested in tests/guest."""

import json
import subprocess
from pathlib import Path

import pytest

CPP_CLIENT = """
#include <cstdio>
#include <ksymres/probes.hpp>

int main(int argc, char **argv) try {
    const ksymrespp::Resolver resolver(KSYMRES_BACKEND_AUTO, argc > 1 ? argv[1] : nullptr);
    const char *const names[] = {"vmlinux:schedule", "no_such_function", "vmlinux:vfs_*"};
    ksymrespp::find_probes(resolver, names, [](size_t index, const ksymrespp::Probe &probe) {
        if (index == 2)
            throw std::runtime_error("stopped");
        std::printf("%zu %s\\n", index, probe.name ? probe.name : probe.reason);
    });
} catch (const std::runtime_error &error) {
    std::puts(error.what());
}
"""


def test_a_place_is_a_symbol_that_lookup_gives(ksymres, kernel_addresses):
    listed = json.loads(ksymres("lookup", "--json", "vmlinux:schedule").stdout)
    place = json.loads(ksymres("probes", "--json", "vmlinux:schedule", status=None).stdout)
    assert list(place) == ["query", "address", "name", "module", "clone_of", "unique", "kprobe",
                           "kprobe_multi", "fentry", "reason", "target"]
    assert (place["address"], place["name"], place["module"]) == \
        (listed["address"], "schedule", None)
    assert (place["clone_of"], place["unique"], place["target"]) == (None, True, "schedule")


@pytest.mark.parametrize("name", ["no_such_function", ".", "a" * 5000, "[", "\\", ":x", "a:b:c",
                                  "../../etc:x", "_", "\x1b[2J"])
@pytest.mark.unsanitized
def test_a_name_that_finds_nothing(ksymres, kernel_addresses, name):
    result = ksymres("probes", name, status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and "\x1b" not in result.stderr


@pytest.mark.parametrize("arguments", [[], [""], ["xfs:"], ["--kallsyms", "/dev/null", "vfs_read"]])
def test_bad_usage(ksymres, arguments):
    assert ksymres("probes", *arguments, status=2).stderr


@pytest.mark.unsanitized
def test_the_cpp_wrapper(ksymres, kernel_addresses, tmp_path):
    libraries = Path(ksymres.path).parent.parent / "lib"
    client = tmp_path / "client"
    subprocess.run(["c++", "-std=c++20", "-Wall", "-Werror", "-xc++", "-", "-Ilib/include",
                    f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lksymres", "-o", client],
                   input=CPP_CLIENT, text=True, check=True)
    found, missed, stopped = subprocess.check_output([client], text=True).splitlines()
    assert (found, stopped) == ("0 schedule", "stopped")
    assert missed.startswith("1 no function has this name")
    assert "running kernel" in subprocess.check_output([client, "tests/data/kallsyms.txt"],
                                                       text=True)
