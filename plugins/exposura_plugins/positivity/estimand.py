"""The `positivity` estimand."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura_plugins.effects import Contrast

from .chances import ExposureModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Checked(NamedTuple):
    passes: np.ndarray
    joint: np.ndarray
    kept: np.ndarray


@attrs.frozen
class Positivity(Contrast):
    """Who could have had both sides of a contrast, and the effect among those most likely to.

    The headline gives the share of people who pass the check for each exposure and for all, then
    the average effect for everyone and after trimming. The table `chances` has each row's smaller
    joint chance of the two sides.

    Args:
        window: How near counts, in ranks: 0.1 around the 25th percentile is the 15th to the 35th.
        threshold: The chance that both sides of an exposure must exceed.
        trim: The share of people, with the lowest joint chance, to leave out.
    """

    name = "positivity"
    exposure_kinds = ("continuous",)
    steers = conditional = True

    window: float = ex.settings.number(0.1, 0, 0.5, kw_only=True)
    threshold: float = ex.settings.number(0.01, 0, 1, kw_only=True)
    trim: float = ex.settings.number(0.5, 0, 1, kw_only=True)

    def _check(self, fit: ex.Fit, study: ex.Study, context: ex.Context) -> _Checked:
        model = ExposureModel.of(study)
        windows = [model.window(side, self.window) for side in self.sides(study.table, fit.study)]
        passes = np.minimum(*(model.separately(*window) for window in windows)) > self.threshold
        joint = np.minimum(*(model.jointly(*window, context.rng()) for window in windows))
        least = np.quantile(joint, self.trim, method="inverted_cdf", weights=study.weights)
        kept = joint >= least * (1 - 1e-9)  # like rows stay together
        return _Checked(np.column_stack([passes, passes.all(axis=1)]), joint, kept)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        study, about = fit.study, fit.describe(self.intervention, self.reference)
        each = fit.once(
            repr(self), lambda own: [self._check(fit, m.study, own) for m in fit.members]
        )
        passes, joint, kept = (np.mean(part, axis=0) for part in zip(*each, strict=True))
        checks = _shares(passes, [*study.exposures, ""], fit, about)

        def groups(member: ex.Member) -> np.ndarray:
            return np.array([np.ones(len(study), bool), each[fit.members.index(member)].kept])

        averages = fit.average(lambda member, rows: self.values(fit, member, rows), context, groups)
        subgroup = f"the {np.average(kept, weights=study.weights):.0%} likeliest to have both"
        estimates = [*checks, *self.estimates(fit, averages[0], **about)]
        estimates += self.estimates(fit, averages[1], subgroup=subgroup, **about)
        rows = {"row": study.table.index.to_flat_index(), "chance": joint, "kept": kept >= 0.5}
        table = pd.DataFrame([estimate.row() for estimate in estimates]).query(
            "scale in ['share', 'difference']"
        )
        tables = {"checks": table.reset_index(drop=True), "chances": pd.DataFrame(rows)}
        return ex.Findings(estimates, tables, {"checks": partial(_draw, study=study)})


def _shares(
    passes: np.ndarray, names: list[str], fit: ex.Fit, about: dict[str, Any]
) -> list[ex.Estimate]:
    """Exact binomial intervals at the effective size, which take the exposures' model as known."""
    weights, size = fit.study.weights, fit.study.effective_size
    shares = np.average(passes, 0, weights).clip(0, 1)
    errors = np.sqrt(shares * (1 - shares) / size)
    limits = ex.share_interval(shares, size, fit.level)
    return [
        ex.Estimate(variable=name, scale="share", estimate=p, se=se, lower=low, upper=high, **about)
        for name, p, se, low, high in zip(names, shares, errors, *limits, strict=True)
    ]


def _draw(table: pd.DataFrame, study: ex.Study) -> "Figure":
    figure, (left, right) = ex.figures.panels(2, "Positivity", (4, 1.2 + 0.25 * len(table)))
    shares, effects = table[table["scale"] == "share"], table[table["scale"] == "difference"]
    names = [study.label(name) or "all exposures" for name in shares["variable"]]
    ex.figures.intervals(left, shares.assign(variable=names), "variable")
    left.set(xlabel="Share who could have had both sides", xlim=(-0.03, 1.03))
    whom = [name or "everyone" for name in effects["subgroup"]]
    ex.figures.intervals(right, effects.assign(subgroup=whom), "subgroup")
    right.axvline(0, **ex.figures.GUIDE)
    right.set_xlabel("Average effect, as a difference")
    return figure
