"""Bayesian kernel machine regression."""

import exposura as ex

from .model import BKMR

__all__ = ["BKMR"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [BKMR]
