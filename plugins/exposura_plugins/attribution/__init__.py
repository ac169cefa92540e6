"""Risk factors for a binary outcome: relative risks and attributable fractions."""

import exposura as ex

from .fraction import AgainstProfile, AttributableFraction
from .relative import RelativeRisks, e_value

__all__ = ["AgainstProfile", "AttributableFraction", "RelativeRisks", "e_value"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [RelativeRisks, AttributableFraction]
