"""Figures of importance. Shares keep the columns' order, and are always shown with their total."""

from typing import TYPE_CHECKING

import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARE = "Share that cannot be explained without it"


def shares(table: pd.DataFrame, what: str, study: ex.Study) -> "Figure":
    groups = table.groupby((table["scale"] == "variance").cumsum())
    figure, grid = ex.figures.panels(len(groups), what, (5.4, 1.8 + 0.25 * groups.size().max()))
    for axes, (_, rows) in zip(grid, groups, strict=True):
        total, parts = rows.iloc[0], rows.iloc[1:]
        ex.figures.intervals(
            axes, parts.assign(variable=parts["variable"].map(study.label)), "variable"
        )
        lines = [f"Total {total['estimate']:.3g} ({total['lower']:.3g} to {total['upper']:.3g})"]
        lines += [f"against {total['reference']}" if total["reference"] else "", total["note"]]
        title = "\n".join(ex.figures.wrap(line, 50) for line in lines if line)
        axes.set(title=title, xlabel=SHARE, xlim=(-0.03, 1.03))
    return figure


def heat_map(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups = table.groupby("reference_number")
    size = 2.6 + 0.6 * table["subgroup"].nunique(), 1.4 + 0.3 * table["variable"].nunique()
    figure, grid = ex.figures.panels(len(groups), "Importance by level, with each total", size)
    for axes, (number, rows) in zip(grid, groups, strict=True):
        totals, parts = rows[rows["scale"] == "variance"], rows[rows["scale"] == "share"]
        values = parts.pivot_table("estimate", "variable", "subgroup", sort=False, dropna=False)
        values = values.reindex(columns=totals["subgroup"])
        unclear = totals["note"].str.contains("noise").map({True: ", unclear", False: ""})
        values.columns = (
            totals["subgroup"] + totals["estimate"].map(" ({:.2g}".format) + unclear + ")"
        )
        ex.figures.heat_map(axes, values.rename(index=study.label), "Share", (0, 1))
        axes.set_title(f"Reference {number}" if len(groups) > 1 else "")
    return figure
