"""Each cluster's random intercept, and its random slopes in the exposures.

Under the probit link their variances and the noise's add up to 1, so that the forest gives the risk
averaged over clusters, as it gives the mean of a continuous outcome.

Where clusters explain much, trees and intercepts could only creep past each other. The trees then
move with the intercepts integrated out, by whitening whatever they are compared with.
"""

import numpy as np
from numpy.random import Generator

from . import passes
from .compiling import kernel
from .layout import Clusters, Fitted, Floats, Forest, Outcome, Whitening
from .moves import accepts

STEPS = 4
LEAST_NOISE = 0.01  # of a probit latent's variance
SLOPES_VARIANCE = 0.1  # the prior mean of all slopes' variances together; the intercepts' is 1


@kernel
def gather(values: Floats, clusters: Clusters, effect: int, sums: Floats) -> None:
    """Sum the values times an effect's multiplier within each cluster."""
    layers, multiplier = clusters.layers, clusters.multipliers[effect]
    passes.fill(sums, 0.0)
    for k in range(len(layers) - 1):
        own, by = values[layers[k] : layers[k + 1]], multiplier[layers[k] : layers[k + 1]]
        for cluster in range(len(own)):
            sums[cluster] += own[cluster] * by[cluster]


@kernel
def spread(out: Floats, sign: float, values: Floats, clusters: Clusters, effect: int) -> None:
    """Add to each row its cluster's value, times an effect's multiplier."""
    layers, multiplier = clusters.layers, clusters.multipliers[effect]
    for k in range(len(layers) - 1):
        own, by = out[layers[k] : layers[k + 1]], multiplier[layers[k] : layers[k + 1]]
        for cluster in range(len(own)):
            own[cluster] += np.float32(sign) * values[cluster] * by[cluster]


@kernel
def whiten(values: Floats, whitening: Whitening, row: int) -> None:
    layers, shares, sums, out = whitening
    passes.fill(sums, 0.0)
    for k in range(len(layers) - 1):
        passes.add(sums[: layers[k + 1] - layers[k]], 1.0, values[layers[k] : layers[k + 1]])
    for cluster in range(len(sums)):
        sums[cluster] *= -shares[cluster]
    for k in range(len(layers) - 1):
        start, stop = layers[k], layers[k + 1]
        passes.sum_of(values[start:stop], sums, out[row, start:stop])


@kernel
def jump(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    """Draw each intercept from its prior and move its latents with it, if none changes its sign."""
    layers, steps, intercepts = outcome.clusters.layers, fitted.whitening.sums, forest.effects[0]
    for cluster in range(len(steps)):
        steps[cluster] = np.sqrt(forest.noise[1]) * rng.standard_normal() - intercepts[cluster]
    for k in range(len(layers) - 1):
        for row in range(layers[k], layers[k + 1]):
            moved = fitted.target[row] + outcome.offset + steps[row - layers[k]]
            if (moved > 0) != (outcome.values[row] > 0):
                steps[row - layers[k]] = 0
    spread(fitted.target, 1.0, steps, outcome.clusters, 0)
    passes.add(intercepts, 1.0, steps)


@kernel
def before_trees(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    if outcome.probit:
        jump(forest, outcome, fitted, rng)
    if outcome.clusters.collapsed:
        spread(fitted.residual, 1.0, forest.effects[0], outcome.clusters, 0)
        within, between, sizes = forest.noise[0], forest.noise[1], outcome.clusters.squares[0]
        for cluster in range(len(sizes)):
            kept = np.sqrt(within / (within + sizes[cluster] * between))
            fitted.whitening.shares[cluster] = (1 - kept) / sizes[cluster]


@kernel
def explained(within: float, between: float, squares: Floats, sums: Floats) -> float:
    """What effects of this variance add to the log likelihood, once integrated out."""
    total, square, variance, constant = 0.0, -1.0, 1.0, 0.0
    for cluster in range(len(squares)):
        if squares[cluster] != square:
            square = np.float64(squares[cluster])
            variance = within + square * between
            constant = np.log(variance / within)
        total += np.float64(sums[cluster]) ** 2 * between / (within * variance) - constant
    return total / 2


@kernel
def update_variance(
    forest: Forest, outcome: Outcome, fitted: Fitted, effect: int, rng: Generator
) -> None:
    """By a random walk on its log, under a half-normal prior on its root."""
    noise, squares, sums = forest.noise, outcome.clusters.squares[effect], fitted.whitening.sums
    typical = SLOPES_VARIANCE / (len(forest.effects) - 1) if effect else 1.0
    left = passes.dot(fitted.residual, fitted.residual)
    standing = explained(noise[0], noise[1 + effect], squares, sums)
    for _ in range(STEPS):
        step = 2 * rng.standard_normal() * 0.01 ** rng.random()
        change = noise[1 + effect] * np.expm1(step)
        within, between = noise[0] - change * outcome.probit, noise[1 + effect] + change
        if outcome.probit and within < LEAST_NOISE:
            continue
        rival = explained(within, between, squares, sums)
        plain = left * (1 / within - 1 / noise[0]) + len(outcome.values) * np.log(within / noise[0])
        if accepts(rival - standing + (step - change / typical - plain) / 2, rng):
            noise[0], noise[1 + effect], standing = within, between, rival


@kernel
def after_trees(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    """Draw each effect's variance without its values, and then the values."""
    clusters, sums, noise = outcome.clusters, fitted.whitening.sums, forest.noise
    for effect in range(len(forest.effects)):
        values = forest.effects[effect]
        if effect or not clusters.collapsed:
            spread(fitted.residual, 1.0, values, clusters, effect)
        gather(fitted.residual, clusters, effect, sums)
        update_variance(forest, outcome, fitted, effect, rng)
        for cluster in range(len(values)):
            between = noise[1 + effect]
            share = between / (noise[0] + clusters.squares[effect, cluster] * between)
            error = np.sqrt(share * noise[0]) * rng.standard_normal()
            values[cluster] = share * sums[cluster] + error
        spread(fitted.residual, -1.0, values, clusters, effect)
