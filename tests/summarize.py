# SPDX-License-Identifier: MIT
"""Adds up the TAP and JUnit files of a test run into one closing line."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Outcomes = Iterator[tuple[str, str]]


def tap_outcomes(path: Path) -> Outcomes:
    text = path.read_text(errors="replace")
    results = re.findall(r"^(not )?ok \d+(.*)$", text, re.MULTILINE)
    for failed, name in results:
        yield "failed" if failed else "skipped" if "# SKIP" in name.upper() else "passed", name
    planned = sum(int(count) for count in re.findall(r"^1\.\.(\d+)", text, re.MULTILINE))
    if not results or planned != len(results):
        yield "failed", f"planned {planned} tests and ran {len(results)}"


def junit_outcomes(path: Path) -> Outcomes:
    try:
        cases = ElementTree.parse(path).iter("testcase")
    except ElementTree.ParseError as error:
        yield "failed", f"unreadable results: {error}"
        return
    for case in cases:
        tags = {child.tag for child in case}
        name = f"{case.get('classname')}.{case.get('name')}"
        if tags & {"failure", "error"}:
            yield "failed", name
        elif "skipped" in tags or case.get("status") == "notrun":
            yield "skipped", name
        else:
            yield "passed", name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--make-status", type=int, default=0, help="how running the suites ended")
    args = parser.parse_args()

    totals: Counter[str] = Counter()
    for suffix, read in (("tap", tap_outcomes), ("xml", junit_outcomes)):
        for path in sorted(args.results.rglob(f"*.{suffix}")):
            for outcome, name in read(path):
                totals[outcome] += 1
                if outcome != "passed":
                    print(f"{outcome}: {path.relative_to(args.results)}: {name.strip()}")
    if args.make_status and not totals["failed"]:
        print("failed: a step did not run to its end; see above")
        totals["failed"] += 1
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] or not totals["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
