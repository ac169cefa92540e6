"""Importance over the levels of a repeated analysis: the heat map, and the average."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from . import figures

DRAWS = 4000


def across_levels(levels: Mapping[str, ex.Findings], fit: ex.Fit, what: str) -> ex.Findings:
    """Each quantity's plain mean over the levels that have it. The levels' fits are independent."""
    rows, alike = [], defaultdict(list)
    for name, findings in levels.items():
        reference = 0
        for estimate in findings.estimates:
            reference += estimate.scale == "variance"
            alike[reference, estimate.variable].append(estimate)
            rows.append(estimate.row() | {"subgroup": name, "reference_number": reference})
    averages, rng = [], np.random.default_rng(0)  # only pairs up the levels' draws
    for (reference, _), estimates in sorted(alike.items(), key=lambda item: item[0][0]):
        drawn = [estimate.draws for estimate in estimates if estimate.draws]
        paired = [rng.choice(draws.resampled.ravel(), (1, DRAWS)) for draws in drawn]
        mean = np.mean(paired, axis=0)
        if point_first := drawn[0].point_first:
            mean[0, 0] = np.mean([estimate.estimate for estimate in estimates])
        draws = ex.Draws(mean, mean, point_first=point_first)
        averages.append(_average(estimates, draws, fit.level, reference))
    tables = {"heat_map": pd.DataFrame(rows), "average": pd.DataFrame([e.row() for e in averages])}
    drawings: dict[str, ex.Drawing] = {
        "heat_map": partial(figures.heat_map, study=fit.study),
        "average": partial(figures.shares, what=what, study=fit.study),
    }
    return ex.Findings(averages, tables, drawings)


def _average(
    estimates: list[ex.Estimate], draws: ex.Draws, level: float, number: int
) -> ex.Estimate:
    """An average carries every warning that any level does."""
    first, notes = estimates[0], dict.fromkeys(e.note for e in estimates if e.note)
    same = all(estimate.reference == first.reference for estimate in estimates)
    average = ex.Estimate.from_draws(
        draws,
        level,
        note=" ".join(["In some levels:", *notes]) if notes else "",
        subgroup=f"average of {len(estimates)} levels",
        variable=first.variable,
        reference=first.reference if same else f"each level's own reference {number}",
        scale=first.scale,
        supported=all(estimate.supported for estimate in estimates),
    )
    return attrs.evolve(average, converged=all(estimate.converged for estimate in estimates))
