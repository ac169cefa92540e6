"""The `super_learner` (van der Laan, Polley and Hubbard, 2007)."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .base import Constant, Learner, classes_of, or_ones, values_of

LIBRARY = (
    {"use": "glm", "penalty": 0.1},
    {"use": "glm", "splines": True, "products": True, "penalty": 3.0},
    "boosting",
)
ROUNDS, MANY_ROWS = 100, 2000
NEGLIGIBLE = 1e-3


@attrs.frozen
class Mean(Learner):
    name = "mean"

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        return Constant.of(target, weights)


@ex.savable
@attrs.frozen(eq=False)
class Blend(ex.Predictor):
    shares: Array
    predictors: list[ex.Predictor]

    def _parts(self) -> list[tuple[float, ex.Predictor]]:
        return [pair for pair in zip(self.shares, self.predictors, strict=True) if pair[0]]

    def predict(self, features: pd.DataFrame) -> Array:
        return np.sum([share * one.predict(features) for share, one in self._parts()], axis=0)

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        given = features, target, weights, gradient
        return np.sum([share * one.influence(*given) for share, one in self._parts()], axis=0)


def best_shares(predictions: Array, target: pd.Series, weights: Array) -> Array:
    """The blend of learners x rows of predictions with the least squared error or log loss."""
    from scipy.optimize import nnls

    values = values_of(target)
    if classes_of(target):
        own = predictions[:, np.arange(len(values)), values].clip(1e-12).copy()
        shares = np.full(len(own), 1 / len(own))
        for _ in range(ROUNDS):  # the EM algorithm for a mixture, in overlong steps
            shares *= (np.dot(own, weights / (shares @ own)) / weights.sum()) ** 2
            shares /= shares.sum()
    else:  # a heavy last equation makes the shares add up to 1
        errors = (predictions - values).T * np.sqrt(weights)[:, None]
        heavy = np.full(len(predictions), 100 * np.linalg.norm(errors) + 1e-300)
        shares = nnls(np.vstack([errors, heavy]), np.r_[np.zeros(len(values)), heavy[0]])[0]
    shares = shares * (shares > NEGLIGIBLE)
    return shares / shares.sum()


def _as_learners(given: Any) -> tuple[ex.NuisanceLearner, ...]:
    if not isinstance(given, list | tuple) or not given:
        raise ex.InputError(f"`learners` must be a list of learners, not {given!r}.")
    return tuple(ex.build("learner", one) for one in given)


@attrs.frozen(kw_only=True)
class SuperLearner(Learner):
    """The blend of several learners, and the plain mean, that predicts held-out rows best.

    Args:
        learners: By default, regression on main effects, on splines and products, and boosting.
        folds: Of the cross-validation: 5, or 3 for many rows. If it is itself cross-fitted, it
            uses those folds.
    """

    name = "super_learner"

    learners: tuple[ex.NuisanceLearner, ...] = attrs.field(default=LIBRARY, converter=_as_learners)
    folds: int | None = ex.settings.count(None, least=2)

    def check_target(self, classes: int, weighted: bool) -> None:
        for learner in self.learners:
            learner.check_target(classes, weighted)

    def _library(self, *given: Any, context: ex.Context) -> tuple[list[ex.CrossFitted], Array]:
        features, target, weights, folds = given
        fits = []
        for learner in (Mean(), *self.learners):
            fits.append(ex.cross_fit(learner, features, target, weights, folds, context))
            folds = fits[0].folds
        return fits, np.array([fit.held_out() for fit in fits])

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        folds = self.folds or (5 if len(target) < MANY_ROWS else 3)
        _, predictions = self._library(features, target, weights, folds, context=context)
        shares = best_shares(predictions, target, or_ones(weights, target))
        chosen = [one for one, share in zip((Mean(), *self.learners), shares, strict=True) if share]
        refits = [learner.fit(features, target, weights, context) for learner in chosen]
        return Blend(shares[shares > 0], refits)

    def fit_folds(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array | None,
        folds: NDArray[np.intp],
        context: ex.Context,
    ) -> list[ex.Predictor]:
        """Each fold's blend is judged on the others, so that no folds are needed within folds."""
        fits, predictions = self._library(features, target, weights, folds, context=context)

        def blend(fold: int, context: ex.Context) -> ex.Predictor:
            rows = folds != fold
            shares = best_shares(predictions[:, rows], target[rows], or_ones(weights, target)[rows])
            return Blend(shares, [fit.predictors[fold] for fit in fits])

        return list(context.map(blend, range(folds.max() + 1)))
