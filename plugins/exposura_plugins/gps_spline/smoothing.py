"""Penalised linear or logistic regression, with smoothing chosen by restricted likelihood."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from exposura import Array

RIDGE = 0.01  # a prior SD of 10 on the logit or standardised scale keeps everything finite
ROUNDS, LONGEST_STEP = 60, 2.0
SMOOTHEST = 1e7


class Smoothed(NamedTuple):
    coefficients: Array
    penalty: Array
    inverse: Array  # of the penalised curvature


def means_and_slopes(linear: Array, binary: bool) -> tuple[Array, Array]:
    if not binary:
        return linear, np.ones_like(linear)
    risks = expit(linear)
    return risks, risks * (1 - risks)


def smooth(
    matrix: Array,
    outcomes: Array,
    offset: float,
    penalties: Sequence[Array],
    binary: bool,
    weights: Array | float = 1.0,
) -> Smoothed:
    """Newton steps for the coefficients alternate with Fellner-Schall steps for the smoothing.

    See Wood and Fasiolo (2017).
    """
    coefficients, ridge = np.zeros(matrix.shape[1]), RIDGE * np.eye(matrix.shape[1])
    smoothing, stack = np.full(len(penalties), 10.0), np.array(penalties)
    for _ in range(ROUNDS):
        means, slopes = means_and_slopes(offset + matrix @ coefficients, binary)
        curvature = (matrix.T * (weights * slopes)) @ matrix
        score = weights * (outcomes - means) @ matrix
        noise = 1 if binary else np.mean(weights * (outcomes - means) ** 2) + 1e-12
        for _ in range(5):  # these cost nothing per row
            penalty = np.tensordot(smoothing, stack, 1) + noise * ridge
            inverse = np.linalg.inv(curvature + penalty)
            best = inverse @ (score + curvature @ coefficients)
            freedom = np.einsum("kij,ij->k", stack, np.linalg.inv(penalty) - inverse).clip(1e-12)
            smoothing *= noise * freedom / (best @ stack @ best).clip(1e-12)
            smoothing = smoothing.clip(1e-4, SMOOTHEST)
        moved = np.abs(matrix @ (best - coefficients)).max()
        coefficients += (best - coefficients) * (
            LONGEST_STEP / max(moved, LONGEST_STEP) if binary else 1
        )
        if moved < 1e-4:
            break
    return Smoothed(coefficients, penalty, inverse)
