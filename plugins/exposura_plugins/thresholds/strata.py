"""The quick scorer: one smoother in the covariates scores all cuts by cumulative sums.

A regression takes the covariates out of the outcome, and one tree divides people into cells that
are alike in their exposures. Within a cell the propensity is the share inside a region, and the
outcome regression is their mean residual, so the doubly robust estimate needs only sums by cell.
"""

from collections.abc import Iterator

import attrs
import numpy as np
from scipy import sparse

import exposura as ex
from exposura import Array

from .cells import excluded, find_cells
from .scoring import MOST_BELOW, Children, RegionScorer, residuals_of

BATCH_VALUES = 1 << 21


@attrs.define(eq=False, slots=False)
class StratifiedScorer(RegionScorer):
    """Its test permutes residuals within cells, so outliers and rare events do not fool it.

    With clusters it flips the sign of each one's residuals instead. That test is of the rows as
    they are. Effects are weighted to the population.
    """

    def __attrs_post_init__(self) -> None:
        self._use(find_cells(self.study, list(self.candidates.thresholds)))

    def overlooked(self, region: ex.Region) -> bool:
        apart = excluded(self.study, region, self.search.positivity)
        if np.average(apart, weights=self._weights) <= MOST_BELOW:
            return False
        self._use(np.unique(np.where(apart, -1, self._cells), return_inverse=True)[1])
        self._seen.clear()
        return True

    def _use(self, cells: np.ndarray) -> None:
        study, self._weights, self._cells = self.study, self.study.weights, cells
        self._inside = indicators = np.eye(self._cells.max() + 1)[self._cells]
        self._totals, self._counts = self._weights @ indicators, indicators.sum(axis=0)
        self._shares = self._totals / len(study)
        self._residuals = self.sign * residuals_of(study, indicators, self._weights)
        self._plain = self.sign * residuals_of(study, indicators, np.ones(len(study)))
        self._variances = (self._weights * self._residuals) ** 2 @ indicators / self._counts
        self._variances /= (self._totals / self._counts) ** 2
        self._bins = {
            name: self.candidates.bins(study, name) for name in self.candidates.thresholds
        }

    def _sums(self, rows: np.ndarray, values: Array) -> Iterator[Array]:
        """For each exposure's cuts below and then above: cuts x cells x columns of `values`."""
        cells, own = len(self._shares), np.arange(len(rows) + 1)
        for name, bins in self._bins.items():
            size = (len(self.candidates.thresholds[name]) + 1) * cells
            places = np.ones(len(rows), values.dtype), bins[rows] * cells + self._cells[rows], own
            binned = np.asarray(sparse.csc_array(places, (size, len(rows))) @ values)
            sums = binned.reshape(-1, cells, values.shape[1]).cumsum(axis=0)
            yield from (sums[:-1], sums[-1] - sums[:-1])

    def _estimates(self, counts: Array, weights: Array, sums: Array) -> tuple[Array, Array]:
        """From sums by cell. A cell with no rows inside counts as having no effect."""
        means = np.divide(sums, weights, out=np.zeros_like(sums), where=counts > 0)
        spare = (1 / counts.clip(1) - 1 / self._counts) * self._variances
        return means @ self._shares, np.sqrt(spare @ self._shares**2)

    def effect(self, inside: np.ndarray) -> tuple[float, float]:
        parts = inside, inside * self._weights, inside * self._weights * self._residuals
        effect, error = self._estimates(*(part @ self._inside for part in parts))
        return float(effect), float(error)

    def spread(self, inside: np.ndarray) -> float:
        return float(self._plain[inside].std()) + 1e-300

    def children(self, parent: ex.Region) -> Children:
        rows = np.flatnonzero(parent.contains(self.study.table))
        rows = rows[np.argsort(self._cells[rows], kind="stable")]
        cells, weights = self._cells[rows], self._weights[rows]
        had = np.bincount(cells, minlength=len(self._shares)).clip(1)
        centred = self._plain[rows] - (np.bincount(cells, self._plain[rows], len(had)) / had)[cells]
        values = np.column_stack(
            [np.ones(len(rows)), weights, weights * self._residuals[rows], centred, centred**2]
        )
        counts, totals, sums, gains, squares = np.concatenate(
            list(self._sums(rows, values))
        ).transpose(2, 0, 1)
        # The difference of the child's and the parent's influence functions, if they are alike.
        noise = np.bincount(cells, centred**2, len(had)) / (had - 1).clip(1)
        variances = ((1 / counts.clip(1) - 1 / had) * noise) @ self._shares**2
        slopes = self._shares / counts.clip(1) / np.sqrt(variances + 1e-300)[:, None]
        slopes *= (variances > 1e-12 * noise.max())[:, None]
        below = ((counts == 0) | (totals < self.search.positivity * self._totals)) @ self._shares
        return Children(
            *self._estimates(counts, totals, sums),
            statistics=(slopes * gains).sum(axis=1) / _unequal(counts, gains, squares, centred),
            below=below,
            rows=counts.sum(axis=1),
            null=lambda among: self._null(parent, rows, centred, slopes * among[:, None]),
        )

    def _null(self, parent: ex.Region, rows: np.ndarray, centred: Array, slopes: Array) -> Array:
        rng, largest = self.context.rng(str(parent)), list[float]()
        by_cell = np.split(centred.astype("f4"), np.flatnonzero(np.diff(self._cells[rows])) + 1)
        cells, members = self._cells[rows], self._inside[rows].astype("f4")
        batch = int(np.clip(BATCH_VALUES // max(len(rows), slopes.size), 8, self.null_draws()))
        while len(largest) < self.null_draws():
            self.context.advance(0)
            if (clusters := self.study.clusters) is None:
                parts = [rng.permuted(np.tile(own, (batch, 1)), axis=1).T for own in by_cell]
                values = np.vstack(parts)
            else:
                signs = rng.choice(np.array([-1, 1], "f4"), (clusters.max() + 1, batch))
                values = signs[clusters[rows]] * centred.astype("f4")[:, None]
                values -= (members.T @ values / members.sum(axis=0).clip(1)[:, None])[cells]
            sums = np.concatenate(list(self._sums(rows, values)))
            largest += (slopes[:, None].astype("f4") @ sums).max(axis=(0, 1)).tolist()
        return np.array(largest) * (1 + 1e-5)


def _unequal(counts: Array, gains: Array, squares: Array, residuals: Array) -> Array:
    """How much noisier a comparison is than a permutation assumes, if spreads differ."""
    inside, gain, square = (part.sum(axis=1) for part in (counts, gains, squares))
    outside, total = len(residuals) - inside, residuals @ residuals
    own = (square - gain**2 / inside.clip(1)) / (inside - 1).clip(1)
    rest = (total - square - gain**2 / outside.clip(1)) / (outside - 1).clip(1)
    return np.sqrt(np.maximum((outside * own + inside * rest) / (total + 1e-300), 1))
