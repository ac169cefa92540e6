"""The regression on the scores, and how its errors reach the arms' means."""

import attrs
import numpy as np
from scipy.special import logit

import exposura as ex
from exposura import Array
from exposura_plugins.arms import Propensity, trimmed

from .basis import Basis
from .smoothing import Smoothed, means_and_slopes

LEAST_CHANCE = 1e-6
NUDGE = 1e-4


@ex.savable
@attrs.frozen(eq=False)
class Spline:
    """The columns of the regression: the arms, and a spline of all scores but the largest arm's.

    If effects are `varying`, each of those arms also has a spline of its own, shrunk to nothing.
    """

    scores: list[int]
    limits: tuple[Array, Array]
    basis: Basis
    varying: bool

    @classmethod
    def of(cls, propensity: Propensity, trim: float) -> "Spline":
        scores = [k for k in range(len(propensity.shares)) if k != propensity.shares.argmax()]
        logits = _logits(propensity.chances[:, scores])
        varying = not propensity.study.binary
        limits = trimmed(logits, trim, propensity.study.weights)
        return cls(scores, limits, Basis.of(logits.clip(*limits), varying), varying)

    def points(self, chances: Array) -> Array:
        return _logits(chances[:, self.scores]).clip(*self.limits)

    def matrix(self, points: Array, arms: np.ndarray) -> Array:
        inside, curves = arms[:, None] == self.scores, self.basis.matrix(points)
        own = [curves * arm[:, None] for arm in inside.T] if self.varying else []
        return np.hstack([inside, curves, *own])

    def penalties(self) -> list[Array]:
        from scipy.linalg import block_diag

        shared, count = self.basis.penalties(), len(self.scores)
        arms, zero, repeats = np.zeros((count, count)), 0 * shared[0], count * self.varying
        own = [np.sum(shared, axis=0), np.eye(len(zero))] * self.varying
        return [
            *(block_diag(arms, one, *[zero] * repeats) for one in shared),
            *(block_diag(arms, zero, *[one] * repeats) for one in own),
        ]


def _logits(chances: Array) -> Array:
    return logit(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))


def shift_covariance(
    propensity: Propensity, spline: Spline, fitted: Smoothed, outcomes: Array, offset: float
) -> tuple[Array, Array]:
    """Each arm's average row of the regression; and the covariance of shifts in the arms' effects
    that move their means as the coefficients and the scores do.
    """
    binary, (coefficients, penalty, inverse) = propensity.study.binary, fitted
    study, weights = propensity.study, propensity.study.survey_weights
    points, count = spline.points(propensity.chances), propensity.chances.shape[1]
    matrix = spline.matrix(points, propensity.arms)
    means, slopes = means_and_slopes(offset + matrix @ coefficients, binary)
    residuals, averages, nudges = outcomes - means, [], NUDGE * np.eye(count - 1)
    moves = np.empty((count - 1, count, len(points)))  # of each mean, with each row's scores
    for arm in range(count):
        everyone = spline.matrix(points, np.full(len(points), arm))
        pull = weights * means_and_slopes(offset + everyone @ coefficients, binary)[1]
        averages.append(pull @ everyone / pull.sum())
        for k, nudge in enumerate(nudges):
            change = spline.matrix(points + nudge, np.full(len(points), arm)) - everyone
            moves[k, arm] = pull / pull.sum() * (change @ coefficients) / NUDGE
    toward = inverse @ np.transpose(averages)
    reach = weights[:, None] * (
        matrix @ toward
    )  # rows x arms: how far a row's residual moves each shift
    gradient = np.zeros((len(points), count, count))
    for k, score in enumerate(spline.scores):
        nudged = spline.matrix(points + nudges[k], propensity.arms)
        change, chances = (nudged - matrix) / NUDGE, propensity.chances[:, score]
        direct = np.transpose(moves[k]) - reach * (slopes * (change @ coefficients))[:, None]
        free = points[:, k] == logit(chances.clip(1e-12, 1 - 1e-12))
        per_chance = free / (chances * (1 - chances)).clip(LEAST_CHANCE)
        indirect = change @ toward * (weights * residuals)[:, None]
        gradient[:, score] = (direct + indirect) * per_chance[:, None]
    scores, own = propensity.influence(gradient), reach * residuals[:, None]
    # An arm with few events is better judged by the variance that the model expects.
    left = 1 - weights * np.einsum("ij,ij->i", matrix @ inverse, matrix)
    squares = np.where(left > 0.05, (residuals / left.clip(0.05)) ** 2, np.mean(residuals**2))
    noise = slopes if binary else squares
    smoothing = (1 if binary else noise.mean()) * toward.T @ penalty @ toward
    if study.surveyed:
        corrected = own / left.clip(0.05)[:, None]
        return np.array(averages), study.covariance(corrected + scores) + smoothing
    known = (reach.T * noise) @ reach + smoothing
    return np.array(averages), known + scores.T @ scores + scores.T @ own + own.T @ scores
