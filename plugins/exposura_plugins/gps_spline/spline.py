"""The regression on the scores, and how its errors reach the arms' means."""

import attrs
import numpy as np
from scipy.special import logit

from exposura import Array
from exposura_plugins.arms import Propensity, trimmed

from .basis import Basis
from .smoothing import Smoothed, means_and_slopes

LEAST_CHANCE = 1e-6
NUDGE = 1e-4


@attrs.frozen(eq=False)
class Spline:
    """The columns of the regression: the arms, and a spline of all scores but the largest arm's."""

    scores: list[int]
    limits: tuple[Array, Array]
    basis: Basis

    @classmethod
    def of(cls, propensity: Propensity, trim: float) -> "Spline":
        scores = [k for k in range(len(propensity.shares)) if k != propensity.shares.argmax()]
        logits = _logits(propensity.chances[:, scores])
        limits = trimmed(logits, trim)
        return cls(scores, limits, Basis.of(logits.clip(*limits)))

    def points(self, chances: Array) -> Array:
        return _logits(chances[:, self.scores]).clip(*self.limits)

    def matrix(self, points: Array, arms: Array) -> Array:
        return np.hstack([arms[:, None] == self.scores, self.basis.matrix(points)])


def _logits(chances: Array) -> Array:
    return logit(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))


def shift_covariance(
    propensity: Propensity, spline: Spline, fitted: Smoothed, outcomes: Array, offset: float
) -> Array:
    """Of shifts in the arms' effects that move their means as the coefficients and scores do."""
    binary, (coefficients, penalty, inverse) = propensity.study.binary, fitted
    points, count = spline.points(propensity.chances), propensity.chances.shape[1]
    matrix = spline.matrix(points, propensity.arms)
    means, slopes = means_and_slopes(offset + matrix @ coefficients, binary)
    residuals, pulls, averages = outcomes - means, [], []
    for arm in range(count):
        everyone = np.hstack(
            [np.tile(np.equal(arm, spline.scores), (len(points), 1)), matrix[:, count - 1 :]]
        )
        pull = means_and_slopes(offset + everyone @ coefficients, binary)[1]
        pulls.append(pull / pull.sum())
        averages.append(pulls[-1] @ everyone)
    toward = inverse @ np.transpose(averages)
    reach = matrix @ toward  # rows x arms: how far a row's residual moves each shift
    gradient = np.zeros((len(points), count, count))
    for k, score in enumerate(spline.scores):
        nudged = spline.matrix(points + NUDGE * np.eye(count - 1)[k], propensity.arms)
        change, chances = (nudged - matrix) / NUDGE, propensity.chances[:, score]
        direct = (np.transpose(pulls) - reach * slopes[:, None]) * (change @ coefficients)[:, None]
        free = points[:, k] == logit(chances.clip(1e-12, 1 - 1e-12))
        per_chance = free / (chances * (1 - chances)).clip(LEAST_CHANCE)
        gradient[:, score] = (direct + change @ toward * residuals[:, None]) * per_chance[:, None]
    scores, own = propensity.influence(gradient), reach * residuals[:, None]
    # An arm with few events is better judged by the variance that the model expects.
    noise = slopes if binary else residuals**2
    smoothing = (1 if binary else noise.mean()) * toward.T @ penalty @ toward
    known = (reach.T * noise) @ reach + smoothing
    return known + scores.T @ scores + scores.T @ own + own.T @ scores
