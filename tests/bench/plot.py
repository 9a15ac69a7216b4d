# SPDX-License-Identifier: MIT
"""Draws time against batch size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw(path: Path, sizes: Sequence[int],
         panels: Mapping[str, Mapping[str, Sequence[float]]]) -> None:
    # Text as text, and fixed IDs, keep the file small and its diffs readable.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ksymres"})
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(panels), sharey=True), panels.items()):
        for name, seconds in lines.items():
            axes.loglog(sizes, [1000 * each for each in seconds], marker="o", label=name)
        axes.set(title=title, xlabel="addresses", ylabel="milliseconds")
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend()
        axes.label_outer()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
