"""The `targeted_effects` estimand: cross-fitted targeted maximum likelihood."""

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from .weighting import Weighed, Weighting


@attrs.frozen(kw_only=True)
class TargetedEffects(Weighting):
    """Each arm's mean by TMLE, which is right if either of its learners is, and all contrasts.

    Args:
        folds: For cross-fitting both learners.
    """

    name = "targeted_effects"
    needs = ("propensity", "regression")

    folds: int = ex.settings.count(5)

    def weigh(self, fit: ex.Fit, name: str, number: int, context: ex.Context) -> Weighed:
        propensity = self.propensity(fit, number, name, self.folds)
        study, inside = propensity.study, propensity.inside
        features, aim = study.by_cluster[list(study.predictors)], self.aim(study, name)
        given = features, ex.outcome_target(study), study.weights, propensity.fitted.folds
        regression = ex.cross_fit(fit.learner("regression"), *given, context)
        floors = [ex.least_chance(len(study), share) for share in propensity.shares]
        chances = np.maximum(propensity.chances, floors)
        weights = (1 if aim is None else chances[:, aim]) / chances[inside]
        population = study.weights * (1 if aim is None else inside[:, aim])

        def target(arm: int, context: ex.Context) -> tuple[float, ex.Array]:
            level = study.columns[name].levels[arm]
            everyone = study.columns[name].conform(pd.Series([level])).array.repeat(len(study))
            expected = ex.expected_outcome(regression.held_out(features.assign(**{name: everyone})))
            ratios = study.weights * weights * inside[:, arm]
            return ex.targeted_mean(study.outcomes, expected, ratios, population)

        means, influence = zip(*context.map(target, range(inside.shape[1])), strict=True)
        limited = (propensity.chances < floors)[inside]
        return Weighed(propensity, weights, limited, np.array(means), np.transpose(influence))
