"""Cross-fitting: predictions for each row from a learner that has not seen it."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .context import Context
from .draws import Array
from .interfaces import NuisanceLearner, Predictor
from .study import Study


def make_folds(count: int, rng: np.random.Generator, *labels: ArrayLike) -> NDArray[np.intp]:
    """A random fold for each row, with every combination of the labels spread evenly."""
    codes = [pd.factorize(np.asarray(label))[0] for label in labels]
    order = np.lexsort((rng.random(len(codes[0])), *codes[::-1]))
    return np.argsort(order) % min(count, len(order))


@attrs.frozen(eq=False, slots=False)
class CrossFitted(Predictor):
    """A predictor for each fold, which was fitted without it; or one that was fitted to all."""

    predictors: list[Predictor]
    folds: NDArray[np.intp]
    features: pd.DataFrame

    def held_out(self, features: pd.DataFrame | None = None) -> Array:
        """For the rows that were fitted, perhaps with some of their features changed."""
        if features is None:
            return self._own
        parts = [p.predict(features[self.folds == k]) for k, p in enumerate(self.predictors)]
        return np.concatenate(parts)[np.argsort(np.argsort(self.folds, kind="stable"))]

    def predict(self, features: pd.DataFrame) -> Array:
        """For any rows. Those that were fitted keep their held-out value; others get the mean."""
        known = self._by_features
        places = known.index.get_indexer(_hashes(features[self.features.columns]))
        values = known.to_numpy()[places].reshape(len(features), *self._own.shape[1:])
        if (new := places < 0).any():
            values[new] = np.mean([p.predict(features[new]) for p in self.predictors], axis=0)
        return values

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        return self.predictors[0].influence(features, target, weights, gradient)

    @cached_property
    def _own(self) -> Array:
        return self.held_out(self.features)

    @cached_property
    def _by_features(self) -> pd.DataFrame:
        return pd.DataFrame(self._own).groupby(_hashes(self.features)).mean()


def _hashes(features: pd.DataFrame) -> pd.Index:
    return pd.Index(pd.util.hash_pandas_object(features.assign(**{"": 0}), index=False))


def cross_fit(
    learner: NuisanceLearner,
    features: pd.DataFrame,
    target: pd.Series,
    weights: Array | None,
    folds: NDArray[np.intp] | int | None,
    context: Context,
) -> CrossFitted:
    """`folds` gives each row's fold, or their number. None is the learner's usual number."""
    if not isinstance(folds, np.ndarray):
        classes = isinstance(target.dtype, pd.CategoricalDtype)
        count = folds or learner.usual_folds
        folds = make_folds(count, context.rng("folds"), target if classes else [0] * len(target))
    weights = None if weights is None or np.ptp(weights) == 0 else weights
    if folds.any():
        predictors = learner.fit_folds(features, target, weights, folds, context)
    else:
        predictors = [learner.fit(features, target, weights, context)]
    return CrossFitted(predictors, folds, features)


def outcome_target(study: Study) -> pd.Series:
    """The outcome as a regression learner takes it: as two classes, if it is binary."""
    outcomes = study.table[study.outcome]
    return outcomes.astype(pd.CategoricalDtype([0.0, 1.0])) if study.binary else outcomes


def expected_outcome(predictions: Array) -> Array:
    """From what was learnt of an `outcome_target`."""
    return predictions[:, 1] if predictions.ndim == 2 else predictions
