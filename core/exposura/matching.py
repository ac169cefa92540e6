"""Predictive mean matching: the observed rows whose value a row with a gap might as well have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.spatial import KDTree
from scipy.special import expit

from .draws import Array
from .logistic import Logistic
from .study import Study

LEAST_POOL, MOST_POOL = 15, 50  # of like rows, from which donors are drawn
MOST_PRODUCTS = 100
ROWS_PER_PRODUCT = 30
MATCHED_AXES = 3
PENALTY = 2.0
LEAST_CHANCE = 0.05


class Features(NamedTuple):
    """A column's centred normal score or indicators, and the higher powers of a score."""

    first: Array
    higher: Array


def features_of(study: Study, name: str) -> Features:
    first = study.scores([name])
    if levels := study.columns[name].levels:
        return Features((first - first.mean(axis=0))[:, len(levels) == 2 :], first[:, :0])
    return Features(first, np.hstack([first**2 - 1, first**3 - 3 * first]) / 2)


def regressors(
    others: Sequence[Features], rows: int, seen: NDArray[np.intp], target: Array
) -> Array:
    """A constant, the features, and those of their products that say most about a target."""
    firsts = np.hstack([np.ones((rows, 1)), *(other.first for other in others)])
    products = strong_products(firsts[:, 1:], seen, target)
    return np.hstack([firsts, *(other.higher for other in others), products])


def like_rows(
    column: Features,
    others: Sequence[Features],
    gaps: NDArray[np.bool_],
    selection: Features | None,
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """Gaps x `count` donors, with the uncertainty of the match through a Bayesian bootstrap.

    Gaps may depend on `selection`, which is not matched on. Donors are then weighted by the
    inverse of their chance of being observed, so that they stand for all rows.
    """
    seen, target = np.flatnonzero(~gaps), column.first[~gaps]
    matrix = regressors(others, len(gaps), seen, target)
    firsts = matrix[:, : 1 + sum(other.first.shape[1] for other in others)]
    weights = rng.exponential(size=len(seen))
    if selection is not None:
        weights /= _chances(np.hstack([firsts, *selection]), ~gaps)[seen]
    donors, takers = _expected(matrix[seen], target, weights / weights.mean(), matrix[gaps], rng)
    axes = np.linalg.eigh(np.atleast_2d(np.cov(donors.T)))[1][:, -MATCHED_AXES:]
    pool = min(int(np.clip(len(seen) // 40, LEAST_POOL, MOST_POOL)), len(seen) // 2)
    nearest = np.asarray(KDTree(donors @ axes).query(takers @ axes, list(range(1, pool + 1)))[1])
    ends = weights[nearest].cumsum(axis=1)
    picks = (rng.random((len(ends), count, 1)) * ends[:, None, -1:] > ends[:, None]).sum(axis=2)
    return seen[np.take_along_axis(nearest, picks, axis=1)]


def _chances(matrix: Array, observed: NDArray[np.bool_]) -> Array:
    """By a ridge logistic regression, whose first column is the constant."""
    precision = np.r_[1e-3, np.full(matrix.shape[1] - 1, PENALTY)]
    (slopes,) = Logistic.of(matrix, observed, 1.0).mode(precision, settled=0.01)
    return expit(matrix @ slopes).clip(LEAST_CHANCE)


def strong_products(firsts: Array, seen: NDArray[np.intp], target: Array) -> Array:
    """As many products of two features as the rows allow: those that say most about a target.

    `target` has a column or more for the rows `seen`.
    """
    own = firsts[seen]
    left = target - own @ np.linalg.lstsq(own.T @ own, own.T @ target)[0]
    sizes = np.dot((squares := own**2).T, squares) + 1
    strengths = np.sum([((own.T * part) @ own) ** 2 / sizes for part in left.T[:MATCHED_AXES]], 0)
    first, second = np.triu_indices(own.shape[1], k=1)
    most = min(len(seen) // ROWS_PER_PRODUCT, MOST_PRODUCTS, 2 * own.shape[1])
    best = np.argsort(-strengths[first, second])[:most]
    return firsts.take(first[best], axis=1) * firsts.take(second[best], axis=1)


def _expected(
    matrix: Array, target: Array, weights: Array, new: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """What a ridge regression expects of its own rows, and of new ones.

    No row may be matched on its own value, so each is left out of its own prediction, and noise
    hides the trace that this leaves among rows that are otherwise alike.
    """
    roots = np.sqrt(weights)[:, None]
    weighted = matrix * roots
    factor = np.linalg.cholesky(np.dot(weighted.T, weighted) + PENALTY * np.eye(matrix.shape[1]))
    whitening = lapack.dtrtri(factor, lower=1)[0]
    slopes = whitening.T @ (whitening @ np.dot(weighted.T, target * roots))
    white = weighted.astype(np.float32) @ whitening.T.astype(np.float32)
    leverage = np.einsum("ij,ij->i", white, white)[:, None].clip(max=1 - 1e-4)
    residuals = (target - matrix @ slopes) / (1 - leverage)
    blur = 3 * np.median(leverage + 1 / len(target)) * residuals.std(axis=0) + 1e-9
    own, others = target - residuals, new @ slopes
    return rng.normal(own, blur), rng.normal(others, blur)
