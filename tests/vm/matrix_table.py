# SPDX-License-Identifier: MIT
"""Prints the results of `make test-matrix` as one Markdown table of kernels and backends."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from summarize import junit_outcomes, tap_outcomes  # noqa: E402

BACKENDS = ["module", "netlink", "bpf", "kallsyms"]


def verdict(outcomes: list[str]) -> str:
    counts = Counter(outcomes)
    if counts["failed"]:
        return f"**{counts['failed']} failed**"
    return f"{counts['passed']} passed" if counts["passed"] else "-"


def gaps(folder: Path, backend: str) -> str:
    """How the answers for every symbol differed from the kernel's."""
    for path in folder.glob("symbols.xml"):
        for case in ElementTree.parse(path).iterfind(".//testcase[properties]"):
            if case.attrib["name"].endswith(f"/{backend}"):
                found = {each.get("name"): each.get("value") for each in case.iter("property")}
                return "".join(f", {found[key]} {label}" for key, label in (
                    ("unknown", "unknown"), ("sizeless", "with no size"),
                    ("suffixed", "with `.llvm.N`")) if found[key] != "0")
    return ""


def row(folder: Path) -> list[str]:
    columns: dict[str, list[str]] = {name: [] for name in ("selftests", *BACKENDS, "other")}
    for path in folder.glob("*.tap"):
        columns["selftests"] += (outcome for outcome, _ in tap_outcomes(path))
    for path in folder.glob("*.xml"):
        for outcome, name in junit_outcomes(path):
            backend = name.rpartition("/")[2]
            columns[backend if backend in BACKENDS else "other"].append(outcome)
    # A guest whose kernel warned or hung may have passed every test that it got to.
    if not (folder / "completed").exists():
        columns["other"] += [] if any("failed" in each for each in columns.values()) else ["failed"]
    described = folder / "kernel"
    kernel = described.read_text().strip() if described.exists() else "did not boot"
    return [folder.name.removeprefix("vm-"), kernel,
            *(verdict(outcomes) + gaps(folder, name) for name, outcomes in columns.items())]


def main() -> None:
    header = ["guest", "`uname -r`", "selftests", *BACKENDS, "other tests"]
    folders = sorted(Path(sys.argv[1]).glob("vm-*"))
    for cells in (header, ["---"] * len(header), *map(row, folders)):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
