"""The forest plot of effects by subgroup."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def subgroups(table: pd.DataFrame, study: ex.Study) -> "Figure":
    """A panel for each exposure that has steps, or else one."""
    table = table.assign(subgroup=table["subgroup"].replace("", "everyone"))
    table["pair"] = table["intervention"] + " vs " + table["reference"]
    groups, stepped = table.groupby("variable", sort=False), bool(table["variable"].iloc[0])
    title = f"Effects on {study.label(study.outcome)}"
    title += "" if table["supported"].all() else " (hollow: outside the data)"
    size = 3.6 if len(groups) > 1 else 6, 1.1 + 0.3 * table["subgroup"].nunique()
    figure, grid = ex.figures.panels(len(groups), title, size, sharex=True)
    for axes, (name, rows) in zip(grid, groups, strict=True):
        ex.figures.intervals(axes, rows, "subgroup", "pair" if stepped else None)
        ex.figures.effect_axis(axes, rows["scale"].iloc[0])
        axes.set_title(ex.figures.wrap(study.label(str(name)) or rows["pair"].iloc[0], 40))
        if stepped:
            axes.legend(fontsize=7, loc="upper center", bbox_to_anchor=(0.5, -0.25), ncols=2)
    return figure


def weights(table: pd.DataFrame, study: ex.Study) -> "Figure":
    table, size = table.sort_values("weight", ascending=False), (3.4, 0.7 + 0.27 * len(table))
    figure, (left, right) = ex.figures.panels(
        2, "Each exposure's part in the effect", size, sharey=True
    )
    colours = np.where(table["weight"] > 0, ex.figures.COLOURS[1], ex.figures.COLOURS[0])
    left.barh(range(len(table)), table["weight"], 0.6, color=list(colours))
    left.set(xlim=(-1, 1), xlabel="Share of the negative or positive sum")
    ex.figures.intervals(
        right, table.assign(name=table["variable"].map(study.label), supported=True), "name"
    )
    ex.figures.effect_axis(right, "log_odds" if study.binary else "difference")
    return figure
