"""From estimators with influence functions to draws, which pool and compare like any others."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from .context import Context
from .draws import Array, Draws
from .study import Study

DRAWS, FEWEST_DRAWS = 4000, 400


@attrs.frozen(eq=False)
class Linearised:
    """Estimates whose errors are, to first order, sums over the rows.

    Attributes:
        influence: Rows x estimates: each row's part in the error, sampling weight included.
        event: If the estimates are risks: how far one more typical event would move each.
    """

    estimates: Array
    influence: Array
    event: Array | None = None

    def covariance(self, study: Study) -> Array:
        strata = (self.influence[study.strata == stratum] for stratum in np.unique(study.strata))
        return np.sum([len(p) * np.atleast_2d(np.cov(p.T)) for p in strata if len(p) > 1], axis=0)


def pool_linearised(each: Sequence[Linearised], study: Study, context: Context) -> Draws:
    """Draws from the members' estimators, whose summary follows Rubin's rules.

    They are normal. Risks are beta instead, with half an event added either way, which makes
    Jeffreys' interval of a plain share and keeps an arm with few events honest.
    """
    count = max(DRAWS // len(each), FEWEST_DRAWS)
    members = [_draw(one, study, count, context.rng(k)) for k, one in enumerate(each)]
    values = np.stack(members, axis=1)
    return Draws(values, values, point_first=True)


def normal_draws(covariance: Array, count: int, rng: np.random.Generator) -> Array:
    """Quantities x draws, evenly spread, with exactly this covariance and no mean."""
    scores = np.tile(ndtri((np.arange(count) + 0.5) / count), (len(covariance), 1))
    scores = rng.permuted(scores, axis=1)
    white = np.linalg.solve(np.linalg.cholesky(np.atleast_2d(np.cov(scores))), scores)
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0)) @ axes.T @ white


def _draw(one: Linearised, study: Study, count: int, rng: np.random.Generator) -> Array:
    point, covariance = one.estimates, one.covariance(study)
    if one.event is not None:
        covariance += np.diag(one.event**2 / 2)
    errors = normal_draws(covariance, count, rng)
    if one.event is None:
        return np.column_stack([point, point[:, None] + errors])
    mean, variance = (point + one.event / 2) / (1 + one.event), covariance.diagonal()
    size = np.maximum(mean * (1 - mean) / variance, 1)
    shapes = (mean * size)[:, None], ((1 - mean) * size)[:, None]
    risks = betaincinv(*shapes, ndtr(errors / np.sqrt(variance)[:, None]))
    on_edge = np.minimum(point, 1 - point) < 1e-6 * one.event  # no ratio could be formed
    return np.column_stack([np.where(on_edge, np.median(risks, axis=1), point), risks])
