"""Each exposure's part in a joint effect: the weights of quantile g-computation."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from . import figures

if TYPE_CHECKING:
    from .average import Contrast

SELECTED = "The two sums are of parts chosen by their signs, so even noise keeps them from null."


def weights(contrast: "Contrast", fit: ex.Fit, context: ex.Context) -> ex.Findings:
    """An exposure's part is the mean of its effects when it is moved first and last.

    For a binary outcome they are log odds ratios. The parts add up if no more than two exposures
    interact at a time. In a linear or logistic model each is the exposure's slope times its step.
    """
    names, binary = fit.study.exposures, fit.study.binary

    def parts(member: ex.Member, rows: pd.DataFrame) -> Array:
        def change(one: pd.DataFrame, other: pd.DataFrame) -> Array:
            if not binary:
                return member.surface.difference(one, other)
            return np.log(
                ex.risk_ratio(member.surface.predict(one), member.surface.predict(other), True)
            )

        high, low = contrast.sides(rows, fit.study)
        firsts = [change(low.assign(**{n: high[n].array}), low) for n in names]
        lasts = [change(high, high.assign(**{n: low[n].array})) for n in names]
        return np.add(firsts, lasts) / 2

    each = fit.average(parts, context, quantities=2 * len(names))
    rising = each.map(lambda values: values.clip(0).sum(axis=0))
    falling = each.map(lambda values: values.clip(max=0).sum(axis=0))
    shares = each / np.maximum(rising * (each > 0) - falling * (each <= 0), 1e-300)
    about = fit.describe(contrast.intervention, contrast.reference)
    about |= {"note": f"{about['note']} {SELECTED}".strip()}
    about |= {"scale": "odds_ratio" if binary else "difference"}
    estimates = [
        fit.estimate(total.map(np.exp) if binary else total, variable=name, **about)
        for name, total in {"positive sum": rising, "negative sum": falling}.items()
    ]
    table = pd.DataFrame({"variable": names}).join(each.summary(fit.level))
    table.insert(1, "weight", _weights(table["estimate"].to_numpy()))
    table[["weight_lower", "weight_upper"]] = shares.summary(fit.level)[["lower", "upper"]]
    drawing = partial(figures.weights, study=fit.study)
    return ex.Findings(estimates, {"weights": table}, {"weights": drawing})


def _weights(parts: Array) -> Array:
    """Positive ones add up to 1, and negative ones to -1."""
    totals = np.where(parts > 0, parts.clip(0).sum(), -parts.clip(max=0).sum())
    return parts / totals.clip(1e-300)
