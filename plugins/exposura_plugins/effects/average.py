"""The `average_effect` estimand."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex

from . import shares

QUARTILES = ex.Quantile(0.75), ex.Quantile(0.25)


@attrs.frozen
class Contrast(ex.Estimand):
    """A base for estimands that compare an intervention with a reference."""

    intervention: ex.Intervention = attrs.field(default=QUARTILES[0], converter=ex.as_intervention)
    reference: ex.Intervention = attrs.field(default=QUARTILES[1], converter=ex.as_intervention)

    def check(self, study: ex.Study) -> None:
        self.sides(study.table, study)

    def sides(self, rows: pd.DataFrame, study: ex.Study) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.intervention.apply(rows, study), self.reference.apply(rows, study)

    def values(self, fit: ex.Fit, member: ex.Member, rows: pd.DataFrame) -> NDArray[np.float64]:
        """What `scales` needs of each row: its two risks, or else only the difference in means."""
        sides = self.sides(rows, fit.study)
        if fit.study.binary:
            return member.predict_each(sides)
        return member.surface.difference(*sides)[None]

    @staticmethod
    def scales(fit: ex.Fit, values: Any) -> dict[ex.EffectScale, Any]:
        """The effect on each scale that suits the outcome, from `values` or from their averages."""
        return (
            ex.risk_contrasts(values[0], values[1], fit.study)
            if fit.study.binary
            else {"difference": values[0]}
        )

    def estimates(self, fit: ex.Fit, averages: ex.Draws, **about: Any) -> list[ex.Estimate]:
        return [
            fit.estimate(draws, scale=scale, **about)
            for scale, draws in self.scales(fit, averages).items()
        ]


@attrs.frozen
class AverageEffect(Contrast):
    """The population's mean outcome under one intervention against another.

    A continuous outcome gives a difference. A binary one gives a risk difference, risk ratio and
    odds ratio, and the two risks.

    Args:
        intervention: By default, every exposure at its upper quartile.
        reference: By default, every exposure at its lower quartile.
        weights: Add each exposure's part in the effect, and the positive and negative sums.
    """

    name = "average_effect"
    steers = relative = True

    weights: bool = ex.settings.flag(False, kw_only=True)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        averages = fit.average(lambda member, rows: self.values(fit, member, rows), context)
        estimates = self.estimates(fit, averages, **fit.describe(self.intervention, self.reference))
        if fit.study.binary and not fit.study.ratios_only:
            for side, action in enumerate((self.intervention, self.reference)):
                estimates.append(fit.estimate(averages[side], scale="mean", **fit.describe(action)))
        parts = shares.weights(self, fit, context) if self.weights else ex.Findings()
        return attrs.evolve(parts, estimates=[*estimates, *parts.estimates])
