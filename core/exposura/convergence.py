"""R-hat and effective sample size, and what counts as converged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_RHAT = 1.05
MIN_ESS = 400
FEWEST_DRAWS = 8  # per chain; with fewer, convergence cannot be judged
RANKED_QUANTITIES = 64
BATCHES = 5  # per half of a chain

Array = NDArray[Any]  # of floats, whose width numpy's own types lose track of


def diagnose(draws: Array, members: int = 1) -> tuple[Array, Array]:
    """R-hat and effective sample size of quantities x chains x draws.

    A few quantities get the rank-normalised split R-hat and bulk ESS of Vehtari et al. (2021).
    At 2 ms each those are too slow for a table with a row per person, which gets the plain split
    R-hat and an ESS from batch means. Each of several `members` counts towards that.
    """
    quantities, chains, length = draws.shape
    rhat, ess = np.full((2, quantities), np.nan)
    if length < FEWEST_DRAWS:
        return rhat, ess
    halves = draws[..., length % 2 :].reshape(quantities, 2 * chains, length // 2)
    moving = np.ptp(draws, axis=(1, 2)) != 0
    rhat[~moving], ess[~moving] = 1, np.inf  # a constant is known exactly
    with np.errstate(divide="ignore", invalid="ignore"):
        if quantities * members > RANKED_QUANTITIES:
            rhat[moving], ess[moving] = (values[moving] for values in _by_batches(halves))
        elif moving.any():
            from arviz_stats.base import array_stats  # most of a second to import

            rhat[moving] = array_stats.rhat((draws if chains > 1 else halves)[moving])
            ess[moving] = array_stats.ess(draws[moving])
    return rhat, ess


def pool(rhats: Array, sizes: Array) -> tuple[Array, Array]:
    """From members x quantities. Members differ by design, so chains are compared within each.

    R-hat² averages the members' ratios of variances; the ESS is that of the mean of their means.
    """
    with np.errstate(divide="ignore"):
        return np.sqrt(np.mean(rhats**2, axis=0)), len(sizes) / np.mean(1 / sizes, axis=0)


def _by_batches(halves: Array) -> tuple[Array, Array]:
    quantities, count, length = halves.shape
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    between = halves.mean(axis=2).var(axis=1, ddof=1)
    variance = within * (length - 1) / length + between
    batches = min(BATCHES, length)
    means = halves[..., length % batches :].reshape(quantities, count * batches, -1).mean(axis=2)
    # Batches that are long enough vary no less than whole half-chains say that they should.
    error = np.maximum(means.var(axis=1, ddof=1) / (count * batches), between / (2 * count))
    return np.sqrt(variance / within), variance / error


def converged(rhat: Array, ess: Array) -> NDArray[np.bool_]:
    return (rhat <= MAX_RHAT) & (ess >= MIN_ESS)
