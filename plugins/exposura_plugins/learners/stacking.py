"""The `super_learner` (van der Laan, Polley and Hubbard, 2007)."""

import itertools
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
        own = np.ascontiguousarray(predictions[:, np.arange(len(values)), values].clip(1e-12))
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

    def _library(
        self,
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array,
        folds: NDArray[np.intp],
        context: ex.Context,
    ) -> tuple[list[list[ex.Predictor]], Array]:
        """Each fold's fits of the learners; and learners x rows of held-out predictions."""
        learners, count, classes = (Mean(), *self.learners), folds.max() + 1, classes_of(target)

        def without(task: tuple[int, int], context: ex.Context) -> tuple[ex.Predictor, Array]:
            rows = (folds != task[1]) | (count == 1)
            own = weights[rows] if np.ptp(weights) else None
            fit = learners[task[0]].fit(features[rows], target[rows], own, context)
            return fit, fit.predict(features[folds == task[1]])

        tasks = list(itertools.product(range(len(learners)), range(count)))[::-1]  # dearest first
        fits: list[list[ex.Predictor]] = [[] for _ in range(count)]
        predictions = np.empty((len(learners), len(target), *[classes] * bool(classes)))
        done = context.map(without, tasks, remote=True)
        for (fit, values), (number, fold) in zip(done, tasks, strict=True):
            fits[fold].insert(0, fit)
            predictions[number, folds == fold] = values
        return fits, predictions

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        count = self.folds or (5 if len(target) < MANY_ROWS else 3)
        labels, clusters = values_of(target) * bool(classes_of(target)), ex.clusters_of(features)
        folds = ex.make_folds(count, context.rng("folds"), labels, clusters=clusters)
        _, predictions = self._library(features, target, or_ones(weights, target), folds, context)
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
        weights = or_ones(weights, target)
        fits, predictions = self._library(features, target, weights, folds, context)

        def blend(fold: int, context: ex.Context) -> ex.Predictor:
            rows = folds != fold
            return Blend(best_shares(predictions[:, rows], target[rows], weights[rows]), fits[fold])

        return list(context.map(blend, range(len(fits))))
