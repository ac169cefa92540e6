"""Loadings are identified only up to rotation, order and sign. This settles all three."""

import numpy as np

from exposura import Array

ROUNDS, STARTS = 500, 12


def _nearest_rotation(products: Array) -> Array:
    left, _, right = np.linalg.svd(products)
    return left @ right


def _normalised(loadings: Array) -> Array:
    return loadings / np.sqrt((loadings**2).sum(axis=-1, keepdims=True) + 1e-12)


def varimax(loadings: Array) -> Array:
    """The nearest optimum of Kaiser's normalised criterion, for each of a stack of matrices."""
    unit = rotated = _normalised(loadings)
    for _ in range(ROUNDS):
        squares = rotated * rotated
        slope = rotated * (squares - squares.mean(axis=-2, keepdims=True) + 0.1)  # damped
        rotation = _nearest_rotation(unit.swapaxes(-1, -2) @ slope)
        before, rotated = rotated, unit @ rotation
        if np.abs(rotated - before).max() < 1e-5:
            break
    return loadings @ rotation


def orient(loadings: Array) -> Array:
    """The best varimax rotation, with the largest factor first and main loadings positive."""
    factors, rng = loadings.shape[1], np.random.default_rng(0)
    rivals = varimax(loadings @ _nearest_rotation(rng.normal(size=(STARTS, factors, factors))))
    best = rivals[(_normalised(rivals) ** 2).var(axis=1).sum(axis=1).argmax()]
    best = best[:, np.argsort(-(best**2).sum(axis=0))]
    return best * np.where((best**3).sum(axis=0) < 0, -1, 1)


def align(draws: Array, pivot: Array) -> Array:
    """Each draw rotated as near to the pivot as it can be."""
    return draws @ _nearest_rotation(draws.swapaxes(-1, -2) @ pivot)


def match(loadings: Array, pivot: Array) -> tuple[np.ndarray, Array]:
    """The order and signs that make the factors most like the pivot's."""
    from scipy.optimize import linear_sum_assignment

    products = pivot.T @ loadings
    own, order = linear_sum_assignment(-np.abs(products))
    return order, np.where(products[own, order] < 0, -1.0, 1.0)


def rotate_each(draws: Array, pivot: Array) -> Array:
    """Each draw's own varimax rotation, in the pivot's order and signs."""
    rotated = varimax(align(draws, pivot))
    return np.array(
        [one[:, order] * signs for one in rotated for order, signs in [match(one, pivot)]]
    )
