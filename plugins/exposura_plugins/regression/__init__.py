"""Regression: plain, or with a horseshoe prior."""

import exposura as ex

from .design import Basis, Design
from .glm import GLM
from .horseshoe import Horseshoe

__all__ = ["Basis", "Design", "GLM", "Horseshoe"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [GLM, Horseshoe]
