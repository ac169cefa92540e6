"""The targeting step of TMLE (van der Laan and Rubin, 2006)."""

import numpy as np
from scipy.special import expit, logit

from .draws import Array

MARGIN = 1e-5
FURTHEST = 40.0


def least_chance(rows: int, share: float) -> float:
    """The floor under propensity scores (Gruber et al., 2022), kept well below an arm's share."""
    return float(min(5 / (np.sqrt(rows) * np.log(rows)), share / 10))


def targeted_mean(
    outcomes: Array,
    regression: Array,
    ratios: Array,
    population: Array,
    leverage: Array | float = 0.0,
) -> tuple[float, Array]:
    """A mean outcome under a treatment, and each row's part in its error.

    The regression is shifted on the logit scale of the outcome's range until its residuals,
    weighted to the population, add up to nothing.

    Args:
        regression: Each row's expected outcome under the treatment.
        ratios: The weights that make the treated stand for the population; 0 for other rows.
        population: Each row's own weight in that population.
        leverage: Each row's pull on its own fitted value, which its residual is corrected for.
    """
    from scipy.optimize import brentq

    low, span = outcomes.min(), np.ptp(outcomes)
    scaled = (outcomes - low) / span
    start = logit(((regression - low) / span).clip(MARGIN, 1 - MARGIN))

    def left(shift: float) -> float:
        return float(ratios @ (scaled - expit(start + shift)))

    if left(-FURTHEST) <= 0 or left(FURTHEST) >= 0:  # the treated all have one extreme outcome
        shift = np.copysign(FURTHEST, left(0))
    else:
        shift = brentq(left, -FURTHEST, FURTHEST)
    updated = low + span * expit(start + shift)
    mean = float(np.average(updated, weights=population))
    residuals = (outcomes - updated) / np.maximum(1 - leverage, 0.1)
    return mean, (ratios * residuals + population * (updated - mean)) / population.sum()
