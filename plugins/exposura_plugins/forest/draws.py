"""Cutting and joining stored draws."""

from collections.abc import Sequence

import numpy as np

from .kernels import layout
from .kernels.layout import Forest, Stored


def empty_store(forest: Forest, draws: int) -> Stored:
    """Room for the largest possible trees. Pages that stay unwritten cost no memory."""
    trees = len(forest.trees)
    nodes = draws * trees * (2 * layout.MAX_LEAVES - 1)
    shaped = (forest.terms["soft"] | (forest.terms["wave"] != layout.NONE)).any()
    return Stored(
        columns=np.empty(nodes, np.int16),
        payloads=np.empty(nodes, np.uint32),
        sizes=np.empty((draws, len(forest.terms)), np.int64),
        shapes=np.empty((draws, trees if shaped else 0), layout.SHAPE),
        noise=np.empty(draws),
    )


def trim(stored: Stored, draws: int, nodes: int) -> Stored:
    """A copy of the part of a store that has been written."""
    return _cut(stored, np.arange(draws), np.arange(nodes))


def join(stores: Sequence[Stored]) -> Stored:
    return Stored._make(np.concatenate(parts) for parts in zip(*stores, strict=True))


def select(stored: Stored, which: slice | np.ndarray) -> Stored:
    """Some of the draws, in their order."""
    draws = np.zeros(len(stored.noise), bool)
    draws[which] = True
    return _cut(stored, draws, np.repeat(draws, stored.sizes.sum(axis=1)))


def _cut(stored: Stored, draws: np.ndarray, nodes: np.ndarray) -> Stored:
    columns, payloads, sizes, shapes, noise = stored
    return Stored(columns[nodes], payloads[nodes], sizes[draws], shapes[draws], noise[draws])
