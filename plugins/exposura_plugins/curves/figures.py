"""The figures of `response_curves`, each named after the table that it draws."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SKEWED = 20  # a range that spans this factor gets a log axis


def _change(study: ex.Study) -> str:
    return ex.figures.wrap(f"Change in {'risk of ' * study.binary}{study.label(study.outcome)}", 30)


def _outside(table: pd.DataFrame, mark: str) -> str:
    return "" if table["supported"].all() else f" ({mark}: outside the data)"


def _name_axis(axes: "Axes", which: str, study: ex.Study, name: str, values: pd.Series) -> None:
    from matplotlib import ticker

    axes.set(**{f"{which}label": ex.figures.wrap(study.label(name))})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(ticker.MaxNLocator(4))
    if (
        values.min() < 0
        or values.max() < SKEWED * values.min()
        or values.median() > values.max() / 4
    ):
        return
    scale = axes.set_xscale if which == "x" else axes.set_yscale
    if values.min() > 0:
        scale("log")
    else:  # linear near zero
        scale("symlog", linthresh=10 ** np.round(np.log10(values[values > 0].quantile(0.25))))
        axes.set(**{f"{which}lim": (0, values.max())})
    axis.get_major_locator().set_params(numticks=4)  # type: ignore[call-arg]
    if 0 < values.max() < 100 * values.min():
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def overall(table: pd.DataFrame, study: ex.Study) -> "Figure":
    title = f"All exposures together, against their medians{_outside(table, 'dotted')}"
    figure, (axes,) = ex.figures.panels(1, title, (4.8, 3))
    ex.figures.band(axes, 100 * table["quantile"], table)
    axes.set(xlabel="Percentile of every exposure", ylabel=_change(study))
    return figure


def _curves(table: pd.DataFrame, study: ex.Study, title: str) -> "Figure":
    groups = table.groupby("variable", sort=False)
    figure, grid = ex.figures.panels(
        len(groups), title + _outside(table, "dotted or hollow"), sharey=True
    )
    for axes, (name, rows) in zip(grid, groups, strict=True):
        if not study.columns[str(name)].levels:
            ex.figures.band(axes, values := rows["value"].astype(float), rows)
            _name_axis(axes, "x", study, str(name), values)
            continue
        colour, at = ex.figures.COLOURS[0], np.arange(len(rows))
        axes.axhline(0, **ex.figures.GUIDE)
        axes.vlines(at, rows["lower"], rows["upper"], colour)
        faces = list(np.where(rows["supported"], colour, "#FFFFFF"))
        axes.scatter(at, rows["estimate"], 20, faces, edgecolors=colour, zorder=3)
        words = [ex.figures.wrap(ex.show(level), 14) for level in rows["value"]]
        axes.set_xticks(at, words, rotation=90 * (sum(map(len, words)) > 24))
        axes.set(xlabel=ex.figures.wrap(study.label(str(name))), xlim=(-0.5, len(rows) - 0.5))
    figure.supylabel(_change(study).replace("\n", " "))
    return figure


def exposures(table: pd.DataFrame, study: ex.Study) -> "Figure":
    return _curves(table, study, "Each exposure against its median, the others at theirs")


def modifiers(table: pd.DataFrame, study: ex.Study) -> "Figure":
    return _curves(
        table, study, "The joint effect along each modifier, the others at typical values"
    )


def single(table: pd.DataFrame, study: ex.Study) -> "Figure":
    title = f"Each exposure's upper against its lower quartile{_outside(table, 'hollow')}"
    figure, (axes,) = ex.figures.panels(1, title, (6, 1.2 + 0.42 * table["variable"].nunique()))
    series = table["others_at"].map(lambda p: f"others at their {100 * p:.0f}th percentile")
    same = np.where(table["note"].str.contains("does not move"), " (its quartiles are equal)", "")
    named = table.assign(variable=table["variable"].map(study.label) + same, series=series)
    ex.figures.intervals(axes, named, "variable", "series")
    axes.axvline(0, **ex.figures.GUIDE)
    axes.set_xlabel(_change(study).replace("\n", " "))
    if series.nunique() > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def surfaces(table: pd.DataFrame, study: ex.Study) -> "Figure":
    groups = table.groupby(["first", "second"], sort=False)
    title = f"Two exposures against their medians, the others at theirs{_outside(table, 'grey')}"
    figure, grid = ex.figures.panels(len(groups), title)
    table = table.assign(shown=table["estimate"].where(table["supported"]))
    limit = table["shown"].abs().fillna(0).max() or 1
    for axes, ((first, second), rows) in zip(grid, groups, strict=True):
        values = table.loc[rows.index].pivot(
            index="second_value", columns="first_value", values="shown"
        )
        edges = _edges(values.columns), _edges(values.index)
        mesh = axes.pcolormesh(*edges, values, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set_facecolor("0.7")
        _name_axis(axes, "x", study, str(first), rows["first_value"])
        _name_axis(axes, "y", study, str(second), rows["second_value"])
    figure.colorbar(mesh, ax=grid, label=_change(study), shrink=0.7)
    return figure


def _edges(centres: pd.Index) -> np.ndarray:
    values = centres.to_numpy(float)
    return np.r_[values[0], (values[1:] + values[:-1]) / 2, values[-1]]


def correlations(table: pd.DataFrame, study: ex.Study) -> "Figure":
    matrix = table.pivot_table("correlation", "first", "second", sort=False)
    side = 2.4 + 0.36 * len(matrix)
    figure, (axes,) = ex.figures.panels(1, "Correlations between exposures", (side + 1, side - 0.5))
    named = matrix.rename(index=study.label, columns=study.label)
    ex.figures.heat_map(axes, named, "Spearman correlation", (-1, 1))
    return figure


def trace(table: pd.DataFrame, study: ex.Study) -> "Figure":
    return ex.figures.trace(table)
