"""The effect of one intervention against another: on average, by subgroup and by row."""

import exposura as ex

from .average import QUARTILES, AverageEffect, Contrast
from .conditional import ConditionalEffect
from .steps import held

__all__ = [
    "AverageEffect",
    "ConditionalEffect",
    "Contrast",
    "QUARTILES",
    "held",
]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [AverageEffect, ConditionalEffect]
