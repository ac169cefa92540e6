"""Which exposures drive a mixture's effect, and which covariates its heterogeneity."""

import exposura as ex

from .estimands import ExposureImportance, HeterogeneityImportance

__all__ = ["ExposureImportance", "HeterogeneityImportance"]


@ex.hookimpl
def exposura_components() -> list[type[ex.Estimand]]:
    return [HeterogeneityImportance, ExposureImportance]
