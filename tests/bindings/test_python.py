# SPDX-License-Identifier: MIT
"""The Python package, on files."""

import array
import ast
import errno
import gc
import os
import pickle
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ksymres
from tiny_kernel import RELEASE, at

SYMBOLS = Path("tests/data/kallsyms.txt")
VFS_READ, ZED_READ = 0xffffffff81000100, 0xffffffffc0100080


@pytest.fixture
def resolver():
    with ksymres.Resolver(kallsyms=SYMBOLS) as resolver:
        yield resolver


def test_symbols_outlive_the_resolver(resolver):
    core, module, unknown = resolver.resolve([VFS_READ + 0x17, ZED_READ, 5], locate=True)
    resolver.close()
    assert f"{core} {module.format(name_only=True)} {unknown:>4}" == \
        "vfs_read+0x17/0x90 zed_read [zed]  0x5"
    assert (core.name, core.offset, core.size, core.module) == ("vfs_read", 0x17, 0x90, None)
    assert (core.status, core.region, core.image_offset) == ("core", "text", 0x117)
    assert (bool(core), bool(unknown), unknown.name, unknown.size) == (True, False, None, None)
    for symbol in core, module, unknown:
        assert {pickle.loads(pickle.dumps(symbol))} == {symbol}
    assert core != module
    assert str(ksymres.Symbol(name="f" * 300, offset=1, module="m")) == "f" * 300 + "+0x1 [m]"


def test_a_guess_is_given_only_on_request_and_is_marked(resolver):
    in_bpf_code = 0xffffffffc0500010
    with ksymres.Resolver(kallsyms=SYMBOLS, guess=True) as guessing:
        guess, proven = guessing.resolve([in_bpf_code, VFS_READ])
    assert not resolver.resolve([in_bpf_code])[0]
    assert (guess.guessed, proven.guessed) == (True, False) and str(guess).endswith("_count+0x10 ?")
    assert pickle.loads(pickle.dumps(guess)).guessed


def test_probes_need_the_running_kernel(resolver):
    with pytest.raises(OSError, match="running kernel"):
        resolver.probes(["vfs_read"])


def test_any_iterable_of_addresses(resolver):
    for addresses in array.array("Q", [VFS_READ]), iter([VFS_READ]), {VFS_READ}:
        assert str(*resolver.resolve(addresses, backtrace=True)) == "helper+0x80/0x80"
    assert resolver.resolve([]) == resolver.lookup_batch([]) == []


@pytest.mark.parametrize("addresses, error", [
    (VFS_READ, TypeError), ("ffff", TypeError), (b"12345678", TypeError), (["0x1"], TypeError),
    ([1.0], TypeError), ([-1], OverflowError), ([1 << 64], OverflowError)])
def test_bad_addresses(resolver, addresses, error):
    with pytest.raises(error):
        resolver.resolve(addresses)


def test_a_wrong_backend_gets_the_right_ones():
    with pytest.raises(ValueError, match="'ebpf' is not a backend: .* bpf .* kallsyms="):
        ksymres.Resolver("ebpf")


def test_lookup(resolver):
    assert resolver.lookup("zed:helper") == [(0xffffffffc0100100, "t", "helper", "zed")]
    assert list(map(len, resolver.lookup_batch(["no", "helper", "no", "vfs_w*", "no"]))) == \
        [0, 3, 0, 1, 0]
    assert "yak_open" in [entry.name for entry in resolver.lookup()]
    with pytest.raises(TypeError, match="list"):
        resolver.lookup_batch("helper")
    with pytest.raises(ValueError, match="null"):
        resolver.lookup("helper\0more")


def test_snapshot(resolver, tmp_path):
    resolver.save_snapshot(tmp_path / "saved", hits=[ZED_READ])
    with ksymres.Resolver(snapshot=tmp_path / "saved") as saved:
        assert [symbol.name for symbol in saved.resolve([ZED_READ, VFS_READ])] == ["zed_read", None]
        assert (saved.backend, saved.kernel.text_start) == ("snapshot", 0xffffffff81000000)
        assert saved.generation() == saved.generation() > 0
    assert "zed" in [module.name for module in resolver.modules()]


def test_errors_have_the_message():
    with pytest.raises(FileNotFoundError, match="/no/such/file"):
        ksymres.Resolver(snapshot="/no/such/file")
    with pytest.raises(OSError, match="kallsyms.txt") as caught:
        ksymres.Resolver(snapshot=SYMBOLS)
    assert caught.value.errno == errno.EBADMSG
    for options in {"backend": "psychic"}, {"kallsyms": ""}, {"kallsyms": "a", "vmcore": "b"}:
        with pytest.raises(ValueError):
            ksymres.Resolver(**options)


