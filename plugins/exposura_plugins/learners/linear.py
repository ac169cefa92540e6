"""The learners `glm` and `elastic_net`."""

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .base import Learner, classes_of, or_ones, seen_classes, values_of
from .encoding import Encoder
from .portable import Portable

LEAST_PENALTY = 1e-4  # moves no estimate visibly, but keeps a separated fit finite
PATH = (0.1, 0.02, 0.004, 0.0008)


def _plain(encoder: Encoder, target: pd.Series, seen: NDArray[np.intp], fit: Array) -> Portable:
    return Portable(encoder, classes_of(target), seen, fit[:, 0], fit[:, 1:])


def _likelihood(
    matrix: Array, target: pd.Series, weights: Array
) -> tuple[NDArray[np.intp], ex.Logistic]:
    seen, places = seen_classes(target)
    return seen, ex.Logistic.of(matrix, places, weights)


@attrs.frozen(eq=False)
class Linear(ex.Predictor):
    plain: Portable
    penalty: float

    def for_saving(self) -> Portable:
        return self.plain

    def predict(self, features: pd.DataFrame) -> Array:
        return self.plain.predict(features)

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        """Through the coefficients' estimating equations."""
        matrix, classes = self.plain.encoder.matrix(features, constant=True), self.plain.classes
        chances, width = self.predict(features), matrix.shape[1]
        spread = chances[:, :, None] * (np.eye(classes) - chances[:, None, :])
        inside = np.eye(classes)[values_of(target)].T * weights
        fitted = chances.T * weights
        curvature = ex.Logistic(matrix.T, inside, np.eye(classes)).curvature(fitted)
        curvature += np.diag(np.tile([LEAST_PENALTY] + [self.penalty] * (width - 1), classes))
        slopes = np.tensordot(spread @ gradient, matrix, (0, 0)).swapaxes(1, 2)
        moves = np.linalg.solve(curvature, slopes.reshape(len(curvature), -1)).reshape(slopes.shape)
        return np.einsum("ki,kiq->iq", inside - fitted, matrix @ moves)


@attrs.frozen(kw_only=True)
class Regression(Learner):
    """Linear, logistic or multinomial regression on the main effects.

    Args:
        splines: Let each numeric column's slope change at its 20th, 50th and 80th percentiles.
        products: Add those products of two columns that a score test finds beyond chance.
        penalty: A ridge penalty: the prior precision of each standardised coefficient.
    """

    name = "glm"
    overfits = False

    splines: bool = ex.settings.flag(False)
    products: bool = ex.settings.flag(False)
    penalty: float = ex.settings.number(0.0, or_equal=True)

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        encoder = Encoder.of(features, True, self.splines, drop=int(not self.penalty))
        weights, values, classes = or_ones(weights, target), values_of(target), classes_of(target)
        fitted = self._regress(encoder, features, target, weights)
        if self.products:
            residuals = (np.eye(classes)[values] if classes else values) - fitted.predict(features)
            weighted = residuals.reshape(len(values), -1) * weights[:, None]
            if (encoder := encoder.with_products(features, weighted)).products:
                return self._regress(encoder, features, target, weights)
        return fitted

    def _regress(
        self, encoder: Encoder, features: pd.DataFrame, target: pd.Series, weights: Array
    ) -> Linear:
        matrix, penalty = encoder.matrix(features, constant=True), max(self.penalty, LEAST_PENALTY)
        precision, seen = np.r_[0, np.full(matrix.shape[1] - 1, penalty)], np.zeros(0, np.intp)
        if classes_of(target):
            seen, likelihood = _likelihood(matrix, target, weights)
            fit = likelihood.contrasts @ likelihood.mode(precision, 1e-3 if self.penalty else 1e-9)
        else:
            matrix *= (roots := np.sqrt(weights))[:, None]
            sums = np.dot(roots * values_of(target), matrix)
            fit = np.linalg.solve(np.dot(matrix.T, matrix) + np.diag(precision), sums)[None]
        return Linear(_plain(encoder, target, seen, fit), penalty)


@attrs.frozen(kw_only=True)
class ElasticNet(Learner):
    """Regression on the main effects with a lasso and a ridge penalty.

    Args:
        penalty: Per row, on standardised columns. By default, a cross-validated blend of four.
        lasso: The lasso's share of it.
    """

    name = "elastic_net"

    penalty: float | None = ex.settings.number(None)
    lasso: float = ex.settings.number(0.5, 0, 1.0001)

    def _path(self) -> ex.NuisanceLearner:
        path = [attrs.evolve(self, penalty=penalty) for penalty in PATH]
        return ex.build("learner", {"use": "super_learner", "learners": path})

    def fit_folds(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array | None,
        folds: NDArray[np.intp],
        context: ex.Context,
    ) -> list[ex.Predictor]:
        if self.penalty is None:
            return self._path().fit_folds(features, target, weights, folds, context)
        return Learner.fit_folds(self, features, target, weights, folds, context)

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        if self.penalty is None:
            return self._path().fit(features, target, weights, context)
        encoder, values = Encoder.of(features, scaled=True), values_of(target)
        matrix = encoder.matrix(features, constant=True)
        if classes_of(target):
            seen, likelihood = _likelihood(matrix, target, or_ones(weights, target) / len(target))
            return _plain(encoder, target, seen, _sparse_mode(likelihood, self.penalty, self.lasso))
        from sklearn import linear_model

        lasso, ridge = self.lasso * values.std(), 1 - self.lasso  # as for a standardised target
        shares = {"alpha": self.penalty * (lasso + ridge), "l1_ratio": lasso / (lasso + ridge)}
        net = linear_model.ElasticNet(**shares, tol=1e-3, max_iter=2000, random_state=0)
        net.fit(matrix[:, 1:], values, weights)
        return _plain(encoder, target, np.zeros(0, np.intp), np.r_[net.intercept_, net.coef_][None])


def _sparse_mode(likelihood: ex.Logistic, penalty: float, lasso: float) -> Array:
    """Classes x columns. As differences of two positive parts, their penalty is smooth."""
    from scipy.optimize import Bounds, minimize

    if (count := len(likelihood.inside)) > 2:
        likelihood = attrs.evolve(likelihood, contrasts=np.eye(count))
    shape = 2, likelihood.contrasts.shape[1], len(likelihood.columns)
    ridge, lassos = np.outer([1 - lasso, lasso], penalty * (np.arange(shape[2]) > 0)).clip(0)

    def objective(parts: Array) -> tuple[float, Array]:
        up, down = parts.reshape(shape)
        loss, gradient, _ = likelihood.at(up - down)
        loss += np.sum(ridge * (up - down) ** 2 / 2 + lassos * (up + down))
        gradient += ridge * (up - down)
        return loss, np.ravel([lassos + gradient, lassos - gradient])

    found = minimize(objective, np.zeros(shape).ravel(), jac=True, bounds=Bounds(0), tol=1e-7)
    return likelihood.contrasts @ np.subtract(*found.x.reshape(shape))
