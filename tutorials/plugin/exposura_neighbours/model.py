"""An outcome model. It gives only a point fit: exposura adds intervals and every estimand."""

import attrs
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import exposura as ex


class NeighbourSurface(ex.Surface):
    def __init__(self, study: ex.Study, neighbours: int) -> None:
        self.columns, self.outcomes, self.neighbours = study.predictors, study.outcomes, neighbours
        self.spread = np.maximum(self.numbers(study.table).std(axis=0), 1e-12)
        self.tree = KDTree(self.numbers(study.table) / self.spread)

    def numbers(self, rows: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(rows[list(self.columns)]).to_numpy(float)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        ranks = range(1, min(self.neighbours, len(self.outcomes)) + 1)
        _, nearest = self.tree.query(self.numbers(rows) / self.spread, list(ranks))
        return self.outcomes[nearest].mean(axis=1)


@attrs.frozen
class Neighbours(ex.OutcomeModel):
    """The mean outcome of the most similar rows."""

    name = "neighbours"
    neighbours: int = ex.settings.count(10)

    def fit(self, study: ex.Study, context: ex.Context) -> ex.Surface:
        return NeighbourSurface(study, self.neighbours)
