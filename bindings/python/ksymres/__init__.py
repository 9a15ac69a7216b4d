# SPDX-License-Identifier: MIT
"""Names Linux kernel addresses exactly as the kernel's %pS does.

    with ksymres.Resolver() as resolver:
        for symbol in resolver.resolve(addresses):
            print(symbol)

A failure raises OSError, or its subclass for the errno, with the library's message. Using a closed
object raises ValueError. Threads may share every object, and no call holds the GIL.
"""

from ._explainer import Explainer
from ._history import History
from ._lines import Lines
from ._log import Log
from ._native import (Entry, Explanation, Frame, Kernel, LogFrame, Module, Place, Probe, Region,
                      Source, Symbol, library_version)
from ._resolver import Resolver

__all__ = ["Entry", "Explainer", "Explanation", "Frame", "History", "Kernel", "Lines", "Log",
           "LogFrame", "Module", "Place", "Probe", "Region", "Resolver", "Source", "Symbol",
           "library_version"]
