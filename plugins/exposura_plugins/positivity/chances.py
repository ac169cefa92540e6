"""Each row's chance of exposures near given values, from a normal model of their normal scores."""

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import exposura as ex
from exposura import Array

POINTS = 64


@attrs.frozen(eq=False)
class ExposureModel:
    """Means that are cubic in each covariate, and one covariance for everyone."""

    study: ex.Study
    means: Array  # rows x exposures
    covariance: Array

    @classmethod
    def of(cls, study: ex.Study) -> "ExposureModel":
        features, scores = study.features(study.covariates), study.scores(study.exposures)
        roots = np.sqrt(study.weights)[:, None]
        coefficients, _, rank, _ = np.linalg.lstsq(features * roots, scores * roots)
        residuals = (scores - features @ coefficients) * roots
        covariance = residuals.T @ residuals / max(len(study) - int(rank), 1)
        return cls(study, features @ coefficients, covariance + 1e-9 * np.eye(len(covariance)))

    def window(self, rows: pd.DataFrame, width: float) -> tuple[Array, Array]:
        """The limits, about each row's means, of the scores within `width` in rank of its values.

        A value beyond the range of the data has an empty window.
        """
        limits = []
        for name in self.study.exposures:
            own, values = self.study.table[name].to_numpy(), rows[name].to_numpy()
            seen, below = np.sort(own), np.r_[0, self.study.weights[own.argsort()].cumsum()]
            low = below[seen.searchsorted(values)] / len(seen) - width
            high = below[seen.searchsorted(values, "right")] / len(seen) + width
            limits.append([low, np.where((values < seen[0]) | (values > seen[-1]), low, high)])
        low, high = ndtri(np.clip(limits, 1e-12, 1 - 1e-12)).transpose(1, 2, 0) - self.means
        return low, high

    def separately(self, low: Array, high: Array) -> Array:
        spread = np.sqrt(np.diag(self.covariance))
        return ndtr(high / spread) - ndtr(low / spread)

    def jointly(self, low: Array, high: Array, rng: np.random.Generator) -> Array:
        """The chance of the whole box, by Genz's method: one exposure at a time, given the last.

        scipy's own version takes a millisecond or more for each row.
        """
        factor, count = np.linalg.cholesky(self.covariance), len(self.covariance)
        strata = (np.arange(POINTS) + 0.5) / POINTS
        total = np.zeros(len(low))
        for point in rng.permuted(np.tile(strata, (count, 1)), axis=1).T:
            chance, drawn = np.ones(len(low)), np.zeros_like(low)
            for k in range(count):
                centre = drawn[:, :k] @ factor[k, :k]
                below, above = (
                    ndtr((limit[:, k] - centre) / factor[k, k]) for limit in (low, high)
                )
                chance *= above - below
                drawn[:, k] = ndtri(np.clip(below + point[k] * (above - below), 1e-15, 1 - 1e-15))
            total += chance
        return total / POINTS
