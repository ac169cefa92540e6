"""The look that all figures share, and the marks that several of them use.

matplotlib is imported only when a figure is drawn, and pyplot never.
"""

import itertools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..estimates import Drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GUIDE: dict[str, Any] = {"color": "0.6", "linewidth": 0.6}  # of a line at no effect
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 11,
    "figure.labelsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a column's name is a dollar sign
    "axes.formatter.use_mathtext": False,
}


def draw(drawing: Drawing, table: pd.DataFrame) -> "Figure":
    """Draw a table in the shared style, with a warning if any of it has not converged."""
    import matplotlib

    with matplotlib.rc_context(_STYLE):
        figure = drawing(table)
        if "converged" in table and (count := int((~table["converged"].astype(bool)).sum())):
            warning = f"{count} of the {len(table)} estimates shown have not converged."
            words = "\n".join(filter(None, [figure.get_supxlabel(), warning]))
            figure.supxlabel(words, color=COLOURS[1])
    return figure


def panels(
    count: int, title: str, size: tuple[float, float] = (2.7, 2.3), **options: Any
) -> tuple["Figure", list["Axes"]]:
    """A figure with a grid of panels, each `size` inches."""
    from matplotlib.figure import Figure

    columns = count if count <= 3 else min(int(np.ceil(np.sqrt(count))), 5)
    rows, width = -(-count // columns), max(size[0] * columns, 4.8)
    figure = Figure(figsize=(width, size[1] * rows + 0.7), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in grid[count:]:
        spare.remove()
    figure.suptitle(textwrap.fill(title, int(width * 11)))
    return figure, grid[:count]


def wrap(words: object, width: int = 36) -> str:
    return textwrap.fill(str(words), width, max_lines=3, placeholder="…")


def band(axes: "Axes", positions: Any, table: pd.DataFrame) -> None:
    """A curve with its interval; dashed and unshaded where the table says it is not `supported`."""
    inside = table["supported"].to_numpy(bool)
    axes.axhline(0, **GUIDE)
    for name in ("lower", "estimate", "upper"):
        axes.plot(positions, table[name], ":", color=COLOURS[0], linewidth=0.7, alpha=0.7)
    limits = table["lower"], table["upper"]
    axes.fill_between(positions, *limits, where=list(inside), color=COLOURS[0], alpha=0.2, lw=0)
    axes.plot(positions, table["estimate"].where(inside), color=COLOURS[0])


def intervals(axes: "Axes", table: pd.DataFrame, names: str, series: str | None = None) -> None:
    """A forest plot: a line per value of `names`. Points outside the data are hollow."""
    order = {name: position for position, name in enumerate(table[names].unique())}
    groups = list(table.groupby(series, sort=False)) if series else [("", table)]
    for number, (name, rows) in enumerate(groups):
        heights = rows[names].map(order).astype(float) + 0.6 * ((number + 0.5) / len(groups) - 0.5)
        colour, marker = COLOURS[number % len(COLOURS)], "osD^v"[number % 5]
        faces = np.where(rows.get("supported", True), colour, "#FFFFFF")
        axes.hlines(heights, rows["lower"], rows["upper"], colour)
        axes.plot([], [], marker, color=colour, markersize=4.5, label=wrap(name, 70) or None)
        axes.scatter(
            rows["estimate"],
            heights,
            20,
            list(faces.flat),
            marker=marker,
            edgecolors=colour,
            zorder=3,
        )
    axes.set_yticks(list(order.values()), [wrap(name) for name in order])
    axes.set_ylim(len(order) - 0.5, -0.5)


def trace(table: pd.DataFrame) -> "Figure":
    """Of `Draws.trace`."""
    groups = table.groupby("quantity", sort=False)
    figure, grid = panels(len(groups), "Draws of each chain", (3.2, 1.9))
    for axes, (quantity, rows) in zip(grid, groups, strict=True):
        for colour, (_, chain) in zip(itertools.cycle(COLOURS), rows.groupby("chain")):
            axes.plot(chain["draw"], chain["value"], color=colour, linewidth=0.5, alpha=0.8)
        axes.set(title=wrap(quantity), xlabel="Draw")
    return figure


def effect_axis(axes: "Axes", scale: str) -> None:
    """A horizontal axis for estimates on one scale, with a line at no effect."""
    words = scale.replace("_", " ").capitalize()
    if scale.endswith("ratio"):
        ratio_axis(axes, words)
        return
    axes.set_xlabel(words)
    axes.locator_params(axis="x", nbins=5)
    if scale != "mean":
        axes.axvline(0, **GUIDE)


def ratio_axis(axes: "Axes", label: str) -> None:
    """A horizontal log axis in plain numbers, with a line at 1."""
    from matplotlib import ticker

    axes.set_xscale("log")
    axes.axvline(1, **GUIDE)
    decades = np.ptp(np.log10(axes.get_xlim()))
    steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 1 else (1, 1.5, 2, 3, 5, 7)
    wide = ticker.LogLocator(subs=steps, numticks=8)
    axes.xaxis.set_major_locator(wide if decades > 0.4 else ticker.MaxNLocator(5))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_xlabel(label)


def heat_map(axes: "Axes", values: pd.DataFrame, label: str, limits: Sequence[float]) -> None:
    """A matrix with its values printed, if they fit. A scale that spans zero diverges."""
    colours = "RdBu_r" if limits[0] < 0 else "Blues"
    image = axes.imshow(values, colours, vmin=limits[0], vmax=limits[1], aspect="auto")
    across = [wrap(name, 20) for name in values.columns]
    axes.set_xticks(range(len(across)), across, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(values)), [wrap(name) for name in values.index])
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8)
    for (row, column), value in np.ndenumerate(values.to_numpy(float)):
        if values.size <= 400 and np.isfinite(value):
            ink = "white" if abs(value) > 0.6 * limits[1] else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, size=7)
