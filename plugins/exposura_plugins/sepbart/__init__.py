"""SepBART: separate forests for covariates, exposures and each modifier's interaction."""

import exposura as ex

from .model import SepBART

__all__ = ["SepBART"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [SepBART]
