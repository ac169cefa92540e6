"""Patterns among many correlated exposures, by a Bayesian factor model."""

import exposura as ex

from .mapping import Factors

__all__ = ["Factors"]


@ex.hookimpl
def exposura_components() -> list[type[ex.ExposureMapping]]:
    return [Factors]
