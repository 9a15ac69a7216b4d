# SPDX-License-Identifier: MIT
"""Reads as much of a pprof profile as the tests look at."""

import collections
import gzip
from dataclasses import dataclass
from typing import Any


def fields_of(message: bytes) -> dict[int, list[Any]]:
    """Numbers and strings of bytes, by their field's number."""
    at = 0

    def number() -> int:
        nonlocal at
        value = shift = 0
        while shift == 0 or message[at - 1] & 0x80:
            value |= (message[at] & 0x7f) << shift
            at, shift = at + 1, shift + 7
        return value

    fields: dict[int, list[Any]] = collections.defaultdict(list)
    while at < len(message):
        key, value = number(), number()
        if key & 7 == 2:
            fields[key >> 3].append(message[at:at + value])
            at += value
        else:
            fields[key >> 3].append(value)
    return fields


@dataclass
class Profile:
    sample_type: tuple[str, ...]
    period_type: tuple[str, ...]
    period: int
    build_ids: dict[str, str]  # by file
    offsets: set[tuple[str, int]]  # of the locations, each with its file


def read(content: bytes) -> Profile:
    top = fields_of(gzip.decompress(content))
    strings = [text.decode() for text in top[6]]

    def value_type(field: int) -> tuple[str, ...]:
        return tuple(strings[fields_of(each)[n][0]] for each in top[field] for n in (1, 2))

    mappings = {each[1][0]: each for each in map(fields_of, top[3])}
    locations = [(mappings[each[2][0]], each[3][0]) for each in map(fields_of, top[4]) if each[3]]
    return Profile(value_type(1), value_type(11), sum(top[12]),
                   {strings[each[5][0]]: strings[each[6][0]] for each in mappings.values()},
                   {(strings[each[5][0]], address - each[2][0]) for each, address in locations})
