"""A fitted learner as plain arrays, which can be saved."""

from functools import cached_property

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

    @cached_property
    def _joined(self) -> tuple[NDArray[np.intp], NDArray[np.uint32], Array, Array]:
        sizes = np.array([len(tree.cut) for tree in self.trees])
        column, cut, left, right, values = (
            np.concatenate([getattr(tree, field.name) for tree in self.trees])
            for field in attrs.fields(Tree)
        )
        steps = np.column_stack([column, left, right]).clip(0).astype(np.uint32)
        return sizes.cumsum() - sizes, steps, cut, values

    def predict(self, features: pd.DataFrame) -> Array:
        columns = self.encoder.matrix(features).T
        total = np.repeat(self.constant[:, None], len(features), axis=1)
        if self.slopes is not None:
            total += self.slopes @ columns
        if self.trees:
            from .kernels import add_trees

            rounded = columns.astype(np.float32).astype(float) if self.single else columns
            add_trees(rounded, *self._joined, total)
        if not self.classes:
            return total[0]
        total = total if len(total) > 1 else np.vstack([0 * total, total])
        chances = np.zeros((self.classes, len(features)))
        chances[self.seen] = softmax(total, axis=0) if self.logits else total
        return chances.T
