"""The figures of `regional_effect`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BINS = 10


def folds(table: pd.DataFrame, study: ex.Study) -> "Figure":
    size = 6.4, 0.9 + 0.32 * len(table)
    figure, (axes,) = ex.figures.panels(1, "Each fold's rule, and its effect in that fold", size)
    ex.figures.intervals(
        axes, table.assign(name=table["fold"].astype(str) + ": " + table["rule"]), "name"
    )
    axes.axvline(0, **ex.figures.GUIDE)
    axes.set_xlabel(ex.figures.wrap(f"Change in {study.label(study.outcome)}"))
    return figure


def stability(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups, count = table.groupby("variable", sort=False), table["fold"].max()
    figure, grid = ex.figures.panels(
        len(groups), "What each fold's rule allows", (3, 0.9 + 0.2 * count)
    )
    for axes, (name, rows) in zip(grid, groups, strict=True):
        for _, cuts in rows.groupby("fold"):
            fold = cuts["fold"].iloc[0]
            limits = dict(zip(cuts["side"], cuts["percentile"], strict=True))
            low, high = limits.get("above", 0), limits.get("up to", 100)
            axes.barh(fold, high - low, 0.7, low, color=ex.figures.COLOURS[5])
            words = ", ".join(cuts["side"] + " " + [ex.show(at, True) for at in cuts["threshold"]])
            axes.text(50, fold, words, ha="center", va="center", size=7)
        axes.set(xlim=(0, 100), ylim=(count + 0.6, 0.4), yticks=range(1, count + 1), ylabel="Fold")
        axes.set_xlabel(ex.figures.wrap(f"Percentile of {study.label(str(name))}"))
    return figure


def people(table: pd.DataFrame, study: ex.Study) -> "Figure":
    """People are counted in bins of rank, so that a report shows no one's own values."""
    title = f"The region {table['rule'].iloc[0]}"
    figure, (axes,) = ex.figures.panels(1, title, (5.6, 3.8))
    bins = []
    for side, axis in {"first": axes.xaxis, "second": axes.yaxis}.items():
        column, values = study.columns[table[side].iloc[0]], table[f"{side}_value"]
        if column.levels:
            own, words = pd.factorize(values, sort=True)
            axis.set_ticks(range(len(words)), list(map(ex.show, words)))
        else:
            edges = np.unique(np.quantile(values, np.arange(1, BINS) / BINS))
            own = edges.searchsorted(values)
            axis.set_ticks(np.arange(len(edges)) + 0.5, [f"{edge:.3g}" for edge in edges])
        axis.set_label_text(ex.figures.wrap(study.label(column.name)))
        bins.append(own)
    cells = table["share_of_folds"].groupby(bins).agg(["mean", "size"])
    places, sizes = cells.index.to_frame().to_numpy().T, 220 * cells["size"] / cells["size"].max()
    points = axes.scatter(
        places[0], places[1], sizes, cells["mean"], cmap="cividis_r", vmin=0, vmax=1, lw=0
    )
    axes.margins(0.08)
    figure.colorbar(points, ax=axes, label="Share inside the folds' rules (area: people)")
    return figure
