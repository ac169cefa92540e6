"""What the learners share, and `scikit_learn`, which wraps any estimator."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .encoding import Encoder


def classes_of(target: pd.Series) -> int:
    """0 for a mean."""
    return len(target.cat.categories) if isinstance(target.dtype, pd.CategoricalDtype) else 0


def values_of(target: pd.Series) -> NDArray[Any]:
    return np.asarray(target.cat.codes if classes_of(target) else target)


def seen_classes(target: pd.Series) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The classes that have rows, and each row's place among them."""
    codes = values_of(target)
    seen = np.flatnonzero(np.bincount(codes))
    return seen, seen.searchsorted(codes)


def or_ones(weights: Array | None, target: pd.Series) -> Array:
    return np.ones(len(target)) if weights is None else weights


@ex.savable
@attrs.frozen(eq=False)
class Constant(ex.Predictor):
    value: Array

    @classmethod
    def of(cls, target: pd.Series, weights: Array | None) -> "Constant":
        values, classes = values_of(target), classes_of(target)
        return cls(np.average(np.eye(classes)[values] if classes else values, 0, weights))

    def predict(self, features: pd.DataFrame) -> Array:
        return np.full((len(features), *self.value.shape), self.value)


class Learner(ex.NuisanceLearner):
    """A learner that is spared the targets and features from which nothing can be learnt."""

    def fit(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        context.advance(0)
        if target.nunique() < 2 or not len(features.columns):
            return Constant.of(target, weights)
        relative = None if weights is None else weights / weights.mean()
        return self.learn(features, target, relative, context)

    @abstractmethod
    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor: ...


def seed_from(context: ex.Context) -> int:
    return int(context.rng("estimator").integers(1 << 31))


@functools.cache
def _pools() -> Any:
    import sklearn.ensemble  # noqa: F401 (loads its OpenMP library)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _one_thread() -> Any:
    """Workers are the only parallelism, and OpenMP must be told so in each of them."""
    return _pools().limit(limits=1)


def _as_estimator(given: Any) -> Any:
    if not isinstance(given, str):
        if isinstance(given, type) or not hasattr(given, "get_params"):
            raise ex.InputError(f"`estimator` must be a scikit-learn estimator, not {given!r}.")
        return given
    from sklearn.utils import all_estimators

    known = dict(all_estimators(["classifier", "regressor"]))
    ex.require_known([given], known, "scikit-learn estimator")
    return known[given]()


def _last_step(estimator: Any) -> tuple[str, Any]:
    """Of a pipeline, with the prefix of its parameters."""
    name, last = getattr(estimator, "steps", [("", estimator)])[-1]
    return f"{name}__" * bool(name), last


@attrs.frozen(eq=False)
class _Foreign(ex.Predictor):
    """An estimator behind its encoder. A class that it never saw gets no chance."""

    estimator: Any
    encoder: Encoder
    classes: int

    def for_saving(self) -> Any:
        return self.estimator  # which is refused by name

    def inputs(self, features: pd.DataFrame) -> pd.DataFrame:
        from sklearn.compose import ColumnTransformer

        parts = self.estimator.get_params().values()
        if any(isinstance(part, ColumnTransformer) for part in parts):
            return features[list(self.encoder.names)]
        return pd.DataFrame(self.encoder.columns(features), dtype=float)

    def chances(self, inputs: Any) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(inputs)
        share = self.estimator.predict(inputs).clip(0, 1)
        return np.column_stack([1 - share, share])

    def predict(self, features: pd.DataFrame) -> Array:
        with _one_thread():
            inputs = self.inputs(features)
            if not self.classes:
                return np.asarray(self.estimator.predict(inputs), float).ravel()
            chances = np.zeros((len(features), self.classes))
            chances[:, getattr(self.estimator, "classes_", [0, 1])] = self.chances(inputs)
            return chances


@ex.savable
@attrs.frozen
class _Named:
    estimator: str
    settings: Mapping[str, Any]

    def loaded(self, study: ex.Study) -> "ScikitLearn":
        return ScikitLearn(self.estimator, self.settings)


@attrs.frozen
class ScikitLearn(Learner):
    """Any scikit-learn estimator, given a table of the numeric columns and indicators of levels.

    A pipeline with a `ColumnTransformer` is given the columns as they are.

    Args:
        estimator: The object, which is cloned for each fit, or the name of one of scikit-learn's.
        settings: Parameters to set on it.
    """

    name = "scikit_learn"

    estimator: Any = attrs.field(converter=_as_estimator)
    settings: Mapping[str, Any] = attrs.Factory(dict)

    def __attrs_post_init__(self) -> None:
        ex.require_known(self.settings, self.estimator.get_params(), "parameter in `settings`:")

    def for_saving(self) -> Any:
        """One of scikit-learn's own estimators is saved as its name and parameters."""
        if not type(self.estimator).__module__.startswith("sklearn."):
            return self
        changed = {**self.estimator.get_params(deep=False), **self.settings}
        return _Named(type(self.estimator).__name__, changed)

    def check_target(self, classes: int, weighted: bool) -> None:
        from sklearn.base import is_classifier
        from sklearn.utils.validation import has_fit_parameter

        estimator, name = self._fresh(0), type(self.estimator).__name__
        if is_classifier(estimator) and not classes:
            raise ex.InputError(f"{name} is a classifier, but the outcome is continuous.")
        if (classes > 2 or is_classifier(estimator)) and not hasattr(estimator, "predict_proba"):
            raise ex.InputError(f"{name} has no `predict_proba`, so it gives no probabilities.")
        if weighted and not has_fit_parameter(_last_step(estimator)[1], "sample_weight"):
            raise ex.InputError(f"{name} takes no `sample_weight`, which this design needs.")

    def _fresh(self, seed: int) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator).set_params(**self.settings)
        unset = [name for name, value in estimator.get_params().items() if value is None]
        for part in estimator.get_params().values():  # a splitter of folds has no `set_params`
            if getattr(part, "shuffle", True) and getattr(part, "random_state", 0) is None:
                part.random_state = seed
        return estimator.set_params(**{n: seed for n in unset if n.endswith("random_state")})

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        fitted = _Foreign(self._fresh(seed_from(context)), Encoder.of(features), classes_of(target))
        options = (
            {} if weights is None else {f"{_last_step(fitted.estimator)[0]}sample_weight": weights}
        )
        with _one_thread():
            fitted.estimator.fit(fitted.inputs(features), values_of(target), **options)
        return fitted
