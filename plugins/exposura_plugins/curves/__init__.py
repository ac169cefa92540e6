"""The curves and surfaces of a mixtures paper."""

import exposura as ex

from .estimand import ResponseCurves

__all__ = ["ResponseCurves"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [ResponseCurves]
