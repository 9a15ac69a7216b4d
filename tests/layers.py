# SPDX-License-Identifier: MIT
"""Fails on an #include that points up the layers. Give it the files to check."""

import re
import sys
from pathlib import Path

# From the bottom. A folder may use those before it.
LAYERS = ["base", "core", "host", "kernel", "saved", "live", "served", "source", "lines", "print",
          "probes", "oops", "profile", "api"]
PRIVATE = {*LAYERS, "ksymres", "run"}
PUBLIC_API_ONLY = ("lib/include/", "bindings/", "docs/examples/")
# Headers with no code of the library's behind them.
SHARED_WITH_PRELOADS = ('#include "base/fd.hpp"', '#include "served/served_file.hpp"')
PRELOADS = ("tools/run/adapters/", "tools/run/hooks/")


def allowed_in(path: str) -> set[str]:
    if path.startswith(PUBLIC_API_ONLY):
        return set()
    if path.startswith(PRELOADS):
        return {"run"}
    if not path.startswith("lib/"):
        return PRIVATE - {"api"}
    folder = path.split("/")[1]
    if folder not in LAYERS:
        sys.exit(f"lib/{folder} has no place among the layers in {sys.argv[0]}")
    return set(LAYERS[:LAYERS.index(folder) + 1])


def main() -> int:
    faults = []
    for path in sys.argv[1:]:
        forbidden = PRIVATE - allowed_in(path)
        for number, line in enumerate(Path(path).read_text().splitlines(), 1):
            if line in SHARED_WITH_PRELOADS and path.startswith(PRELOADS):
                continue
            # The public headers are <ksymres/...>, and the tool's are "ksymres/...".
            found = re.match(r'\s*#\s*include\s*(?:"|<(?!ksymres/))(?:\.\./)*(\w+)/', line)
            if found and found[1] in forbidden:
                faults.append(f"{path}:{number}: this folder may not use {found[1]}/\n")
    sys.stderr.writelines(faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
