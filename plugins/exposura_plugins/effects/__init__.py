"""The effect of one intervention against another: on average, by subgroup and by row."""

import exposura as ex

from .average import AverageEffect, Contrast
from .conditional import ConditionalEffect

__all__ = ["AverageEffect", "ConditionalEffect", "Contrast"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [AverageEffect, ConditionalEffect]
