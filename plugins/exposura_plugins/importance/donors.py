"""The distribution of some columns given the others, as a list of like rows for each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import exposura as ex

DONORS = 20
FOLDS = 2


def find_donors(
    study: ex.Study,
    group: Sequence[str],
    others: Sequence[str],
    method: str,
    rng: np.random.Generator,
) -> NDArray[np.intp] | None:
    """Rows x donors, whose values of `group` each row might as well have had. None means any row.

    "kernel" takes the nearest rows in the other columns. "regression" takes those nearest in the
    group's predicted values, which assumes nothing of the shape of its distribution around them.
    """
    if method == "independence" or not others:
        return None
    count = min(DONORS, max(len(study) // 40, 1))
    if method == "kernel":
        return _nearest(study.scores(others), count, study.clusters, rng)
    features, targets = study.features(others), study.scores(group)
    folds = ex.make_folds(FOLDS, rng, np.zeros(len(study)), clusters=study.clusters)
    donors, clusters = np.empty((len(study), count), np.intp), study.clusters
    for fold in range(FOLDS):  # a prediction that had seen a row's own value would match on it
        inside = np.flatnonzero(folds == fold)
        roots = np.sqrt(study.weights * (folds != fold))[:, None]
        coefficients = np.linalg.lstsq(features * roots, targets * roots)[0]
        own = None if clusters is None else clusters[inside]
        donors[inside] = inside[_nearest(features[inside] @ coefficients, count, own, rng)]
    return donors


def _nearest(
    positions: NDArray[np.float64],
    count: int,
    clusters: NDArray[np.intp] | None,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """Each row's nearest other rows, from other clusters as far as those are near.

    Ties are broken at random, or all would share a few donors.
    """
    positions = positions + 1e-7 * rng.standard_normal(positions.shape)
    ranks = 2 + np.arange(count if clusters is None else 2 * count) % max(len(positions) - 1, 1)
    nearest = np.asarray(KDTree(positions).query(positions, ranks.tolist())[1], np.intp)
    if clusters is None:
        return nearest
    order = np.argsort(clusters[nearest] == clusters[:, None], axis=1, kind="stable")
    return np.take_along_axis(nearest, order[:, :count], axis=1)
