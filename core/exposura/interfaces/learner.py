"""Nuisance learners: regressions and propensity scores that estimators need on the way."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..context import Context
from ..draws import Array
from .component import Component


class Predictor(ABC):
    @abstractmethod
    def predict(self, features: pd.DataFrame) -> Array:
        """A mean per row; for a categorical target, rows x categories of probabilities."""

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        """Rows x quantities: how much each row moves quantities by moving these probabilities.

        `gradient`, rows x categories x quantities, is their slope in each probability. Without an
        answer the probabilities count as known, which tends to widen intervals.
        """
        return np.zeros((len(gradient), gradient.shape[-1]))


class NuisanceLearner(Component, ABC):
    """Learns a mean or class probabilities.

    Attributes:
        overfits: Its propensity scores must come from other folds than the row's own.
        roles: What it can be used for.
    """

    kind = "learner"
    overfits: ClassVar[bool] = True
    roles: ClassVar[Collection[str]] = ("propensity", "regression")

    @property
    def usual_folds(self) -> int:
        """For cross-fitting it, unless another number is asked for."""
        return 5 if self.overfits else 1

    def check_target(self, classes: int, weighted: bool) -> None:
        """Raise an `InputError` if it cannot learn so many classes (0 for a mean), or weights."""

    @abstractmethod
    def fit(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array | None,
        context: Context,
    ) -> Predictor:
        """Learn a float or categorical target. Weights, if any, say whom the rows stand for."""

    def fit_folds(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array | None,
        folds: NDArray[np.intp],
        context: Context,
    ) -> list[Predictor]:
        """For each fold, a fit to all the others."""

        def without(fold: int, context: Context) -> Predictor:
            rows = folds != fold
            own = None if weights is None else weights[rows]
            return self.fit(features[rows], target[rows], own, context)

        return list(context.map(without, range(folds.max() + 1), remote=True))
