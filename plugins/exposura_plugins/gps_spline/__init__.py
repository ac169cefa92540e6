"""Regression adjustment with a multivariate spline of the generalised propensity scores."""

import exposura as ex

from .model import GPSSpline

__all__ = ["GPSSpline"]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [GPSSpline]
