"""The learner `balance_boosting` (McCaffrey et al., 2013)."""

import itertools
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .base import Fitted, classes_of, values_of
from .encoding import Encoder
from .trees import Boosting


def standard_deviations(matrix: Array, arms: NDArray[Any], weights: Array) -> Array:
    """Arms x columns: the SD of each column within each arm that has rows."""
    shares = (arms == np.unique(arms)[:, None]) * weights
    shares /= shares.sum(axis=1, keepdims=True)
    centred = matrix - matrix.mean(axis=0)
    return np.sqrt((shares @ centred**2 - (shares @ centred) ** 2).clip(0))


@attrs.frozen(eq=False)
class Stopped(Fitted):
    rounds: int

    def chances(self, inputs: Any) -> Array:
        stages = self.estimator.staged_predict_proba(inputs)
        return next(itertools.islice(stages, self.rounds - 1, None))


@attrs.frozen(kw_only=True)
class BalanceBoosting(Boosting):
    """Boosted propensity scores, stopped where their weights balance the covariates best.

    The measure is the largest absolute standardised difference in means between any two arms.

    Args:
        target: Balance to this arm instead of to everyone. By default, the weighting's own.
    """

    name = "balance_boosting"
    roles = ("propensity",)
    overfits = False  # its balance is that of the rows that it was fitted to

    trees: int = ex.settings.count(200)
    rate: float = ex.settings.number(0.1, 0, 1)
    target: Any = None

    def check_target(self, classes: int, weighted: bool) -> None:
        if not classes:
            raise ex.InputError("`balance_boosting` learns propensity scores, not a mean.")

    def check(self, study: ex.Study) -> None:
        for name in study.exposures if self.target is not None else ():
            ex.require_known([self.target], study.columns[name].levels, f"`target` arm of {name!r}")

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        self.check_target(classes_of(target), weights is not None)
        encoder, arms = Encoder.of(features), values_of(target)
        matrix = encoder.matrix(features)
        estimator = self.estimator(target, context, early_stopping=False).fit(matrix, arms, weights)
        weights = np.ones(len(arms)) if weights is None else weights
        spread = np.sqrt(np.mean(standard_deviations(matrix, arms, weights) ** 2, axis=0))
        standard, inside = matrix / np.where(spread, spread, 1), arms[:, None] == estimator.classes_
        aim = target.cat.categories[estimator.classes_] == self.target

        def imbalance(chances: Array) -> float:
            context.advance(0)
            aimed = weights * (chances @ aim if aim.any() else 1)
            shares = inside * aimed[:, None] / chances.clip(1e-12)
            return float(np.ptp((shares / shares.sum(axis=0)).T @ standard, axis=0).max())

        best = np.argmin(list(map(imbalance, estimator.staged_predict_proba(matrix))))
        return Stopped(estimator, encoder, classes_of(target), int(best) + 1)
