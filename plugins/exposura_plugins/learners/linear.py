"""The learners `glm` and `elastic_net`."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .base import Fitted, Learner, classes_of, seed_from, values_of
from .encoding import Encoder

LEAST_PENALTY = 1e-4  # moves no estimate visibly, but keeps a separated fit finite
PATH = (0.1, 0.02, 0.004, 0.0008)


def _logistic(penalty: float, **settings: Any) -> Any:
    """scikit-learn takes the penalty as `alpha` from 1.10, and its inverse as `C` before."""
    from sklearn.linear_model import LogisticRegression

    strength = {"alpha": penalty} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / penalty}
    return LogisticRegression(**strength, **settings)


@attrs.frozen(eq=False)
class Linear(Fitted):
    penalty: float

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        """Through the coefficients' estimating equations."""
        matrix = np.column_stack([np.ones(len(features)), self.inputs(features)])
        chances, width = self.predict(features), matrix.shape[1]
        spread = chances[:, :, None] * (np.eye(self.classes) - chances[:, None, :])
        curvature = np.block(
            [[(matrix.T * (weights * one)) @ matrix for one in row] for row in spread.T]
        )
        curvature += np.diag(np.tile([LEAST_PENALTY] + [self.penalty] * (width - 1), self.classes))
        slopes = np.tensordot(spread @ gradient, matrix, (0, 0)).swapaxes(1, 2)
        moves = np.linalg.solve(curvature, slopes.reshape(len(curvature), -1)).reshape(slopes.shape)
        residuals = weights[:, None] * (np.eye(self.classes)[values_of(target)] - chances)
        return np.einsum("ik,kiq->iq", residuals, matrix @ moves)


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
        from sklearn.linear_model import Ridge

        penalty = max(self.penalty, LEAST_PENALTY)
        encoder = Encoder.of(features, True, self.splines, drop=int(not self.penalty))
        estimator: Any = Ridge(penalty)
        tolerance = 1e-4 if self.penalty else 1e-7
        if classes_of(target):
            estimator = _logistic(penalty, solver="newton-cholesky", tol=tolerance)
        values, classes = values_of(target), classes_of(target)
        fitted = Linear(
            estimator.fit(encoder.matrix(features), values, weights), encoder, classes, penalty
        )
        if self.products:
            residuals = (np.eye(classes)[values] if classes else values) - fitted.predict(features)
            weighted = residuals.reshape(len(values), -1).T * (1 if weights is None else weights)
            if (encoder := encoder.with_products(features, weighted.T)).products:
                estimator.fit(encoder.matrix(features), values, weights)
        return attrs.evolve(fitted, encoder=encoder)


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
        from sklearn import linear_model

        if self.penalty is None:
            return self._path().fit(features, target, weights, context)
        encoder, values = Encoder.of(features, scaled=True), values_of(target)
        shared = {"tol": 1e-3, "max_iter": 2000, "random_state": seed_from(context)}
        if classes_of(target):
            total = self.penalty * len(values)
            estimator = _logistic(total, l1_ratio=self.lasso, solver="saga", **shared)
        else:  # as if the target were standardised too
            lasso, ridge = self.lasso * values.std(), 1 - self.lasso
            estimator = linear_model.ElasticNet(
                self.penalty * (lasso + ridge), l1_ratio=lasso / (lasso + ridge), **shared
            )
        estimator.fit(encoder.matrix(features), values, weights)
        return Fitted(estimator, encoder, classes_of(target))
