"""The Bayesian causal forest for exposures with ordered levels."""

import exposura as ex

from .model import CausalForest

__all__ = ["CausalForest"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [CausalForest]
