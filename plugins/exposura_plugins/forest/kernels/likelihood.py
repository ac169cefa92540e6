"""The step that ties the forest to the outcome: a noise variance, or probit latents."""

import numpy as np
from numpy.random import Generator

from . import passes
from .compiling import kernel
from .layout import Fitted, Outcome

# An inverse chi-square prior with 90% of its mass below the rough guess at the variance.
NOISE_DEGREES = 3.0
NOISE_SQUARES = 0.5844


@kernel
def draw_noise(fitted: Fitted, outcome: Outcome, rows: int, rng: Generator) -> float:
    squares = NOISE_SQUARES * outcome.rough_noise + passes.dot(fitted.residual, fitted.residual)
    return squares / (2 * rng.standard_gamma((NOISE_DEGREES + rows) / 2))


@kernel
def normal_above(bound: float, rng: Generator) -> float:
    """A standard normal draw above a bound, by rejection; in the tail, from an exponential."""
    if bound < 0:
        while True:
            value = rng.standard_normal()
            if value > bound:
                return value
    rate = 0.5 * (bound + np.sqrt(bound * bound + 4))
    while True:
        value = bound + rng.standard_exponential() / rate
        if 2 * rng.standard_exponential() > (value - rate) ** 2:
            return value


@kernel
def draw_latents(fitted: Fitted, outcome: Outcome, rows: int, noise: float, rng: Generator) -> None:
    spread = np.sqrt(noise)
    for i in range(rows):
        fit, sign = fitted.target[i] - fitted.residual[i], 2 * outcome.values[i] - 1
        fitted.residual[i] = (
            sign * spread * normal_above(-sign * (fit + outcome.offset) / spread, rng)
        )
        fitted.target[i] = fit + fitted.residual[i]
