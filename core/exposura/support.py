"""Whether the exposures that an intervention asks for lie within the data."""

import itertools
import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import ndtri

from .study import Study

MOST_ROWS = 4000
NEIGHBOURS = 3
ROWS_PER_CELL = 10  # with fewer, combinations of levels would be empty by chance
LONELIEST = 0.99
LEAST_RADIUS = 0.5
LEAST_SURPRISE = 3.0
APART = 1e4  # how far rows with different levels are from each other
LARGEST_GAP = 0.25  # SDs


class Support:
    """The joint support of a study's exposures.

    A point is outside it if its combination of levels never occurs (or, where those are many, that
    of some pair); if an exposure is beyond its range or in a wide gap; if an exposure is further
    from what the others predict than in 99% of the rows; or if the point is further from its
    nearest rows with the same levels than 99% of the rows are from theirs. The last two use normal
    scores, and Mahalanobis distances.
    """

    def __init__(self, study: Study) -> None:
        continuous = [name for name in study.exposures if study.columns[name].kind == "continuous"]
        self._sorted = {name: np.sort(study.table[name].to_numpy()) for name in continuous}
        self._discrete = [name for name in study.exposures if name not in continuous]
        cells = math.prod(len(study.columns[name].levels) for name in self._discrete)
        sparse = len(self._discrete) > 2 and cells * ROWS_PER_CELL > len(study)
        size = 2 if sparse else len(self._discrete)
        sets = itertools.combinations(self._discrete, size) if size else []
        self._seen = [pd.MultiIndex.from_frame(study.table[list(s)]).unique() for s in sets]
        self._too_few = len(study) <= NEIGHBOURS + 1
        if not continuous or self._too_few:
            return
        sample = spread_over(study.table, MOST_ROWS)
        scores = self._scores(sample)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T)))
        self._centre, self._whitening = scores.mean(axis=0), axes / np.sqrt(variances.clip(1e-6))
        self._tree = KDTree(self._place(sample))
        points = self._tree.data[:: 1 + len(scores) // 1000]
        own = np.ravel(self._tree.query(points, [NEIGHBOURS + 1])[0])
        self._radius = max(np.quantile(np.where(own < APART, own, 0), LONELIEST), LEAST_RADIUS)
        self._surprise = max(np.quantile(self._surprises(points), LONELIEST), LEAST_SURPRISE)

    def _scores(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        ranks = [
            (seen.searchsorted(rows[name]) + seen.searchsorted(rows[name], "right") + 1)
            / (2 * len(seen) + 2)
            for name, seen in self._sorted.items()
        ]
        return np.asarray(ndtri(np.transpose(ranks)))

    def _combination(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        """The number of each row's combination of levels; -1 if it never occurs."""
        found = [
            seen.get_indexer(pd.MultiIndex.from_frame(rows[seen.names])) for seen in self._seen
        ]
        if len(found) == 1:
            return found[0]
        return np.min([np.zeros(len(rows), np.intp), *found], axis=0)

    def _place(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        whitened = (self._scores(rows) - self._centre) @ self._whitening
        return np.column_stack([whitened, APART * self._combination(rows)])

    def _surprises(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The largest standardised residual of an exposure given the others."""
        residuals = points[:, :-1] @ self._whitening.T / np.linalg.norm(self._whitening, axis=1)
        return np.abs(residuals).max(axis=1)

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        if self._too_few:
            return np.zeros(len(rows), bool)
        inside = self._combination(rows) >= 0
        for name, seen in self._sorted.items():
            values = rows[name].to_numpy()
            above = seen.searchsorted(values).clip(1, len(seen) - 1)
            gap = np.minimum(values - seen[above - 1], seen[above] - values)  # negative if beyond
            inside &= (gap >= 0) & (gap <= LARGEST_GAP * seen.std())
        if self._sorted:
            points, copies = np.unique(self._place(rows), axis=0, return_inverse=True)
            near = np.ravel(self._tree.query(points, [NEIGHBOURS])[0]) <= self._radius
            inside &= (near & (self._surprises(points) <= self._surprise))[copies.ravel()]
        return inside


def spread_over(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most so many rows, evenly spaced."""
    return rows.iloc[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
