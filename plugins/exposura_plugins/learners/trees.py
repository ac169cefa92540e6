"""The learners `random_forest` and `boosting`."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from .base import Fitted, Learner, classes_of, seed_from, values_of
from .encoding import Encoder

HELD_OUT = 6  # one row in so many tells boosting when to stop
MOST_DRAWN = 20_000  # rows for each tree of a forest


@attrs.frozen(kw_only=True)
class RandomForest(Learner):
    """A random forest, with leaves large enough to give probabilities.

    Args:
        trees: How many.
        min_size: Of a leaf. By default 5 rows for a mean, and 20 for probabilities.
    """

    name = "random_forest"

    trees: int = ex.settings.count(200)
    min_size: int | None = ex.settings.count(None)

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        classes, encoder = classes_of(target), Encoder.of(features)
        estimator = (RandomForestClassifier if classes else RandomForestRegressor)(
            self.trees,
            min_samples_leaf=self.min_size or (20 if classes else 5),
            max_features=0.4,
            max_samples=min(len(target), MOST_DRAWN),
            random_state=seed_from(context),
        )
        estimator.fit(encoder.matrix(features), values_of(target), weights)
        return Fitted(estimator, encoder, classes)


@attrs.frozen(kw_only=True)
class Boosting(Learner):
    """Gradient-boosted trees, stopped when held-out rows gain no more.

    Args:
        trees: The most rounds.
        depth: Of each tree.
        rate: The share of each tree that is added.
    """

    name = "boosting"

    trees: int = ex.settings.count(300)
    depth: int = ex.settings.count(3)
    rate: float = ex.settings.number(0.15, 0, 1)

    def estimator(self, target: pd.Series, context: ex.Context, **more: Any) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = (
            HistGradientBoostingClassifier if classes_of(target) else HistGradientBoostingRegressor
        )
        return kind(
            learning_rate=self.rate,
            max_iter=self.trees,
            max_depth=self.depth,
            min_samples_leaf=10,
            max_bins=63,
            random_state=seed_from(context),
            **more,
        )

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        classes, encoder, values = classes_of(target), Encoder.of(features), values_of(target)
        labels, clusters = values * bool(classes), ex.clusters_of(features)
        held = ex.make_folds(HELD_OUT, context.rng(), labels, clusters=clusters) == 0
        held &= np.isin(values, values[~held]) | (not classes)
        matrix = encoder.matrix(features)
        weights = np.ones(len(values)) if weights is None else weights
        tolerance = 1e-4 * (1 if classes else values.var())
        stopping = {"early_stopping": True, "n_iter_no_change": 8, "tol": tolerance}
        estimator = self.estimator(target, context, l2_regularization=5, **stopping)
        # Given weights, scikit-learn finds its bins far more slowly.
        own = (
            {}
            if np.ptp(weights) == 0
            else {"sample_weight": weights[~held], "sample_weight_val": weights[held]}
        )
        estimator.fit(matrix[~held], values[~held], X_val=matrix[held], y_val=values[held], **own)
        return Fitted(estimator, encoder, classes)
