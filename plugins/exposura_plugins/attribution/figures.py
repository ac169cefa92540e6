"""The figures of risk factors."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIDES = ["variable", "intervention", "reference"]
COLOUR = ex.figures.COLOURS[0]


def names(table: pd.DataFrame, study: ex.Study) -> pd.Series:
    """Each contrast in words, such as "Smoking: yes vs no"."""
    words = [
        f"{study.label(name)}: {' vs '.join(side.removeprefix(f'{name} = ') for side in sides)}"
        for name, *sides in table[SIDES].itertuples(index=False)
    ]
    return pd.Series(words, table.index)


def _scale(table: pd.DataFrame, study: ex.Study) -> str:
    kind = "Odds ratio" if table["scale"].iloc[0] == "odds_ratio" else "Risk ratio"
    return ex.figures.wrap(f"{kind} for {study.label(study.outcome)}", 60)


def population(table: pd.DataFrame, study: ex.Study) -> "Figure":
    hollow = "" if table["supported"].all() else " (hollow: outside the data)"
    size = 6.4, 0.8 + 0.36 * len(table)
    figure, (axes,) = ex.figures.panels(1, f"Relative risks in the population{hollow}", size)
    ex.figures.intervals(axes, table.assign(name=names(table, study)), "name")
    ex.figures.ratio_axis(axes, _scale(table, study))
    return figure


def rows(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups = table.groupby(SIDES, sort=False)["estimate"]
    title = "Relative risks of individuals: the spread of their estimates"
    figure, (axes,) = ex.figures.panels(1, title, (6.4, 0.8 + 0.45 * len(groups)))
    logs = np.log(table["estimate"].clip(1e-6, 1e6))
    edges = np.linspace(logs.min() - 0.02, logs.max() + 0.02, 121)
    for height, (_, values) in enumerate(groups):
        counts = np.histogram(logs[values.index], edges)[0]
        tops = height + 0.35 - 0.8 * counts / counts.max()
        axes.stairs(tops, np.exp(edges), baseline=height + 0.35, fill=True, color=COLOUR)
    words = names(table.drop_duplicates(SIDES), study)
    axes.set_yticks(range(len(words)), list(map(ex.figures.wrap, words)))
    axes.set_ylim(len(words) - 0.5, -0.6)
    ex.figures.ratio_axis(axes, _scale(table, study))
    return figure


def calibration(table: pd.DataFrame, study: ex.Study) -> "Figure":
    figure, (axes,) = ex.figures.panels(1, "Calibration in the rows that were fitted", (4.8, 3.6))
    axes.axline((0, 0), slope=1, color="0.6", linewidth=0.8, linestyle="--")
    axes.vlines(table["predicted"], table["lower"], table["upper"], COLOUR)
    axes.plot(table["predicted"], table["observed"], "o", color=COLOUR, markersize=4.5)
    observed = ex.figures.wrap(f"Share with {study.label(study.outcome)}")
    axes.set(xlabel="Predicted share, by tenths of the sample", ylabel=observed)
    return figure


def fractions(table: pd.DataFrame, study: ex.Study) -> "Figure":
    title = f"Each person's attributable fraction of {study.label(study.outcome)}"
    figure, (axes,) = ex.figures.panels(1, title, (5.6, 3))
    values, whole = table["estimate"], table["population"].iloc[0]
    shown = values.clip(lower=float(min(max(values.min(), -1), values.quantile(0.05))))
    parts = [shown[table["case"]], shown[~table["case"]]]
    axes.hist(parts, 40, stacked=True, color=[COLOUR, "0.75"], label=["cases", "others"])
    axes.axvline(whole, color=ex.figures.COLOURS[1], label=f"the population, {whole:.2f}")
    below = " (the first bar holds all lower values)" * bool((shown != values).any())
    axes.set(xlabel=f"Share of risk that the profile would avert{below}", ylabel="People")
    axes.legend()
    return figure


def sensitivity(table: pd.DataFrame) -> "Figure":
    figure, (axes,) = ex.figures.panels(1, "The fraction at other prevalences", (4.8, 3))
    places = np.arange(len(table))
    axes.axhline(0, **ex.figures.GUIDE)
    axes.vlines(places, table["lower"], table["upper"], COLOUR)
    axes.plot(places, table["estimate"], "o", color=COLOUR, markersize=4.5)
    axes.set_xticks(places, [f"{100 * share:.3g}%" for share in table["prevalence"]])
    axes.set(xlabel="Assumed prevalence", ylabel="Population attributable fraction")
    return figure
