# SPDX-License-Identifier: MIT
"""Decides from a guest's console output whether its kernel stayed healthy."""

import re

FAULT = re.compile(r"WARNING:|BUG:|Oops|Kernel panic|UBSAN:|general protection fault"
                   r"|INFO: .*(stall|blocked)|kmemleak: \d+ new suspected")
FIXTURE_WARNING = re.compile(r"^.*WARNING:.*\[ksymres_fixture\].*$", re.MULTILINE)

# These hold even if a test turns the console down.
TAINT_BAD_PAGE, TAINT_DIED, TAINT_WARNED, TAINT_LOCKUP = 1 << 5, 1 << 7, 1 << 9, 1 << 14


def shows_fault(console: str, taint: int, allow_fixture_warning: bool) -> bool:
    if allow_fixture_warning and FIXTURE_WARNING.search(console):
        console = FIXTURE_WARNING.sub("", console)
        taint &= ~TAINT_WARNED
    return bool(FAULT.search(console)
                or taint & (TAINT_BAD_PAGE | TAINT_DIED | TAINT_WARNED | TAINT_LOCKUP))
