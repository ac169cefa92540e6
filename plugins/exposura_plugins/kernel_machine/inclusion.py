"""Posterior inclusion probabilities."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def inclusion(fit: ex.Fit, groups: Mapping[str, Sequence[str]]) -> ex.Findings:
    surfaces: list[Any] = [getattr(m.surface, "sample", m.surface) for m in fit.members]
    chains = [chain for one in surfaces for chain in np.split(one.kept.rates, one.chains)]
    inside = np.array([(chain > 0).mean(axis=0) for chain in chains])
    table = pd.DataFrame(
        {"variable": list(surfaces[0].space.rulers), "inclusion": inside.mean(axis=0)}
    )
    table["monte_carlo_se"] = pd.DataFrame(inside).sem()
    if groups:
        owners = {name: group for group, names in groups.items() for name in names}
        table["group"] = [owners.get(name, name) for name in table["variable"]]
        table["group_inclusion"] = table.groupby("group")["inclusion"].transform("sum")
        table["within_group"] = table["inclusion"] / table["group_inclusion"]
    return ex.Findings((), {"inclusion": table}, {"inclusion": partial(_bars, study=fit.study)})


def _bars(table: pd.DataFrame, study: ex.Study) -> "Figure":
    size = 5.5, 0.7 + 0.27 * len(table)
    figure, (axes,) = ex.figures.panels(1, "Which exposures the kernel includes", size)
    heights, names = range(len(table)), [ex.figures.wrap(study.label(n)) for n in table["variable"]]
    if "group" in table:
        axes.barh(heights, table["group_inclusion"], color="0.85", label="Its group")
        axes.legend(loc="lower right")
    axes.barh(heights, table["inclusion"], 0.6, color=ex.figures.COLOURS[0])
    axes.set_yticks(heights, names)
    axes.set(xlim=(0, 1), ylim=(len(table) - 0.5, -0.5), xlabel="Posterior inclusion probability")
    return figure
