# SPDX-License-Identifier: MIT
from collections.abc import Iterable
from typing import Literal, NamedTuple, SupportsIndex, final

_Status = Literal["unknown", "core", "module", "bpf"]
_Addresses = Iterable[SupportsIndex]

library_version: str

@final
class Symbol:
    """The answer for an address. It prints as %pS, and is false if unknown."""
    def __new__(cls, address: int = 0, name: str | None = None, offset: int = 0,
                size: int | None = None, module: str | None = None, status: _Status | None = None,
                build_id: str | None = None, region: str | None = None,
                image_offset: int | None = None, freed: bool = False,
                guessed: bool = False) -> Symbol: ...
    @property
    def address(self) -> int: ...
    @property
    def name(self) -> str | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int | None: ...
    @property
    def module(self) -> str | None: ...
    @property
    def status(self) -> _Status: ...
    @property
    def build_id(self) -> str | None: ...
    @property
    def region(self) -> str | None: ...
    @property
    def image_offset(self) -> int | None: ...
    @property
    def freed(self) -> bool: ...
    @property
    def guessed(self) -> bool: ...
    @property
    def miss(self) -> str | None:
        """Why a History has no name for it, such as "near_change". A copy does not keep this."""
    def format(self, *, name_only: bool = False, module_offset: bool = False) -> str: ...
    def __bool__(self) -> bool: ...

class Entry(NamedTuple):
    """One line of /proc/kallsyms."""
    address: int
    type: str
    name: str
    module: str | None

class Probe(NamedTuple):
    """A place where a function's code begins. A verdict is None if only an attempt would tell."""
    address: int
    name: str | None
    module: str | None
    clone_of: str | None
    unique: bool
    kprobe: bool | None
    kprobe_multi: bool | None
    fentry: bool | None
    reason: str | None
    target: str | None  # for kprobe_events

class Kernel(NamedTuple):
    release: str | None
    build_id: str | None
    boot_id: str | None
    text_start: int | None

class Region(NamedTuple):
    name: str
    start: int
    size: int | None

class Module(NamedTuple):
    name: str
    build_id: str | None
    regions: tuple[Region, ...]

class Frame(NamedTuple):
    function: str | None
    file: str | None  # relative to the kernel tree
    line: int | None
    path: str | None  # where the compiler saw it

class Source(NamedTuple):
    status: Literal["found", "no-line", "no-debug-file", "no-symbol", "mismatch"]
    frames: tuple[Frame, ...]  # the innermost first
    other: Source | None  # another function that fits as well

class Place(NamedTuple):
    """A run of instructions."""
    symbol: Symbol
    size: int
    frames: tuple[Frame, ...]

class LogFrame(NamedTuple):
    symbol: Symbol
    stack: int
    depth: int
    return_address: bool
    reliable: bool
    problem: str | None

class Explanation(NamedTuple):
    address: int
    kind: str
    description: str
    details: dict[str, int | str]

@final
class Handle:
    def close(self) -> None: ...

def open_resolver(backend: str, path: bytes, slide: int, attach: bool, guess: bool, /) -> Handle: ...
def resolve(resolver: Handle, addresses: _Addresses, backtrace: bool, locate: bool,
            /) -> list[Symbol]: ...
def lookup(resolver: Handle, patterns: tuple[bytes, ...], /) -> list[list[Entry]]: ...
def probes(resolver: Handle, patterns: tuple[bytes, ...], /) -> list[list[Probe]]: ...
def modules(resolver: Handle, /) -> list[Module]: ...
def kernel(resolver: Handle, /) -> list[Kernel]: ...
def backend(resolver: Handle, /) -> str: ...
def generation(resolver: Handle, /) -> int: ...
def save_snapshot(resolver: Handle, path: bytes, hits: _Addresses | None, /) -> None: ...
def open_lines(paths: tuple[bytes, ...], release: str | None, always_index: bool, /) -> Handle: ...
def find_lines(lines: Handle, symbols: tuple[Symbol, ...], backtrace: bool, /) -> list[Source]: ...
def find_addresses(lines: Handle, addresses: _Addresses, path: bytes, section: str | None,
                   /) -> list[Source]: ...
def search_lines(lines: Handle, resolver: Handle | None, type: int, text: str, line: int,
                 module: str | None, /) -> list[Place]: ...
def open_history(resolver: Handle, path: bytes, memory_limit: int, /) -> Handle: ...
def history_fd(history: Handle, /) -> int: ...
def update_history(history: Handle, /) -> int: ...
def history_period(history: Handle, /) -> tuple[int, int]: ...
def resolve_at(history: Handle, time: int, addresses: _Addresses, backtrace: bool, locate: bool,
               /) -> list[Symbol]: ...
def open_log(machine: str | None, /) -> Handle: ...
def read_log(log: Handle, text: bytes, /) -> list[LogFrame]: ...
def open_explainer(resolver: Handle | None, machine: str | None, /) -> Handle: ...
def explain(explainer: Handle, values: _Addresses, /) -> list[Explanation]: ...
