"""From estimators with influence functions to draws, which pool and compare like any others."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from .context import Context
from .draws import Array, Draws
from .study import Study

DRAWS, FEWEST_DRAWS = 4000, 400


@attrs.frozen(eq=False)
class Linearised:
    """Estimates whose errors are, to first order, sums over the rows.

    Attributes:
        influence: Rows x estimates: each row's part in the error, sampling weight included.
        sizes: The effective number of rows behind each estimate, if that may be small.
        more: Any further variance of each estimate.
    """

    estimates: Array
    influence: Array
    sizes: Array | None = None
    more: Array | float = 0.0

    def covariance(self, study: Study) -> Array:
        return study.covariance(self.influence) + self.more * np.eye(len(self.estimates))


def pool_linearised(each: Sequence[Linearised], study: Study, context: Context) -> Draws:
    """Draws from the members' estimators, whose summary follows Rubin's rules.

    They are normal, unless `sizes` are given. Means are then Student's, with one typical row added
    to their variance. Risks are beta with half an event added either way, which makes Jeffreys'
    interval of a plain share.
    """
    count = max(DRAWS // len(each), FEWEST_DRAWS)
    members = [_draw(one, study, count, context.rng(k)) for k, one in enumerate(each)]
    values = np.stack(members, axis=1)
    return Draws(values, values, point_first=True)


def normal_draws(
    covariance: Array, count: int, rng: np.random.Generator, degrees: int | None = None
) -> Array:
    """Quantities x draws, evenly spread, with exactly this covariance and no mean.

    If the covariance was estimated with few `degrees` of freedom, they are Student's instead.
    """
    scores = np.tile(ndtri((np.arange(count) + 0.5) / count), (len(covariance), 1))
    scores = rng.permuted(scores, axis=1)
    white = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(scores))), scores)
    if degrees is not None:
        white *= np.sqrt(max(degrees, 3) / rng.chisquare(max(degrees, 3), count))
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0)) @ axes.T @ white


def _draw(one: Linearised, study: Study, count: int, rng: np.random.Generator) -> Array:
    point, covariance, sizes = one.estimates, one.covariance(study), one.sizes
    if sizes is None:
        errors = normal_draws(covariance, count, rng, study.degrees if study.surveyed else None)
        return np.column_stack([point, point[:, None] + errors])
    event = study.stratum_weights()[1] / sizes
    covariance += np.diag(
        event**2 / 2 if study.binary else np.mean(covariance.diagonal() * sizes) / sizes**2
    )
    variance = covariance.diagonal() + 1e-300
    ranks = ndtr(normal_draws(covariance, count, rng) / np.sqrt(variance)[:, None])
    if not study.binary:
        degrees = np.maximum(np.minimum(sizes - 1, study.degrees), 3)
        errors = stdtrit(degrees[:, None], ranks) * np.sqrt(variance)[:, None]
        return np.column_stack([point, point[:, None] + errors])
    if study.surveyed:
        ranks = ndtr(stdtrit(max(study.degrees, 3), ranks).clip(-7, 7))
    mean = (point + event / 2) / (1 + event)
    total = np.maximum(mean * (1 - mean) / variance, 1)
    risks = betaincinv((mean * total)[:, None], ((1 - mean) * total)[:, None], ranks)
    on_edge = np.minimum(point, 1 - point) < 1e-6 * event  # no ratio could be formed
    return np.column_stack([np.where(on_edge, np.median(risks, axis=1), point), risks])
