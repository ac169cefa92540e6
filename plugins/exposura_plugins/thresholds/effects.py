"""The attributable regional effect of rules, each applied to rows that did not choose it."""

from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from .scoring import residuals_of

INSIDE = "in the region"
JACKKNIFE_SHARE = 1 / 3


@attrs.frozen(eq=False)
class Nuisances:
    """g(W), the chance of being inside a region, and Q(W), the mean outcome there."""

    covariates: list[str]
    propensity: ex.Predictor
    regression: ex.Predictor

    @classmethod
    def of(
        cls,
        study: ex.Study,
        inside: np.ndarray,
        propensity: ex.NuisanceLearner,
        regression: ex.NuisanceLearner,
        context: ex.Context,
    ) -> "Nuisances":
        features = study.by_cluster[list(study.covariates)]
        weights = study.weights if np.ptp(study.weights) else None
        target = pd.Series(pd.Categorical(inside, [False, True]), features.index)
        both, outcome = features.assign(**{INSIDE: inside * 1.0}), ex.outcome_target(study)
        return cls(
            list(study.covariates),
            propensity.fit(features, target, weights, context.child("propensity")),
            regression.fit(both, outcome, weights, context.child("regression")),
        )

    def predict(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        features = rows[self.covariates]
        expected = self.regression.predict(features.assign(**{INSIDE: 1.0}))
        return self.propensity.predict(features)[:, 1], ex.expected_outcome(expected)


def regional_means(
    study: ex.Study, inside: np.ndarray, chances: Array, expected: Array
) -> ex.Linearised:
    """The TMLE of the mean outcome were everyone inside, and the mean as observed.

    Small regions need both the weights normalised and the residuals corrected for leverage.
    """
    weights, outcomes = study.weights, study.outcomes
    chances = chances.clip(ex.least_chance(len(study), np.average(inside, weights=weights)))
    shares = weights * inside / chances
    shares /= shares.sum()
    mean, influence = ex.targeted_mean(
        outcomes, expected, shares * weights.sum(), weights, leverage=shares
    )
    observed = np.average(outcomes, weights=weights)
    influence = np.column_stack([influence, weights * (outcomes - observed) / weights.sum()])
    sizes = np.array([weights @ (inside / chances) / (shares @ (1 / chances)), len(study)])
    return ex.Linearised(np.array([mean, observed]), influence, sizes)


class Applied(NamedTuple):
    """A rule, and its nuisance functions at one fold's rows: each is members x rows."""

    region: ex.Region
    rows: np.ndarray
    inside: np.ndarray
    chances: Array
    expected: Array


def apply_rule(
    fit: ex.Fit, training: ex.Study, region: ex.Region, rows: np.ndarray, context: ex.Context
) -> Applied:
    learners = fit.learner("propensity"), fit.learner("regression")
    fitted = Nuisances.of(training, region.contains(training.table), *learners, context)
    held = pd.concat([member.study.table.iloc[rows] for member in fit.members])
    inside, chances, expected = (
        part.reshape(len(fit.members), -1)
        for part in (region.contains(held), *fitted.predict(held))
    )
    return Applied(region, rows, inside, chances, expected)


def pooled(
    fit: ex.Fit, folds: Mapping[int, Applied], context: ex.Context, widen: bool = False
) -> ex.Draws | None:
    """The two means from one targeting step over some folds; None if next to no one is inside."""
    parts = list(zip(*folds.values(), strict=True))[1:]
    rows, inside, chances, expected = (np.concatenate(part, axis=-1) for part in parts)
    study = fit.study.take(rows)
    if inside.sum(axis=1).min() < 2 or not np.ptp(study.outcomes):
        return None
    each = [regional_means(study, *own) for own in zip(inside, chances, expected, strict=True)]
    if widen and len(folds) > 1:
        more = np.array([shared_noise(fit.study, [fold.region for fold in folds.values()]), 0])
        each = [attrs.evolve(one, more=more * len(fit.study) / len(study)) for one in each]
    return ex.pool_linearised(each, study, context)


def shared_noise(study: ex.Study, regions: list[ex.Region]) -> float:
    """The variance that a pooled effect gains as each fold helps to choose the others' rules.

    It is none if all rules are the same, and at most the jackknife's measure of how much their
    influence functions vary with the training rows. In simulations it was a sixth of that or less.
    """
    weights = study.weights
    residuals = residuals_of(study, np.empty((len(study), 0)), weights)
    shares = np.array([region.contains(study.table) * weights for region in regions])
    shares /= shares.sum(axis=1, keepdims=True).clip(1e-300)
    influence = shares * (residuals - (shares @ residuals)[:, None])
    if (clusters := study.clusters) is not None:
        influence = np.array([np.bincount(clusters, own) for own in influence])
    return max(JACKKNIFE_SHARE * (len(regions) - 1), 1) * influence.var(axis=0, ddof=1).sum()


def share_below(fit: ex.Fit, folds: Mapping[int, Applied], bound: float) -> float:
    """Of the population, whose chance of being inside is under a bound."""
    rows = np.concatenate([fold.rows for fold in folds.values()])
    chances = np.concatenate([fold.chances for fold in folds.values()], axis=1)
    return float(np.average((chances < bound).mean(axis=0), weights=fit.study.weights[rows]))
