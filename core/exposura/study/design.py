"""How a study's rows were drawn from the population."""

import numbers
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, require_known

DesignName: TypeAlias = Literal["cohort", "case_control"]
# Stands in for an unknown prevalence. Every ratio is then that of a rare outcome: an odds ratio.
VANISHING = 1e-6


def design_of(design: str | None, prevalence: float | None, binary: bool) -> DesignName:
    require_known([design or "cohort"], ["cohort", "case_control"], "design")
    if prevalence is None and design != "case_control":
        return "cohort"
    if design == "cohort":
        raise InputError("A cohort shows its own prevalence; `prevalence` is for `case_control`.")
    if prevalence is not None and not (isinstance(prevalence, numbers.Real) and 0 < prevalence < 1):
        raise InputError(
            f"`prevalence` must lie between 0 and 1, such as 0.02 for 2%; not {prevalence!r}."
        )
    if not binary:
        raise InputError("A case-control study needs an outcome with two values.")
    return "case_control"


def case_weights(prevalence: float | None, share: float) -> NDArray[np.float64]:
    """How many people a control and a case stand for, where cases are `share` of the rows."""
    prevalence = prevalence or VANISHING
    return np.array([(1 - prevalence) / (1 - share), prevalence / share])


def scale_odds(risks: NDArray[np.float64], factor: float) -> NDArray[np.float64]:
    """Risks whose odds are `factor` times as high: a shift of the logit."""
    below = risks * (1 - 1 / factor)
    below += 1 / factor
    return np.divide(risks, below, out=below)
