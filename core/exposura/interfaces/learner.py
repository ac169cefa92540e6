"""Nuisance learners: regressions and propensity scores that estimators need on the way."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..context import Context
from .component import Component


class Predictor(ABC):
    @abstractmethod
    def predict(self, features: pd.DataFrame) -> NDArray[np.float64]:
        """A mean per row; for a categorical target, rows x categories of probabilities."""


class NuisanceLearner(Component, ABC):
    kind = "learner"

    @abstractmethod
    def fit(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: NDArray[np.float64] | None,
        context: Context,
    ) -> Predictor:
        """Learn a float or categorical target. Weights, if any, say whom the rows stand for."""
