"""Nuisance learners. Importing them imports neither numba nor scikit-learn."""

import exposura as ex

from .balance import BalanceBoosting, standard_deviations
from .base import ScikitLearn
from .linear import ElasticNet, Regression
from .stacking import SuperLearner
from .trees import Boosting, RandomForest

__all__ = [
    "BalanceBoosting",
    "Boosting",
    "ElasticNet",
    "RandomForest",
    "Regression",
    "ScikitLearn",
    "SuperLearner",
    "standard_deviations",
]


@ex.hookimpl
def exposura_components() -> list[type[ex.NuisanceLearner]]:
    return [
        Regression,
        ElasticNet,
        RandomForest,
        Boosting,
        BalanceBoosting,
        SuperLearner,
        ScikitLearn,
    ]
