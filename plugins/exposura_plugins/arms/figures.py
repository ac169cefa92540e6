"""The figures of comparisons between arms."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import exposura as ex

from .balance import TOLERATED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_TERMS = 40
LEAST_SHOWN = 1e-4
CHANCES = (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999)


def effects(table: pd.DataFrame, study: ex.Study) -> "Figure":
    table = table[table["scale"].isin(table["scale"].unique()[:2])]
    table = table.assign(pair=table["intervention"] + " vs " + table["reference"])
    several, scales = table["variable"].nunique() > 1, table.groupby("scale", sort=False)
    hollow = "" if table["supported"].all() else " (hollow: overlap fails)"
    what = "Effects" if several else f"Effects of {study.label(table['variable'].iloc[0])}"
    size = 6.5 if several else 4, 1 + 0.25 * scales.size().max()
    figure, grid = ex.figures.panels(
        len(scales), f"{what} on {study.label(study.outcome)}{hollow}", size
    )
    for axes, (scale, rows) in zip(grid, scales, strict=True):
        rows = rows.assign(variable=rows["variable"].map(study.label))
        ex.figures.intervals(axes, rows, *(("variable", "pair") if several else ("pair", None)))
        ex.figures.effect_axis(axes, str(scale))
    if several:
        grid[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _by_arm(axes: "Axes", rows: pd.DataFrame, values: Any, arms: Any) -> None:
    """Each arm's own histogram, as shares of it."""
    edges = np.linspace(values.min() - 0.01, values.max() + 0.01, 41)
    styles = zip(itertools.cycle(ex.figures.COLOURS), itertools.cycle(["-", "--", ":"]), arms)
    for colour, line, arm in styles:
        own = values[rows["arm"] == arm]
        shares = np.histogram(own, edges)[0] / max(len(own), 1)
        axes.stairs(shares, edges, color=colour, linestyle=line, label=ex.figures.wrap(arm, 20))
    axes.set_ylabel("Share of the arm")


def _arms(study: ex.Study, name: Any) -> list[str]:
    return list(map(ex.show, study.columns[name].levels))


def overlap(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups = table.groupby(["variable", "chance_of"], sort=False)
    figure, grid = ex.figures.panels(
        len(groups), "Overlap: the chance of each arm, by the arm received", (3.2, 2.4)
    )
    for axes, ((name, arm), rows) in zip(grid, groups, strict=True):
        values = logit(rows["chance"].clip(LEAST_SHOWN, 1 - LEAST_SHOWN))
        _by_arm(axes, rows, values, _arms(study, name))
        ticks: Any = [p for p in CHANCES if values.min() - 0.1 < logit(p) < values.max() + 0.1]
        ticks = (
            ticks[:: 1 + len(ticks) // 6]
            if len(ticks) > 2
            else expit(np.linspace(*axes.get_xlim(), 5)[1:4]).round(2).clip(0.001, 0.999)
        )
        axes.set_xticks(logit(ticks), [f"{100 * p:.3g}%" for p in ticks])
        axes.set_xlabel(ex.figures.wrap(f"Chance of {study.label(str(name))} = {arm}"))
        if arm == _arms(study, name)[0]:
            axes.legend(fontsize=8)
    return figure


def weights(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups = table.groupby("variable", sort=False)
    figure, grid = ex.figures.panels(len(groups), "Weights in each arm", (4.8, 2.8))
    for axes, (name, rows) in zip(grid, groups, strict=True):
        _by_arm(axes, rows, np.log10(rows["weight"].clip(lower=LEAST_SHOWN)), _arms(study, name))
        axes.locator_params(axis="x", nbins=6)
        axes.xaxis.set_major_formatter(lambda value, _: ex.show(float(f"{10**value:.2g}")))
        axes.set(xlabel="Weight, on a log scale", title=study.label(str(name)), yscale="log")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
        axes.yaxis.set_minor_formatter("")
        axes.legend(fontsize=8)
    return figure


def balance(table: pd.DataFrame, study: ex.Study) -> "Figure":
    """A Love plot: each pair of arms is a mark, so the rightmost is the worst."""
    words = table["covariate"].map(study.label) + (" = " + table["level"]).where(
        table["level"] != "", ""
    )
    table = table.assign(term=words + (", " + table["moment"]).where(table["moment"] != "mean", ""))
    sizes = table[["before", "after"]].abs().replace(np.inf, np.nan)
    groups, count = table.groupby("variable", sort=False), min(table["term"].nunique(), MOST_TERMS)
    title = "Balance between every two arms" + f": the {count} worst terms" * (
        table["term"].nunique() > count
    )
    figure, grid = ex.figures.panels(len(groups), title, (6.4, 1.2 + 0.2 * count))
    for axes, (_, rows) in zip(grid, groups, strict=True):
        worst = sizes["after"].groupby(rows["term"]).max().sort_values(ascending=False)[:count]
        heights = rows["term"].map({term: k for k, term in enumerate(worst.index)})
        axes.plot(
            sizes["before"][rows.index], heights, "x", color="0.6", ms=4, label="before weighting"
        )
        axes.plot(
            sizes["after"][rows.index],
            heights,
            "o",
            color=ex.figures.COLOURS[0],
            ms=4,
            label="after",
        )
        axes.axvline(TOLERATED, color="0.4", linewidth=0.6, linestyle="--")
        axes.set_yticks(range(len(worst)), [ex.figures.wrap(term, 50) for term in worst.index])
        axes.set(ylim=(len(worst) - 0.5, -0.5), xlim=(0, None))
        axes.set_xlabel("Absolute standardised difference\n(for spread, log ratio of SDs)")
        axes.legend(loc="lower right")
    return figure


DRAWINGS: dict[str, Callable[..., "Figure"]] = {
    drawing.__name__: drawing for drawing in (effects, overlap, weights, balance)
}
