# SPDX-License-Identifier: MIT
"""`ksymres explain` against what the kernel itself says of the fixture's pointers."""
import json

import pytest

BY_NUMBER = {"null", "errno", "poison", "user", "non-canonical"}
BY_KERNEL = {"symbol", "per-cpu", "slab", "vmalloc", "stack", "page", "direct-map", "trampoline"}


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def without_data_symbols(expected):
    """What is left of an answer in a kernel that lacks KALLSYMS_ALL, as Debian's for arm64 does."""
    if expected["kind"] == "per-cpu" and "symbol" not in expected:
        return {"address": expected["address"], "kind": "direct-map"}
    if expected["kind"] == "trampoline":
        return expected | {"target": None}
    if expected["kind"] == "per-cpu" and "module" in expected:
        return expected | {"symbol": None, "offset": None}
    return expected


@pytest.mark.parametrize("run", ["without-module", "with-module"])
def test_every_kind_is_named(boot, run):
    pointers, answers = records(boot / "pointers"), records(boot / run)
    assert {pointer["kind"] for pointer in pointers} == BY_NUMBER | BY_KERNEL
    if boot.name == "arm64":
        pointers = list(map(without_data_symbols, pointers))
    for answer in answers:
        # The fixture knows the function, but not where in it the call is.
        answer["caller"] = answer.get("caller", "").split("+")[0]
    assert len(answers) == len(pointers)
    assert [{key: answer.get(key) for key in pointer}
            for pointer, answer in zip(pointers, answers)] == pointers


def test_without_permission_only_numbers_are_explained(boot):
    kinds = [pointer["kind"] if pointer["kind"] in BY_NUMBER else "unknown"
             for pointer in records(boot / "pointers")]
    assert [answer["kind"] for answer in records(boot / "without-syslog")] == kinds
    assert "CAP_SYSLOG" in (boot / "without-syslog.err").read_text()


def test_a_dump_gives_the_same_answers(ksymres, boot):
    live = records(boot / "without-module")
    if boot.name == "arm64":
        # With neither KALLSYMS_ALL nor sysfs, nothing leads to the modules' per-CPU areas.
        live = [answer for answer in live if answer["kind"] != "per-cpu" or "module" not in answer]
    dumped = ksymres("explain", "--json", "--vmcore", boot / "vmcore",
                     stdin="\n".join(answer["address"] for answer in live)).stdout
    assert [json.loads(line) for line in dumped.splitlines()] == live
