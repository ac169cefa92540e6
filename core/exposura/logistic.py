"""Logistic regression on two classes or more."""

import itertools

import attrs
import numpy as np
from numpy.typing import NDArray

from .draws import Array

BLOCK_VALUES, MOST_STEPS = 1 << 18, 200
QUICK = 0.05  # while each step leaves less than this share of the distance, the curvature is kept


@attrs.frozen(eq=False)
class Logistic:
    """A logistic likelihood. Coefficients are contrasts x columns, and the first is the constant.

    Attributes:
        columns: Columns x rows.
        inside: Classes x rows: each row's weight under its own class, and zero under the others.
        contrasts: Classes x contrasts, which take the linear predictors to the classes' log odds.
    """

    columns: Array
    inside: Array
    contrasts: Array

    @classmethod
    def of(cls, matrix: Array, classes: NDArray[np.generic], weights: Array | float) -> "Logistic":
        """With the log odds of class 1, or for more classes orthonormal contrasts among them."""
        count = max(int(classes.max()) + 1, 2)
        centred = np.linalg.eigh(np.eye(count) - 1 / count)[1] if count > 2 else np.eye(2)
        return cls(matrix.T, (classes == np.arange(count)[:, None]) * 1.0 * weights, centred[:, 1:])

    def at(self, coefficients: Array) -> tuple[float, Array, Array]:
        """The negative log likelihood, its gradient, and classes x rows of fitted weights."""
        logs = self.contrasts @ (coefficients @ self.columns)
        logs -= logs.max(axis=0)
        fitted, weights = np.exp(logs), self.inside.sum(axis=0)
        totals = fitted.sum(axis=0)
        loss = np.dot(weights, np.log(totals)) - np.vdot(self.inside, logs)
        fitted *= weights / totals
        # For a small product, @ would hold the GIL.
        scores = np.dot(fitted - self.inside, self.columns.T)
        return float(loss), self.contrasts.T @ scores, fitted

    def curvature(self, fitted: Array) -> Array:
        """Of the flattened coefficients."""
        (width, rows), count = self.columns.shape, self.contrasts.shape[1]
        means, weights = self.contrasts.T @ fitted, fitted.sum(axis=0).clip(1e-300)
        blocks, size = np.zeros((count, width, count, width)), max(BLOCK_VALUES // width, 1000)
        for a, b in itertools.combinations_with_replacement(range(count), 2):
            spread = self.contrasts[:, a] * self.contrasts[:, b] @ fitted
            spread -= means[a] * means[b] / weights
            for start in range(0, rows, size):
                own = self.columns[:, start : start + size]
                blocks[a, :, b] += np.dot(own * spread[start : start + size], own.T)
            blocks[b, :, a] = blocks[a, :, b]
        return blocks.reshape(count * width, -1)

    def mode(self, precision: Array, settled: float = 1e-9) -> Array:
        """Under a normal prior with this precision for each column, by damped Newton steps.

        It ends when the squared distance left, in standard errors, is below `settled`.
        """
        best = np.zeros((self.contrasts.shape[1], len(precision)))
        prior, inverse, before = np.diag(np.tile(precision, len(best))), None, np.inf
        best[:, 0] = np.linalg.pinv(self.contrasts - self.contrasts.mean(axis=0)) @ np.log(
            self.inside.sum(axis=1) + 0.5
        )

        def penalised(coefficients: Array) -> tuple[float, Array, Array]:
            (loss, gradient, fitted), pull = self.at(coefficients), precision * coefficients
            return loss + np.vdot(pull, coefficients) / 2, (gradient + pull).ravel(), fitted

        loss, gradient, fitted = penalised(best)
        for _ in range(MOST_STEPS):
            if inverse is None or gradient @ inverse @ gradient > QUICK * before:
                inverse = np.linalg.inv(self.curvature(fitted) + prior)
            step = (inverse @ gradient).reshape(best.shape)
            if (before := gradient @ step.ravel()) < settled:
                return best - step
            while (found := penalised(best - step))[0] > loss + 1e-12 * abs(loss):
                step /= 2
            best, (loss, gradient, fitted) = best - step, found
        return best
