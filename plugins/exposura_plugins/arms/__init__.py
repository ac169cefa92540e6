"""Comparing the arms of a treatment: by a model, by weighting, or by both."""

import exposura as ex

from .levels import LevelEffects
from .propensity import Propensity, trim_field, trimmed
from .targeted import TargetedEffects
from .weighted import WeightedEffects

__all__ = [
    "LevelEffects",
    "Propensity",
    "TargetedEffects",
    "WeightedEffects",
    "trim_field",
    "trimmed",
]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [LevelEffects, WeightedEffects, TargetedEffects]
