"""Cross-fitting: predictions for each row from a learner that has not seen it."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .context import Context
from .draws import Array
from .interfaces import NuisanceLearner, Predictor
from .state import savable
from .study import Study
from .study.survey import UNIT

LEAST_COMMON = 5


def clusters_of(rows: pd.DataFrame | pd.Series) -> NDArray[np.intp] | None:
    """Of rows from `Study.by_cluster`, if the study has any."""
    return rows.index.to_numpy() if rows.index.name == UNIT else None


def make_folds(
    count: int,
    rng: np.random.Generator,
    *labels: ArrayLike,
    clusters: NDArray[np.intp] | None = None,
) -> NDArray[np.intp]:
    """A random fold for each row, with every combination of the labels spread evenly.

    Clusters stay whole, and each goes by the rarest value that it has of each label.
    """
    codes = [pd.factorize(np.asarray(label))[0] for label in labels]
    if clusters is not None:
        own = np.unique(clusters, return_inverse=True)[1]
        rarities = (np.bincount(code).argsort(kind="stable").argsort()[code] for code in codes)
        return make_folds(count, rng, *(pd.Series(r).groupby(own).min() for r in rarities))[own]
    order = np.lexsort((rng.random(len(codes[0])), *codes[::-1]))
    folds = np.empty_like(order)
    folds[order] = np.arange(len(order)) % min(count, len(order))
    return folds


@savable
@attrs.frozen(eq=False, slots=False)
class CrossFitted(Predictor):
    """A predictor for each fold, which was fitted without it; or one that was fitted to all.

    A saved one has no `features`, but the hashes and values of combinations that were `common`.
    """

    predictors: list[Predictor]
    folds: NDArray[np.intp]
    features: pd.DataFrame
    common: tuple[NDArray[np.uint64], Array] | None = None

    def for_saving(self) -> "CrossFitted":
        if not len(self.features):
            return self
        counts = _hashes(self.features).value_counts()
        known = self._by_features.loc[counts.index[counts >= LEAST_COMMON]]
        common = known.index.to_numpy(), known.to_numpy()
        return CrossFitted(self.predictors, self.folds, self.features.iloc[:0], common)

    def loaded(self, study: Study) -> "CrossFitted":
        features = study.by_cluster[list(self.features.columns)]
        return attrs.evolve(self, features=features)

    def held_out(self, features: pd.DataFrame | None = None) -> Array:
        """For the rows that were fitted, perhaps with some of their features changed."""
        if features is None:
            return self._own
        parts = [p.predict(features[self.folds == k]) for k, p in enumerate(self.predictors)]
        values = np.empty((len(features), *parts[0].shape[1:]))
        for fold, part in enumerate(parts):
            values[self.folds == fold] = part
        return values

    def predict(self, features: pd.DataFrame) -> Array:
        """For any rows. Those that were fitted keep their held-out value; others get the mean."""
        known = self._by_features
        places = known.index.get_indexer(_hashes(features[self.features.columns]))
        values, new = np.empty((len(features), known.shape[1])), places < 0
        values[~new] = known.to_numpy()[places[~new]]
        if new.any():
            each = [predictor.predict(features[new]) for predictor in self.predictors]
            values[new] = np.mean(each, axis=0).reshape(new.sum(), -1)
        return values if values.shape[1] > 1 else values[:, 0]

    def influence(
        self, features: pd.DataFrame, target: pd.Series, weights: Array, gradient: Array
    ) -> Array:
        return self.predictors[0].influence(features, target, weights, gradient)

    @cached_property
    def _own(self) -> Array:
        return self.held_out(self.features)

    @cached_property
    def _by_features(self) -> pd.DataFrame:
        if self.common is not None and not len(self.features):
            return pd.DataFrame(self.common[1], self.common[0])
        return pd.DataFrame(self._own).groupby(_hashes(self.features)).mean()


def _hashes(features: pd.DataFrame) -> pd.Index:
    """Adding zero makes -0 into 0, which some versions of pandas would tell apart."""
    unsigned = {n: own + 0.0 if own.dtype == float else own for n, own in features.items()}
    table = pd.DataFrame(unsigned | {"": 0}, features.index)
    return pd.Index(pd.util.hash_pandas_object(table, index=False))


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
        labels = target if classes else [0] * len(target)
        folds = make_folds(count, context.rng("folds"), labels, clusters=clusters_of(features))
    weights = None if weights is None or np.ptp(weights) == 0 else weights
    folds = folds * bool(len(features.columns))  # a constant cannot overfit
    if folds.any():
        predictors = learner.fit_folds(features, target, weights, folds, context)
    else:
        predictors = [learner.fit(features, target, weights, context)]
    return CrossFitted(predictors, folds, features)


def outcome_target(study: Study) -> pd.Series:
    """The outcome as a regression learner takes it: as two classes, if it is binary."""
    outcomes = study.by_cluster[study.outcome]
    return outcomes.astype(pd.CategoricalDtype([0.0, 1.0])) if study.binary else outcomes


def expected_outcome(predictions: Array) -> Array:
    """From what was learnt of an `outcome_target`."""
    return predictions[:, 1] if predictions.ndim == 2 else predictions
