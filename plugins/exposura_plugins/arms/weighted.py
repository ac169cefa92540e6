"""The `weighted_effects` estimand: inverse probability of treatment weighting."""

import attrs
import numpy as np

import exposura as ex

from .propensity import trim_field, trimmed
from .weighting import Weighed, Weighting


@attrs.frozen(kw_only=True)
class WeightedEffects(Weighting):
    """Each arm's mean, weighted by the inverse of the propensity score, and all their contrasts.

    Args:
        trim: Set weights beyond this share of either end to that limit; true is 5%.
        folds: For cross-fitting the scores. By default 5, or 1 for a learner that does not overfit.
    """

    name = "weighted_effects"
    needs = ("propensity",)
    relative = True

    trim: float = trim_field()
    folds: int | None = ex.settings.count(None)

    def weigh(self, fit: ex.Fit, name: str, number: int, context: ex.Context) -> Weighed:
        propensity = self.propensity(fit, number, name, self.folds)
        study, inside, chances = propensity.study, propensity.inside, propensity.chances
        aim = self.aim(study, name)
        raw = (1 if aim is None else chances[:, aim]) / chances[inside]
        weights, free = raw.copy(), propensity.arms != aim
        weights[free] = raw[free].clip(*trimmed(raw[free], self.trim, study.weights[free]))
        shares = inside * (study.weights * weights)[:, None]
        shares /= shares.sum(axis=0)
        means = study.outcomes @ shares
        influence = shares * (study.outcomes[:, None] - means)
        slopes = -(inside / chances)  # of each weight's log
        if aim is not None:
            slopes[:, aim] += 1 / chances[:, aim]
        gradient = (slopes * (weights == raw)[:, None])[:, :, None] * influence[:, None]
        # A heavy row draws the mean to itself, so its residual is taken from the mean of the rest.
        influence = influence / np.maximum(1 - shares, 0.1) + propensity.influence(gradient)
        return Weighed(propensity, weights, weights != raw, means, influence)
