# SPDX-License-Identifier: MIT
from __future__ import annotations

import os

from . import _native
from ._closable import Closable, encode_all
from ._native import Entry, Kernel, Module, Probe, Symbol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._closable import Addresses, Path


class Resolver(Closable):
    """Answers for the running kernel, or from one file.

    `backend` is "auto", "module", "netlink", "bpf" or "kallsyms". `slide` is added to the core
    addresses of `kallsyms` or `vmlinux`. Unless `attach` is false, a busy resolver attaches to two
    tracepoints to hear of changes. With `guess`, a name that is likely but not proven is given too,
    and its symbol has `guessed` set.
    """

    def __init__(self, backend: str = "auto", *, kallsyms: Path | None = None,
                 vmlinux: Path | None = None, vmcore: Path | None = None,
                 snapshot: Path | None = None, slide: int = 0, attach: bool = True,
                 guess: bool = False) -> None:
        files = {"kallsyms": kallsyms, "vmlinux": vmlinux, "vmcore": vmcore, "snapshot": snapshot}
        given = [(kind, os.fsencode(path)) for kind, path in files.items() if path is not None]
        if len(given) + (backend != "auto") > 1:
            raise ValueError("give only one of backend, " + ", ".join(files))
        backend, path = given[0] if given else (backend, b"")
        if given and not path:
            raise ValueError(f"the path of the {backend} file is empty")
        self._handle = _native.open_resolver(backend, path, slide, attach, guess)

    def resolve(self, addresses: Addresses, *, backtrace: bool = False,
                locate: bool = False) -> list[Symbol]:
        """One symbol for each address, even an unknown one.

        With `backtrace` they are return addresses, named as %pB does. `locate` also fills in
        `build_id`, `region` and `image_offset`.
        """
        return _native.resolve(self._handle, addresses, backtrace, locate)

    def lookup(self, pattern: str = "*") -> list[Entry]:
        """What matches NAME, MODULE:NAME or vmlinux:NAME, with globs allowed in both parts."""
        return self.lookup_batch([pattern])[0]

    def lookup_batch(self, patterns: Iterable[str]) -> list[list[Entry]]:
        """The matches of each pattern, with one look at the kernel for them all."""
        return _native.lookup(self._handle, encode_all(patterns))

    def probes(self, patterns: Iterable[str]) -> list[list[Probe]]:
        """For each pattern, where its functions and their clones begin in the running kernel.

        A pattern that finds no function has a single Probe, with no name and with the reason.
        """
        return _native.probes(self._handle, encode_all(patterns))

    def modules(self) -> list[Module]:
        """The loaded modules, newest first."""
        return _native.modules(self._handle)

    def generation(self) -> int:
        """Changes whenever a module or BPF code comes or goes. Read it before you ask."""
        return _native.generation(self._handle)

    def save_snapshot(self, path: Path, hits: Addresses | None = None) -> None:
        """With `hits`, only the symbols at those addresses are kept."""
        _native.save_snapshot(self._handle, os.fsencode(path), hits)

    @property
    def backend(self) -> str:
        """The one that answers now."""
        return _native.backend(self._handle)

    @property
    def kernel(self) -> Kernel:
        return _native.kernel(self._handle)[0]
