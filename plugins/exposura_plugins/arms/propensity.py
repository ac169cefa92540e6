"""Generalised propensity scores: each person's chance of each arm."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

LEAST = 1e-12
USUAL_TRIM = 0.05


def _as_trim(given: Any) -> Any:
    return USUAL_TRIM * given if isinstance(given, bool) else given


def trim_field() -> Any:
    """The share to trim at either end; true is 5%."""
    return ex.settings.number(0.0, 0, 0.5, or_equal=True, converter=_as_trim)


def trimmed(values: Array, share: float, weights: Array) -> tuple[Array, Array]:
    """The limits that trimming sets on each column: its percentiles in the population."""
    options: Any = {"weights": weights, "method": "inverted_cdf"} if np.ptp(weights) else {}
    low, high = np.quantile(values, [share, 1 - share], axis=0, **options)
    return low, high


@attrs.frozen(eq=False)
class Propensity:
    """The chances of one exposure's levels, in the population.

    Attributes:
        arms: The number of each row's own level.
        chances: Rows x levels.
    """

    study: ex.Study
    name: str
    arms: NDArray[np.intp]
    fitted: ex.CrossFitted
    chances: Array

    @classmethod
    def of(
        cls,
        study: ex.Study,
        name: str,
        learner: ex.NuisanceLearner,
        folds: NDArray[np.intp] | int | None,
        context: ex.Context,
        given: tuple[str, ...] | None = None,
    ) -> "Propensity":
        """`given` are the columns that it depends on: by default, all other predictors."""
        given = study.predictors if given is None else given
        features = study.by_cluster[[other for other in given if other != name]]
        fitted = ex.cross_fit(
            learner, features, _target(study, name), study.weights, folds, context
        )
        arms = study.columns[name].codes(study.table[name]).astype(np.intp)
        return cls(study, name, arms, fitted, fitted.held_out().clip(LEAST, 1 - LEAST))

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Rows x levels: whether it is the row's own."""
        return self.arms[:, None] == np.arange(self.chances.shape[1])

    @property
    def shares(self) -> Array:
        return np.average(self.inside, 0, self.study.weights)

    def influence(self, gradient: Array) -> Array:
        """Each row's part in the error of quantities with this slope in the chances."""
        target = _target(self.study, self.name)
        return self.fitted.influence(self.fitted.features, target, self.study.weights, gradient)


def _target(study: ex.Study, name: str) -> pd.Series:
    levels = pd.Categorical(study.table[name], study.columns[name].levels)
    return pd.Series(levels, study.by_cluster.index)
