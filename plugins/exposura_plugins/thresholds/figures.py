"""The figures of `regional_effect`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 5000
SKEWED = 8  # a maximum of so many medians gets a log axis


def folds(table: pd.DataFrame, study: ex.Study) -> "Figure":
    size = 6.4, 0.9 + 0.32 * len(table)
    figure, (axes,) = ex.figures.panels(1, "Each fold's rule, and its effect in that fold", size)
    ex.figures.intervals(
        axes, table.assign(name=table["fold"].astype(str) + ": " + table["rule"]), "name"
    )
    axes.axvline(0, color="0.6", linewidth=0.6)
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
    figure, (axes,) = ex.figures.panels(1, f"The region {table['rule'].iloc[0]}", (5.6, 3.8))
    table, places = table.iloc[:: 1 + len(table) // MOST_POINTS], list[pd.Series]()
    for side, axis in {"first": axes.xaxis, "second": axes.yaxis}.items():
        column, values = study.columns[table[side].iloc[0]], table[f"{side}_value"]
        axis.set_label_text(ex.figures.wrap(study.label(column.name)))
        if not column.numeric and column.name != study.outcome:
            values = values.cat.codes
            axis.set_ticks(range(len(column.levels)), list(map(ex.show, column.levels)))
        elif values.min() > 0 and values.max() > SKEWED * values.median():
            (axes.set_xscale if side == "first" else axes.set_yscale)("log")
            axis.set_major_formatter(lambda value, _: f"{value:g}")
            axis.set_minor_formatter("")
        steps = np.diff(np.unique(values))
        jitter = np.random.default_rng(len(places)).uniform(-0.3, 0.3, len(values))
        places.append(values + jitter * (steps.min() if 0 < len(steps) < 12 else 0))
    points = axes.scatter(
        places[0], places[1], s=8, c=table["share_of_folds"], cmap="cividis_r", vmin=0, vmax=1, lw=0
    )
    figure.colorbar(points, ax=axes, label="Share of the folds' rules that hold the person")
    return figure
