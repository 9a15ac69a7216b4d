# SPDX-License-Identifier: MIT
"""What the tests of decode and annotate share."""

from tiny_kernel import TinyKernel, at, inlined_call

SLIDE = 0x1a00000
OFFSET_LINE = f"Kernel Offset: {SLIDE:#x} from 0xffffffff81000000 (relocation range: 0x1-0x2)\n"
# One frame tells the two look-ups apart: these are its lines as a return address, and as it is.
CALL = inlined_call("start_kernel")
AFTER_CALL = [f"outer at {at('after inner')} (inlined)", CALL[-1]]


def fields_of(kernel: TinyKernel) -> dict[str, str | int]:
    """That frame's spellings."""
    offset = kernel.core.offset_after("start_kernel")
    address = kernel.core.start("start_kernel") + offset
    return {"f": kernel.core.return_frame("start_kernel"), "short": f"start_kernel+{offset:#x}",
            "decimal": f"start_kernel+{offset}", "a": f"{address:x}", "d": address, "o": offset,
            "slid": f"{address + SLIDE:x}", "m": kernel.module.return_frame("zed_read"),
            "m_short": kernel.module.return_frame("zed_read").split("/")[0],
            "start": f"{address - offset:x}", "id": kernel.module.build_id}


def taint_line(release: str, build_id: str = "") -> str:
    return f"CPU: 1 PID: 7 Comm: sh Not tainted {release} #1 {build_id}\n"


def added_to(text: str, output: str) -> list[str]:
    """The new lines, after checking that all the old ones are there, in order."""
    old, new = text.splitlines(), []
    for line in output.splitlines():
        if old and line == old[0]:
            old.pop(0)
        else:
            new.append(line.strip())
    assert not old
    return new
