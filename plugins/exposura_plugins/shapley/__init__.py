"""Shapley values: an attributable fraction, or any joint effect, split among the exposures."""

import exposura as ex

from .estimand import Shapley

__all__ = ["Shapley"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [Shapley]
