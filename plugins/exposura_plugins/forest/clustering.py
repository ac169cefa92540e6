"""Laying out a study's rows for random intercepts and slopes."""

import numpy as np

import exposura as ex

from .kernels.layout import Clusters, Floats, Integers

MOST_DRAG = 20.0  # sweeps that trees and intercepts may take to get past each other
LEAST_WITHIN = 0.2  # of an exposure's variance, for clusters to have slopes of their own


def in_layers(study: ex.Study, rough_noise: float) -> tuple[slice | Integers, Clusters]:
    """The order of the rows, and their clusters. Clusters of single rows need no intercept."""
    if study.clusters is None or study.cluster_count == len(study):
        return slice(None), Clusters()
    _, own, sizes = np.unique(study.clusters, return_inverse=True, return_counts=True)
    places, depths = np.argsort(-sizes, kind="stable").argsort()[own], np.empty(len(own), np.int64)
    firsts = (sizes.cumsum() - sizes).repeat(sizes)
    depths[own.argsort(kind="stable")] = np.arange(len(own)) - firsts
    order, layers = np.lexsort((places, depths)), np.r_[0, np.bincount(depths).cumsum()]
    between, within = _mean_squares(study.outcomes, own)
    collapsed = between > MOST_DRAG * min(within, rough_noise * study.outcomes.var())
    multipliers = _multipliers(study, own)
    squares = np.array([np.bincount(places, row**2) for row in multipliers], np.float32)
    return order, Clusters(layers, multipliers.take(order, axis=1), squares, bool(collapsed))


def _multipliers(study: ex.Study, own: Integers) -> Floats:
    """A constant, and the exposures that vary within clusters.

    Under the probit link each is only its sign, so that every row's latent varies alike.
    """
    rows = [np.ones(len(study))]
    for name in study.exposures:
        scores, levels = study.scores([name]).T, len(study.columns[name].levels)
        rows += list(2 * scores[int(levels == 2) :] - 1 if levels else scores)
    rows = [np.where(row > 0, 1.0, -1.0) if study.binary else row for row in rows]
    varying = [row for row in rows[1:] if _mean_squares(row, own)[1] > LEAST_WITHIN * row.var()]
    return np.array([rows[0], *varying], np.float32)


def _mean_squares(values: ex.Array, own: Integers) -> tuple[float, float]:
    """Between clusters, and within them."""
    sizes = np.bincount(own)
    means = np.bincount(own, values) / sizes
    within = np.sum((values - means[own]) ** 2) / (len(own) - len(sizes))
    return sizes @ (means - values.mean()) ** 2 / len(sizes), within
