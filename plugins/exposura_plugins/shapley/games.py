"""Shapley values of many games at once: one for each draw and row.

Results are (players + 1) x draws x rows. The last is φ₀, the payoff when no one plays, so they add
up to the payoff when all do.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from exposura import Array

# From who plays, coalitions x rows x players, to coalitions x draws x rows.
Payoff: TypeAlias = Callable[[NDArray[np.bool_]], Array]
BATCH_VALUES, MOST_BATCHED = 1 << 21, 64


def enumerated(payoff: Payoff, players: int, rows: int, draws: int = 1) -> Array:
    """Exactly, from every coalition."""
    present = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(bool)
    others = present.sum(axis=1, keepdims=True) - present
    weights = np.where(present, 1, -1) / (players * comb(players - 1, others))
    weights = np.column_stack([weights, ~present.any(axis=1)])
    values, batch = np.zeros(()), int(np.clip(BATCH_VALUES // (rows * draws), 1, MOST_BATCHED))
    for start in range(0, len(present), batch):
        some = slice(start, start + batch)
        payoffs = payoff(np.repeat(present[some, None], rows, axis=1))
        values = values + np.tensordot(weights[some], payoffs, (0, 0))
    return values


def sampled(payoff: Payoff, players: int, rows: int, rng: np.random.Generator) -> Array:
    """From one random ordering for each row and its reverse: exact for pairwise interactions."""
    places = rng.permuted(np.tile(np.arange(players), (rows, 1)), axis=1)
    joined = places < np.arange(players + 1)[:, None, None]
    payoffs = payoff(np.concatenate([joined, ~joined[1:-1]]))
    forward = payoffs[: players + 1]
    backward = np.concatenate([forward[-1:], payoffs[players + 1 :], forward[:1]])
    gains = np.diff(forward - backward, axis=0) / 2
    return np.concatenate([np.take_along_axis(gains, places.T[:, None], axis=0), forward[:1]])
