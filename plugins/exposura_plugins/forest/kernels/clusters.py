"""A random intercept for each cluster.

Under the probit link the variances within and between clusters add up to 1, so that the forest
gives the risk averaged over the intercepts, as it gives the mean of a continuous outcome.

Where clusters explain much, trees and intercepts could only creep past each other. The trees then
move with the intercepts integrated out, by whitening whatever they are compared with.
"""

import numpy as np
from numpy.random import Generator

from . import passes
from .compiling import kernel
from .layout import Fitted, Floats, Forest, Integers, Outcome, Whitening
from .moves import accepts

STEPS = 4
MOST_SHARED = 0.99  # of a probit latent's variance


@kernel
def gather(values: Floats, layers: Integers, sums: Floats) -> None:
    passes.fill(sums, 0.0)
    for k in range(len(layers) - 1):
        passes.add(sums[: layers[k + 1] - layers[k]], 1.0, values[layers[k] : layers[k + 1]])


@kernel
def spread(out: Floats, scale: float, values: Floats, layers: Integers) -> None:
    """Add to each row its cluster's value."""
    for k in range(len(layers) - 1):
        passes.add(out[layers[k] : layers[k + 1]], scale, values)


@kernel
def whiten(values: Floats, whitening: Whitening, row: int) -> None:
    layers, shares, sums, out = whitening
    gather(values, layers, sums)
    for cluster in range(len(sums)):
        sums[cluster] *= -shares[cluster]
    for k in range(len(layers) - 1):
        start, stop = layers[k], layers[k + 1]
        passes.sum_of(values[start:stop], sums, out[row, start:stop])


@kernel
def jump(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    """Draw each intercept from its prior and move its latents with it, if none changes its sign."""
    layers, steps, intercepts = outcome.clusters.layers, fitted.whitening.sums, forest.intercepts
    for cluster in range(len(steps)):
        steps[cluster] = np.sqrt(forest.noise[1]) * rng.standard_normal() - intercepts[cluster]
    for k in range(len(layers) - 1):
        for row in range(layers[k], layers[k + 1]):
            moved = fitted.target[row] + outcome.offset + steps[row - layers[k]]
            if (moved > 0) != (outcome.values[row] > 0):
                steps[row - layers[k]] = 0
    spread(fitted.target, 1.0, steps, layers)
    passes.add(intercepts, 1.0, steps)


@kernel
def before_trees(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    layers, sizes, collapsed = outcome.clusters
    if outcome.probit:
        jump(forest, outcome, fitted, rng)
    if collapsed:
        spread(fitted.residual, 1.0, forest.intercepts, layers)
        within, between = forest.noise[0], forest.noise[1]
        for cluster in range(len(sizes)):
            kept = np.sqrt(within / (within + sizes[cluster] * between))
            fitted.whitening.shares[cluster] = (1 - kept) / sizes[cluster]


@kernel
def density(within: float, between: float, sizes: Floats, sums: Floats, inner: float) -> float:
    """The log density of log(between) under a half-normal prior on its root, without intercepts.

    `inner` is the sum of squared residuals around their clusters' means.
    """
    total, size, variance, constant = inner / within + between - np.log(between), 0.0, 1.0, 0.0
    for cluster in range(len(sizes)):
        if sizes[cluster] != size:
            size = np.float64(sizes[cluster])
            variance = within + size * between
            constant = np.log(variance) + (size - 1) * np.log(within)
        total += constant + np.float64(sums[cluster]) ** 2 / (size * variance)
    return -0.5 * total


@kernel
def after_trees(forest: Forest, outcome: Outcome, fitted: Fitted, rng: Generator) -> None:
    """Draw the intercepts' variance without them, and then the intercepts."""
    (layers, sizes, collapsed), sums, noise = outcome.clusters, fitted.whitening.sums, forest.noise
    if not collapsed:
        spread(fitted.residual, 1.0, forest.intercepts, layers)
    gather(fitted.residual, layers, sums)
    inner = passes.dot(fitted.residual, fitted.residual)
    for cluster in range(len(sizes)):
        inner -= np.float64(sums[cluster]) ** 2 / sizes[cluster]
    inner *= outcome.probit  # otherwise it is a constant, and may be all rounding
    standing = density(noise[0], noise[1], sizes, sums, inner)
    for _ in range(STEPS):
        between = noise[1] * np.exp(2 * rng.standard_normal() * 0.01 ** rng.random())
        if outcome.probit and between > MOST_SHARED:
            continue
        within = 1 - between if outcome.probit else noise[0]
        rival = density(within, between, sizes, sums, inner)
        if accepts(rival - standing, rng):
            noise[0], noise[1], standing = within, between, rival
    for cluster in range(len(sizes)):
        share = noise[1] / (noise[0] + sizes[cluster] * noise[1])
        error = np.sqrt(share * noise[0]) * rng.standard_normal()
        forest.intercepts[cluster] = share * sums[cluster] + error
    spread(fitted.residual, -1.0, forest.intercepts, layers)
