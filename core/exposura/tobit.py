"""Values below a detection limit, from a censored regression on the other columns.

The shape of the unseen tail is an assumption. Concentrations are taken to be normal after a power
between 0 (the log) and 1, which the detected values choose. A column that reaches zero or below is
taken as it is.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import boxcox, inv_boxcox, log_ndtr, ndtr, ndtri

from .draws import Array

POWERS = np.array([0, 1 / 3, 2 / 3, 1])
PENALTY, MOST_ROUNDS, SETTLED = 2.0, 200, 1e-3


def draw_below(
    values: Array,
    below: NDArray[np.bool_],
    matrix: Array,
    wanted: NDArray[np.intp],
    limits: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """`wanted` rows x `count` values under their `limits`.

    `values` holds the limit in rows that are `below` it. The matrix's first column is the constant.
    A Bayesian bootstrap carries the uncertainty of the regression and of the power.
    """
    positive, weights = values.min() > 0, rng.exponential(size=len(values))
    unit = np.exp(np.average(np.log(values[~below]), weights=weights[~below])) if positive else 1
    powers = POWERS if positive else np.ones(1)
    bent = boxcox(values / unit, powers[:, None]) if positive else values[None]
    means, spreads, densities = _fit(bent, below, matrix, weights / weights.mean())
    best = densities.argmax()  # in that unit, every power's Jacobian is 1
    mean, spread, power = means[best, wanted, None], spreads[best], powers[best]
    top = (boxcox(limits / unit, power) if positive else limits)[:, None]
    bottom = -1 / power if positive and power else -np.inf
    low, high = (ndtr(((end - mean) / spread).clip(-30)) for end in (bottom, top))
    drawn = mean + spread * ndtri(high - (high - low) * rng.random((len(wanted), count)))
    drawn = np.minimum(drawn, top)
    if positive:
        drawn = unit * inv_boxcox(np.maximum(drawn, bottom * (1 - 1e-3)), power)
    return np.minimum(drawn, np.nextafter(limits, -np.inf)[:, None])


def _fit(
    values: Array, below: NDArray[np.bool_], matrix: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """By EM, for each row of `values`: the rows' means, the residual SD and the log likelihood."""
    weighted, centres = matrix.T * weights, values.mean(axis=1, keepdims=True)
    gram, values = np.dot(weighted, matrix), values - centres
    inverse = np.linalg.inv(gram + PENALTY * np.diag(np.arange(len(gram)) > 0))
    rows, seen = len(weights) - min(len(gram), len(weights) / 2), values * ~below
    # The rounds need only these sums over the detected rows.
    products, squares = np.dot(seen, weighted.T), seen**2 @ weights
    limits, own, own_weights = values[:, below], matrix[below], weights[below]
    filled, hidden = limits, np.zeros(len(values))
    for _ in range(MOST_ROUNDS):
        sums = products + np.dot(filled * own_weights, own)
        slopes = sums @ inverse
        left = squares + filled**2 @ own_weights + (slopes * (slopes @ gram - 2 * sums)).sum(axis=1)
        means, spreads = slopes @ own.T, np.sqrt((left + hidden) / rows)[:, None]
        scores = (limits - means) / spreads
        logs = log_ndtr(scores)
        pulls = np.exp(-(scores**2) / 2 - logs) / np.sqrt(2 * np.pi)
        before, filled = filled, means - spreads * pulls
        hidden = (spreads**2 * (1 - scores * pulls - pulls**2).clip(0)) @ own_weights
        if np.abs((filled - before) / spreads).mean(axis=1).max() < SETTLED:
            break
    means = slopes @ matrix.T
    densities = -(((values - means) / spreads) ** 2) / 2 - np.log(spreads)
    return means + centres, spreads[:, 0], densities @ (weights * ~below) + logs @ own_weights
