"""The learner `balance_boosting` (McCaffrey et al., 2013)."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .base import classes_of, or_ones, values_of
from .trees import Boosting


def standard_deviations(matrix: Array, arms: NDArray[Any], weights: Array) -> Array:
    """Arms x columns: the SD of each column within each arm that has rows."""
    shares = (arms == np.unique(arms)[:, None]) * weights
    shares /= shares.sum(axis=1, keepdims=True)
    centred = matrix - matrix.mean(axis=0)
    return np.sqrt((shares @ centred**2 - (shares @ centred) ** 2).clip(0))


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
        from .booster import Booster

        self.check_target(classes_of(target), weights is not None)
        arms, weights = values_of(target), or_ones(weights, target)
        booster = Booster(self, features, target, weights, np.zeros(len(arms), bool), ridge=0)
        matrix = booster.encoder.matrix(features)
        spread = np.sqrt(np.mean(standard_deviations(matrix, arms, weights) ** 2, axis=0))
        spread = np.where(np.ptp(matrix, axis=0), np.where(spread, spread, 1), np.inf)
        members = [np.flatnonzero(arms == arm) for arm in booster.seen]
        standard = [matrix[rows] / spread for rows in members]
        aim, imbalances = target.cat.categories[booster.seen] == self.target, []
        while booster.grow(1):
            context.advance(0)
            aimed = weights * (aim @ booster.chances if aim.any() else 1)
            shares = map(np.take, aimed / booster.chances.clip(1e-12), members)
            means = [own @ rows / own.sum() for own, rows in zip(shares, standard, strict=True)]
            imbalances.append(np.ptp(means, axis=0).max())
        return booster.predictor(int(np.argmin(imbalances)) + 1)
