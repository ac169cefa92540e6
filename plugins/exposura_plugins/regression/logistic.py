"""The posterior of a logistic regression.

A normal approximation at the mode overstates risks when events are few, by more than the width of
an interval. Unless they are many, it only preconditions a Hamiltonian sampler, whose draws are
then close to independent.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np
from scipy.special import expit

import exposura as ex
from exposura import Array

PRIOR_SD = 5.0  # in log odds per SD of a column, or per level: it keeps a separated fit finite
INTERCEPT_SD = 50.0
CHAINS, WARMUP = 10, 30
MANY_EVENTS, MOST_VARIANCE = 50, 0.1  # for each coefficient; of any row's log odds
PATH, MOST_STEPS = 1.5, 40  # a quarter of an orbit of the standard normal


@attrs.frozen(eq=False)
class Posterior:
    """Its methods take coefficients with any leading axes."""

    matrix: Array
    outcome: Array
    precision: Array
    weights: Array

    def density(self, coefficients: Array) -> Array:
        linear = coefficients @ self.matrix.T
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        fit = linear @ (self.weights * self.outcome) - softplus @ self.weights
        return fit - coefficients**2 @ self.precision / 2

    def gradient(self, coefficients: Array) -> Array:
        """In single precision: it only steers proposals, which the exact density then judges."""
        matrix, signs, halves = self._single
        residuals = signs - np.tanh((coefficients / 2).astype(np.float32) @ matrix.T)
        return (residuals * halves) @ matrix - self.precision * coefficients

    @cached_property
    def _single(self) -> list[Array]:
        parts = self.matrix, 2 * self.outcome - 1, self.weights / 2
        return [np.asfortranarray(part, np.float32) for part in parts]

    def mode(self) -> tuple[Array, Array]:
        """And the curvature there."""
        likelihood = ex.Logistic.of(self.matrix, self.outcome, self.weights)
        best = likelihood.mode(self.precision)
        return best[0], likelihood.curvature(likelihood.at(best)[2]) + np.diag(self.precision)


def sample_logistic(matrix: Array, study: ex.Study, draws: int, context: ex.Context) -> Array:
    """The mode, and then draws. The matrix's first column is the intercept.

    A survey's draws come from the weighted likelihood, and are then stretched about the mode to
    the design's covariance.
    """
    spreads = np.r_[INTERCEPT_SD, np.full(matrix.shape[1] - 1, PRIOR_SD)]
    weights = study.survey_weights
    posterior = Posterior(matrix, study.outcomes, spreads**-2, weights)
    best, curvature = posterior.mode()
    fewer = min(study.outcomes.sum(), len(study) - study.outcomes.sum())
    errors = (
        _skewed_normal(posterior, best, curvature, draws, context.rng())
        if fewer >= MANY_EVENTS * len(best)
        else None
    )
    if errors is None:
        errors = _sample(posterior, best, curvature, draws, context) - best
    if study.surveyed:
        scores = matrix * (weights * (study.outcomes - expit(matrix @ best)))[:, None]
        stretch = _stretch(curvature, study.covariance(scores) + np.diag(posterior.precision))
        tails = study.degrees / context.rng("tails").chisquare(study.degrees, (draws, 1))
        errors = errors @ stretch * np.sqrt(tails)
    return np.vstack([best, best + errors])


def _skewed_normal(
    posterior: Posterior, best: Array, curvature: Array, draws: int, rng: np.random.Generator
) -> Array | None:
    """Normal errors around the mean that the posterior's skew gives; None if that is far out."""
    matrix = posterior.matrix
    inverse = np.linalg.inv(curvature)
    risks = expit(posterior.matrix @ best)
    variances = np.einsum("ij,ij->i", matrix @ inverse, matrix)
    if variances.max() > MOST_VARIANCE:  # a rare level, say
        return None
    shift = (
        -inverse
        @ (posterior.weights * risks * (1 - risks) * (1 - 2 * risks) * variances @ matrix)
        / 2
    )
    return shift + rng.standard_normal((draws, len(best))) @ np.linalg.cholesky(inverse).T


def _sample(
    posterior: Posterior, best: Array, curvature: Array, draws: int, context: ex.Context
) -> Array:
    kept, rounds = [], WARMUP + -(-draws // CHAINS)
    with context.task("Sampling", rounds) as counted:
        for current in itertools.islice(
            _hamiltonian(posterior, best, curvature, context.rng()), rounds
        ):
            kept.append(current)
            counted.advance()
    return np.vstack(kept[WARMUP:])[:draws]


def _stretch(curvature: Array, variance: Array) -> Array:
    """The least map from the inverse curvature to its sandwich around the scores' variance."""
    root = np.linalg.cholesky(curvature)
    inverse = np.linalg.inv(root)
    effects, axes = np.linalg.eigh(inverse @ variance @ inverse.T)
    return root @ (axes * np.sqrt(effects.clip(0))) @ axes.T @ inverse


def _hamiltonian(
    posterior: Posterior, start: Array, curvature: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """Every chain's position, round after round. The step size adapts during the warm-up."""
    root = np.linalg.inv(np.linalg.cholesky(curvature)).astype(float)
    current, step = np.tile(start, (CHAINS, 1)), PATH / 3
    density, gradient = posterior.density(current), posterior.gradient(current)
    for number in itertools.count():
        momentum = rng.standard_normal(current.shape)
        moved, slope, energy = current, gradient, (momentum**2).sum(axis=1) / 2 - density
        for _ in range(min(round(PATH / step), MOST_STEPS)):
            momentum = momentum + step / 2 * slope @ root.T
            moved = moved + step * momentum @ root
            slope = posterior.gradient(moved)
            momentum = momentum + step / 2 * slope @ root.T
        reached = posterior.density(moved)
        accepted = (momentum**2).sum(axis=1) / 2 - reached - energy < rng.exponential(size=CHAINS)
        current[accepted], density[accepted] = moved[accepted], reached[accepted]
        gradient[accepted] = slope[accepted]
        if number < WARMUP:
            step = min(step * np.exp(accepted.mean() - 0.85), PATH / 3)
        yield current.copy()