def test_closed(resolver):
    explainer, lines = ksymres.Explainer(resolver), ksymres.Lines()
    resolver.close()
    for call in (lambda: resolver.resolve([1]), resolver.lookup, resolver.modules,
                 resolver.generation, lambda: resolver.kernel, lambda: resolver.backend,
                 lambda: explainer.explain([1]), lambda: ksymres.Explainer(resolver),
                 lambda: lines.search_inlined(resolver, "f")):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_closing_under_other_threads(resolver):
    started = threading.Barrier(5)

    def ask():
        started.wait()
        with pytest.raises(ValueError, match="closed"):
            while True:
                assert resolver.resolve([ZED_READ] * 20000)[-1].name == "zed_read"

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask) for _ in range(4)]
        started.wait()
        resolver.lookup()
        resolver.close()
        for asker in askers:
            asker.result()


def test_the_gil_is_released(tmp_path):
    """Opening blocks on the pipe until this thread has written to it."""
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        opened = pool.submit(ksymres.Resolver, kallsyms=tmp_path / "pipe")
        (tmp_path / "pipe").write_bytes(SYMBOLS.read_bytes())
        assert opened.result().lookup("vfs_write")


def test_calls_leak_nothing(resolver):
    log, explainer = ksymres.Log(), ksymres.Explainer(resolver)

    def blocks_after(rounds):
        for _ in range(rounds):
            repr(resolver.resolve([VFS_READ]) == resolver.resolve([ZED_READ]))
            resolver.lookup("helper"), resolver.modules(), resolver.kernel
            log.read(" f+0x1/0x2 [m]"), explainer.explain([VFS_READ])
        gc.collect()  # also empties the lists of spare tuples
        return sys.getallocatedblocks()

    before = blocks_after(200)
    assert blocks_after(1000) - before < 500


def test_lines_both_ways(tiny):
    address = tiny.core.start("start_kernel") + tiny.core.offset_after("start_kernel")
    expected = [(name, at(name)) for name in ("inner", "outer", "start_kernel")]
    with ksymres.Resolver(vmlinux=tiny.core.path) as resolver, \
            ksymres.Lines([tiny.core.path]) as lines:
        symbols = resolver.resolve([address], backtrace=True, locate=True)
        from_afar = ksymres.Symbol(**{key: getattr(symbols[0], key) for key in (
            "name", "offset", "size", "build_id", "image_offset")})
        for source in (*lines.find([*symbols, from_afar], backtrace=True),
                       *lines.find_addresses([address - 1], tiny.core.path)):
            assert source.status == "found"
            assert [(f.function, f"{f.file}:{f.line}") for f in source.frames] == expected

        file, line = at("callee").split(":")
        for places, name in ((lines.search_line(resolver, file, int(line)), "callee"),
                             (lines.search_inlined(resolver, "inner"), "start_kernel"),
                             (lines.search_functions(resolver, "main.c"), "weak_hook")):
            assert name in [place.symbol.name for place in places]


def test_a_missing_debug_file_is_a_warning():
    symbol = ksymres.Symbol(name="yak_open", offset=1, module="yak")
    with pytest.warns(RuntimeWarning, match="yak"):
        assert ksymres.Lines(release=RELEASE).find([symbol])[0].status == "no-debug-file"
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning):
        warnings.simplefilter("error")
        ksymres.Lines(release=RELEASE).find([symbol])


def test_log_frames():
    with ksymres.Log() as log:
        frames = log.read("[ 1.0] RIP: 0010:f+0x8/0x20\r\n[ 1.1] Call Trace:\n")
        frames += log.read(b"[ 1.2]  ? g+0x1/0x10 [m]")
    assert [(str(f.symbol), f.return_address, f.reliable) for f in frames] == \
        [("f+0x8/0x20", False, True), ("g+0x1/0x10 [m]", True, False)]


def test_explain(resolver):
    null, symbol, error = ksymres.Explainer(resolver, machine="x86_64").explain(
        [0x18, VFS_READ, 2**64 - errno.ENOENT])
    assert (null.kind, null.details) == ("null", {"offset": 0x18})
    assert (symbol.kind, symbol.details["symbol"]) == ("symbol", "vfs_read")
    assert error.details["name"] == "ENOENT"


def test_history(kernel_addresses, resolver, tmp_path):
    with pytest.raises(OSError) as caught:
        ksymres.History(resolver)
    assert caught.value.errno == errno.ENODATA

    with ksymres.Resolver() as live, ksymres.History(live, tmp_path / "followed") as history:
        addresses, then = [live.lookup("vfs_read")[0].address + 1], time.monotonic_ns()
        assert history.resolve(then, addresses) == (expected := live.resolve(addresses))
        assert history.fileno() > 2
        history.update()
    with ksymres.History(ksymres.Resolver(snapshot=tmp_path / "followed")) as history:
        first, last = history.period()
        assert first <= then <= last and str(*history.resolve(then, addresses)) == str(*expected)


def test_the_stub_has_the_fields_of_the_records():
    stub = ast.parse(Path("bindings/python/ksymres/_native.pyi").read_text())
    records = [node for node in stub.body if isinstance(node, ast.ClassDef) and node.bases]
    assert len(records) > 8
    for record in records:
        fields = tuple(item.target.id for item in record.body if isinstance(item, ast.AnnAssign))
        assert getattr(ksymres, record.name).__match_args__ == fields
