"""The distribution of some columns given the others, as a list of like rows for each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import exposura as ex

DONORS = 20
ROWS_PER_COEFFICIENT = 10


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
    if method == "kernel":
        position = study.scores(others)
    else:
        features = study.scores(others, degree=3)
        if features.shape[1] * ROWS_PER_COEFFICIENT > len(study):
            features = study.scores(others)
        features = np.column_stack([np.ones(len(study)), features])
        position = features @ np.linalg.lstsq(features, study.scores(group))[0]
    # Rows that tie would all get the same few donors.
    position = position + 1e-7 * rng.standard_normal(position.shape)
    count = min(DONORS, max(len(study) // 20, 1))
    _, nearest = KDTree(position).query(position, list(range(2, count + 2)))
    return np.asarray(nearest, np.intp)
