"""Laying out a study's rows for a random intercept."""

import numpy as np

import exposura as ex

from .kernels.layout import Clusters, Integers

MOST_DRAG = 20.0  # sweeps that trees and intercepts may take to get past each other


def in_layers(study: ex.Study, rough_noise: float) -> tuple[slice | Integers, Clusters]:
    """The order of the rows, and their clusters. Clusters of single rows need no intercept."""
    if study.clusters is None or len(set(study.clusters)) == len(study):
        return slice(None), Clusters()
    _, own, sizes = np.unique(study.clusters, return_inverse=True, return_counts=True)
    places, depths = np.argsort(-sizes, kind="stable").argsort(), np.empty(len(study), np.int64)
    depths[own.argsort(kind="stable")] = np.arange(len(own)) - (sizes.cumsum() - sizes).repeat(
        sizes
    )
    layers = np.r_[0, np.bincount(depths).cumsum()]
    collapsed = _drag(study.outcomes, own, sizes, rough_noise) > MOST_DRAG
    clusters = Clusters(layers, np.sort(sizes)[::-1].astype(np.float32), bool(collapsed))
    return np.lexsort((places[own], depths)), clusters


def _drag(outcomes: ex.Array, own: Integers, sizes: Integers, rough_noise: float) -> float:
    """The mean square between clusters over the noise within them."""
    means = np.bincount(own, outcomes) / sizes
    between = sizes @ (means - outcomes.mean()) ** 2 / len(sizes)
    within = np.sum((outcomes - means[own]) ** 2) / (len(own) - len(sizes))
    return float(between / (min(within, rough_noise * outcomes.var()) + 1e-300))
