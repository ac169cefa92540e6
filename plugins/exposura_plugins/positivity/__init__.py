"""Whether people like these could have had the exposures that a contrast gives them."""

import exposura as ex

from .estimand import Positivity

__all__ = ["Positivity"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [Positivity]
