"""Safe limits for a mixture: searching for a region of the exposures, and its effect."""

import exposura as ex

from .estimand import RegionalEffect
from .searches import Exhaustive, Greedy

__all__ = ["Exhaustive", "Greedy", "RegionalEffect"]


@ex.hookimpl
def exposura_components() -> list[type[ex.SearchStrategy] | type[ex.Estimand]]:
    return [Greedy, Exhaustive, RegionalEffect]
