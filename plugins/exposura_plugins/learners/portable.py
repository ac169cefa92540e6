"""Fitted scikit-learn estimators as plain arrays, which predict alike under any of its versions."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

import exposura as ex
from exposura import Array

from .encoding import Encoder


@ex.savable
@attrs.frozen(eq=False)
class Tree:
    """By node. A leaf has no `left` above 0, and a row of `values` with one for each output."""

    column: NDArray[np.intp]
    cut: Array
    left: NDArray[np.intp]
    right: NDArray[np.intp]
    values: Array

    def predict(self, matrix: Array) -> Array:
        nodes = np.zeros(len(matrix), np.intp)
        while len(rows := np.flatnonzero(self.left[nodes] > 0)):
            at = nodes[rows]
            low = matrix[rows, self.column[at]] <= self.cut[at]
            nodes[rows] = np.where(low, self.left[at], self.right[at])
        return self.values[nodes]


@ex.savable
@attrs.frozen(eq=False)
class Portable(ex.Predictor):
    """A constant, slopes and trees. Their sum is a mean, or chances, or if `logits` their logs."""

    encoder: Encoder
    classes: int
    seen: NDArray[np.intp]
    constant: Array
    slopes: Array | None = None
    trees: tuple[Tree, ...] = ()
    logits: bool = True
    single: bool = False  # the trees compare in single precision

    def predict(self, features: pd.DataFrame) -> Array:
        matrix = self.encoder.matrix(features).astype(np.float32 if self.single else float)
        total = np.tile(self.constant, (len(matrix), 1))
        if self.slopes is not None:
            total += matrix @ self.slopes.T
        for tree in self.trees:
            total += tree.predict(matrix)
        if not self.classes:
            return total[:, 0]
        total = total if total.shape[1] > 1 else np.column_stack([0 * total, total])
        chances = np.zeros((len(matrix), self.classes))
        chances[:, self.seen] = softmax(total, axis=1) if self.logits else total
        return chances


def portable(estimator: Any, encoder: Encoder, classes: int, rounds: int | None) -> Portable:
    """Of a linear model, a random forest, or the first `rounds` of histogram boosting."""
    about = encoder, classes, np.asarray(getattr(estimator, "classes_", []), np.intp)
    if hasattr(estimator, "coef_"):
        return Portable(*about, np.ravel(estimator.intercept_), np.atleast_2d(estimator.coef_))
    if hasattr(estimator, "estimators_"):
        grown, count = [one.tree_ for one in estimator.estimators_], len(estimator.estimators_)
        trees = tuple(
            Tree(t.feature, t.threshold, t.children_left, t.children_right, t.value[:, 0] / count)
            for t in grown
        )
        return Portable(*about, 0 * trees[0].values[0], None, trees, logits=False, single=True)
    constant = np.ravel(estimator._baseline_prediction)  # scikit-learn has no public way to these
    boosted = (
        (one.nodes, output)
        for stage in estimator._predictors[:rounds]
        for one, output in zip(stage, np.eye(len(constant)), strict=True)
    )
    trees = tuple(
        Tree(n["feature_idx"], n["num_threshold"], n["left"], n["right"], np.outer(n["value"], own))
        for n, own in boosted
    )
    return Portable(*about, constant, None, trees)
