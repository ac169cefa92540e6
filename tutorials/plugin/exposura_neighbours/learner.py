"""A nuisance learner."""

import attrs
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import exposura as ex


class NearbyMeans(ex.Predictor):
    def __init__(self, features: pd.DataFrame, values: np.ndarray, weights: np.ndarray, count: int):
        self.columns, self.values, self.weights = list(features), values, weights
        self.spread, self.ranks = self.numbers(features).std(axis=0) + 1e-12, range(1, count + 1)
        self.tree = KDTree(self.numbers(features) / self.spread)

    def numbers(self, features: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(features[self.columns].assign(constant=0)).to_numpy(float)

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        _, nearest = self.tree.query(self.numbers(features) / self.spread, list(self.ranks))
        shares = self.weights[nearest] / self.weights[nearest].sum(axis=1, keepdims=True)
        return np.einsum("ij,ij...->i...", shares, self.values[nearest])


@attrs.frozen
class Nearby(ex.NuisanceLearner):
    """The weighted mean, or the shares of the classes, among the most similar rows."""

    name = "nearby"
    neighbours: int = ex.settings.count(40)

    def fit(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: np.ndarray | None,
        context: ex.Context,
    ) -> NearbyMeans:
        values = (pd.get_dummies(target) if target.dtype == "category" else target).to_numpy(float)
        weights = np.ones(len(target)) if weights is None else weights
        return NearbyMeans(features, values, weights, min(self.neighbours, len(target)))
