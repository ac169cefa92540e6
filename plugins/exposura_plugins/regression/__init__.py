"""Linear and logistic regression."""

import exposura as ex

from .glm import GLM

__all__ = ["GLM"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [GLM]
