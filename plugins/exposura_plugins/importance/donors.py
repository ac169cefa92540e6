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
        return _nearest(study.scores(others), count, rng)
    features, targets = study.features(others), study.scores(group)
    folds, donors = rng.permutation(len(study)) % FOLDS, np.empty((len(study), count), np.intp)
    for fold in range(FOLDS):  # a prediction that had seen a row's own value would match on it
        inside = np.flatnonzero(folds == fold)
        roots = np.sqrt(study.weights * (folds != fold))[:, None]
        coefficients = np.linalg.lstsq(features * roots, targets * roots)[0]
        donors[inside] = inside[_nearest(features[inside] @ coefficients, count, rng)]
    return donors


def _nearest(
    positions: NDArray[np.float64], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Each row's nearest other rows. Ties are broken at random, or all would share a few donors."""
    positions = positions + 1e-7 * rng.standard_normal(positions.shape)
    return np.asarray(KDTree(positions).query(positions, list(range(2, count + 2)))[1], np.intp)
