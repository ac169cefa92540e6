"""Dividing people by their covariates, into cells that are alike in their exposures."""

from typing import Any

import numpy as np

import exposura as ex

MOST_CELLS, ROWS_PER_CELL, LEAST_CELL, LEAST_CELL_SHARE = 12, 60, 20, 0.05
LEAST_EXPECTED = 14  # times what a cell has of a region, before its lack is more than chance


def _leaves(study: ex.Study, kind: Any, targets: np.ndarray, **settings: Any) -> np.ndarray:
    leaves = min(MOST_CELLS, len(study) // ROWS_PER_CELL)
    if not study.covariates or leaves < 2:
        return np.zeros(len(study), np.intp)
    least = max(LEAST_CELL, round(LEAST_CELL_SHARE * len(study)))
    tree = kind(max_leaf_nodes=leaves, min_samples_leaf=least, random_state=0, **settings)
    features = study.scores(study.covariates, degree=2)
    return np.unique(tree.fit(features, targets).apply(features), return_inverse=True)[1]


def find_cells(study: ex.Study, exposures: list[str]) -> np.ndarray:
    """Each row's leaf in a tree of the exposures' level and spread, grown only beyond chance."""
    from sklearn.tree import DecisionTreeRegressor

    targets = study.scores(exposures, degree=2)
    (rows, count), spreads = targets.shape, targets.std(axis=0)
    chance = (count + 4 * np.sqrt(2 * count) + 8) / (rows * count)
    standard = targets / np.where(spreads > 1e-9, spreads, 1)
    return _leaves(study, DecisionTreeRegressor, standard, min_impurity_decrease=chance)


def excluded(study: ex.Study, region: ex.Region, bound: float) -> np.ndarray:
    """The rows in large cells that hold next to no one from a region, by a tree of its own."""
    from sklearn.tree import DecisionTreeClassifier

    inside = region.contains(study.table)
    cells = _leaves(study, DecisionTreeClassifier, inside, criterion="log_loss")
    rows, had = np.bincount(cells), np.bincount(cells, inside)
    clear = rows * inside.mean() >= LEAST_EXPECTED * (1 + had)
    return (clear & (had < bound * rows))[cells]


def share_excluded(study: ex.Study, region: ex.Region, bound: float) -> float:
    return float(np.average(excluded(study, region, bound), weights=study.weights))
