"""The learners `random_forest` and `boosting`."""

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from .base import Learner, classes_of, or_ones, seed_from, values_of
from .encoding import Encoder
from .portable import Portable, Tree

HELD_OUT = 6  # one row in so many tells boosting when to stop
RIDGE = 5.0  # on the values of its leaves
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
        trees = tuple(
            Tree(
                t.feature,
                t.threshold,
                t.children_left,
                t.children_right,
                t.value[:, 0] / self.trees,
            )
            for t in (one.tree_ for one in estimator.estimators_)
        )
        seen, zeros = (
            np.asarray(getattr(estimator, "classes_", []), np.intp),
            0 * trees[0].values[0],
        )
        return Portable(encoder, classes, seen, zeros, None, trees, logits=False, single=True)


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

    def learn(
        self, features: pd.DataFrame, target: pd.Series, weights: Array | None, context: ex.Context
    ) -> ex.Predictor:
        from .booster import Booster

        classes, values = classes_of(target), values_of(target)
        labels, clusters = values * bool(classes), ex.clusters_of(features)
        held = ex.make_folds(HELD_OUT, context.rng(), labels, clusters=clusters) == 0
        held &= not held.all()  # one cluster has all the rows
        if classes:
            held &= np.isin(values, values[~held])
        booster = Booster(self, features, target, or_ones(weights, target), held, RIDGE)
        while booster.grow():
            context.advance(0)
        return booster.predictor(booster.done)
