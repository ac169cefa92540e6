"""The figures of Shapley values."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 1500
BINS = 80


def _axis(table: pd.DataFrame, study: ex.Study) -> str:
    what = "attributable fraction of" if table["scale"].iloc[0] == "share" else "effect on"
    return ex.figures.wrap(f"Part of the {what} {study.label(study.outcome)}", 60)


def population(table: pd.DataFrame, study: ex.Study) -> "Figure":
    size = 6, 0.8 + 0.3 * len(table)
    figure, (axes,) = ex.figures.panels(1, "Shapley values in the population", size)
    others = table["part"].map({"baseline": "Baseline (φ₀)", "total": "All together"})
    named = table.assign(name=others.fillna(table["variable"].map(study.label)), supported=True)
    ex.figures.intervals(axes, named, "name")
    axes.axvline(0, **ex.figures.GUIDE)
    axes.set_xlabel(_axis(table, study))
    return figure


def rows(table: pd.DataFrame, study: ex.Study) -> "Figure":
    """A beeswarm: of the cases, if an attributable fraction was split."""
    from matplotlib import colormaps

    shown = table[(table["variable"] != "") & table.get("case", True)]
    groups, whom = shown.groupby("variable", sort=False), "case" if "case" in table else "person"
    size = 6.8, 1 + 0.55 * len(groups)
    figure, (axes,) = ex.figures.panels(1, f"Shapley values of each {whom}", size)
    edges = np.linspace(shown["estimate"].min(), shown["estimate"].max(), BINS)
    style: dict[str, Any] = {
        "cmap": colormaps["viridis"].with_extremes(bad="0.7"),
        "vmin": 0,
        "vmax": 1,
    }
    for height, (_, part) in enumerate(groups):
        part = part.iloc[:: 1 + len(part) // MOST_POINTS]
        crowds = part.groupby(edges.searchsorted(part["estimate"]))
        offsets = crowds.cumcount() - (crowds["estimate"].transform("size") - 1) / 2
        heights = height + 0.42 * offsets / max(offsets.max(), 8)
        points = axes.scatter(
            part["estimate"], heights, 5, part["rank"], lw=0, plotnonfinite=True, **style
        )
    words = [ex.figures.wrap(study.label(str(name))) for name in groups.groups]
    axes.set_yticks(range(len(words)), words)
    axes.axvline(0, **ex.figures.GUIDE)
    axes.set(xlabel=_axis(table, study), ylim=(len(words) - 0.5, -0.5))
    bar = figure.colorbar(points, ax=axes, shrink=0.8, label="Own value (grey: has none)")
    bar.set_ticks([0, 1], labels=["low, or\nfirst level", "high, or\nlast level"])
    return figure
