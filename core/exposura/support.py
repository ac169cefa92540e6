"""Whether the exposures that an intervention asks for lie within the data."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import ndtri

from .study import Study

MOST_ROWS = 4000
NEIGHBOURS = 3
LONELIEST = 0.99
LEAST_RADIUS = 0.5
LARGEST_GAP = 0.5  # SDs


class Support:
    """The joint support of some exposures.

    A point is outside it if any exposure is beyond its range or in a wide gap, if its combination
    of levels never occurs, or if it is further from its nearest rows than 99% of the rows are from
    theirs. Distances are Mahalanobis distances between normal scores.
    """

    def __init__(self, study: Study, exposures: tuple[str, ...] | None = None) -> None:
        names = exposures or study.exposures
        continuous = [name for name in names if study.columns[name].kind == "continuous"]
        self._sorted = {name: np.sort(study.table[name].to_numpy()) for name in continuous}
        self._discrete = [name for name in names if name not in continuous]
        if self._discrete:
            self._combinations = pd.MultiIndex.from_frame(study.table[self._discrete]).unique()
        if continuous:
            scores = self._scores(spread_over(study.table, MOST_ROWS))
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T)))
            self._whitening = axes / np.sqrt(np.maximum(variances, 1e-6))
            self._tree = KDTree(scores @ self._whitening)
            own = self._tree.query(self._tree.data[:: 1 + len(scores) // 1000], [NEIGHBOURS + 1])[0]
            self._radius = max(float(np.quantile(own, LONELIEST)), LEAST_RADIUS)

    def _scores(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        ranks = [
            (seen.searchsorted(rows[name]) + seen.searchsorted(rows[name], "right") + 1)
            / (2 * len(seen) + 2)
            for name, seen in self._sorted.items()
        ]
        return np.asarray(ndtri(np.transpose(ranks)))

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        inside = np.ones(len(rows), bool)
        if self._discrete:
            inside &= pd.MultiIndex.from_frame(rows[self._discrete]).isin(self._combinations)
        for name, seen in self._sorted.items():
            values = rows[name].to_numpy()
            above = seen.searchsorted(values).clip(1, len(seen) - 1)
            gap = np.minimum(
                values - seen[above - 1], seen[above] - values
            )  # negative off the ends
            inside &= (gap >= 0) & (gap <= LARGEST_GAP * seen.std())
        if self._sorted:
            points, copies = np.unique(self._scores(rows), axis=0, return_inverse=True)
            distances = np.ravel(self._tree.query(points @ self._whitening, [NEIGHBOURS])[0])
            inside &= distances[copies.ravel()] <= self._radius
        return inside


def spread_over(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most so many rows, evenly spaced."""
    return rows.iloc[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
