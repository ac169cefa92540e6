"""Gradient boosting on histograms (Friedman, 2001; Ke et al., 2017)."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exposura import Array

from . import kernels
from .base import classes_of, seen_classes, values_of
from .encoding import Encoder
from .portable import Portable, Tree

if TYPE_CHECKING:
    from .trees import Boosting

BINS, MOST_LEAVES, MOST_BUNDLED = 63, 31, 256
TOLERANCE = 1e-4  # of the mean log loss, or of the target's variance
STRETCH = 3e7  # rows x columns x rounds, between looks at Ctrl-C


class _Column(NamedTuple):
    """Each row's bin; and for each bin, the encoder's column and the cut that set it apart."""

    bins: NDArray[np.uint8]
    sources: list[int]
    cuts: Array
    levels: bool


def _ranked(values: Array, source: int, training: NDArray[np.bool_]) -> _Column:
    ordered = np.sort(values[training])
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) < BINS:
        low, high = steps, steps + 1
    else:
        places = np.arange(1, BINS) * len(ordered)
        low, high = (places - 1) // BINS, places // BINS
    edges, bins = np.unique((ordered[low] + ordered[high]) / 2), np.empty(len(values), np.uint8)
    kernels.find_bins(values, edges, bins)
    return _Column(bins, [source] * (len(edges) + 1), np.append(edges, np.inf), False)


def _columns(encoded: list[NDArray[Any]], training: NDArray[np.bool_]) -> Iterator[_Column]:
    """Indicators that share out the rows between them take one column, and so one pass."""
    source = 0
    while source < len(encoded):
        bins, covered, count = *np.zeros((2, len(training)), np.uint8), 0
        for own in itertools.takewhile(lambda own: own.dtype == bool, encoded[source:]):
            bins, covered, count = bins + own * np.uint8(count), covered + own, count + 1
            if covered.max() > 1 or covered.all() or count == MOST_BUNDLED:
                break
        if count > 1 and (covered == 1).all():
            yield _Column(bins, list(range(source, source + count)), np.full(count, 0.5), True)
        else:
            count = 1
            yield _ranked(encoded[source].astype(float), source, training)
        source += count


class Booster:
    """One fit, grown some rounds at a time. A class that it never saw gets no chance."""

    def __init__(
        self,
        settings: "Boosting",
        features: pd.DataFrame,
        target: pd.Series,
        weights: Array,
        held: NDArray[np.bool_],
        ridge: float,
    ) -> None:
        self.encoder, self.done, self._classes = Encoder.of(features), 0, classes_of(target)
        self._bin(list(_columns(list(self.encoder.columns(features).values()), ~held)))
        values, self.seen = values_of(target), np.zeros(0, np.intp)
        if self._classes:
            self.seen, values = seen_classes(target)
            logs = np.log(np.bincount(values, weights * ~held).clip(1e-300))
            self._constant = logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()
        else:
            self._constant = np.array([np.average(values, weights=weights * ~held)])
        tolerance = TOLERANCE * weights[held].sum() * (1 if self._classes else values.var())
        self._task = kernels.Task(
            *(values.astype(float), len(self.seen), weights.astype(float), held, settings.depth),
            *(float(settings.rate), float(ridge), float(tolerance) if held.any() else -1.0),
        )
        self._state = self._new_state(settings.trees, 2 * min(2**settings.depth, MOST_LEAVES) - 1)

    def _bin(self, columns: list[_Column]) -> None:
        sizes = np.array([len(column.cuts) for column in columns])
        firsts, owners = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        self._sources = np.concatenate([column.sources for column in columns])
        self._cuts = np.concatenate([column.cuts for column in columns])
        self._levels = np.array([column.levels for column in columns])[owners]
        lows = np.where(self._levels, np.arange(len(owners)), firsts[owners])
        bins = np.column_stack([column.bins for column in columns])
        self._binned = kernels.Binned(bins, firsts.astype(np.uint64), owners, lows)

    def _new_state(self, rounds: int, nodes: int) -> kernels.State:
        rows, outputs = len(self._task.target), len(self._constant)
        return kernels.State(
            scores=np.repeat(self._constant[:, None], rows, axis=1),
            expected=np.empty((outputs, rows)),
            slopes=np.empty((rows, 3)),
            sums=np.empty((nodes, len(self._cuts), 3)),
            order=np.empty(rows, np.uint32),
            spare=np.empty(rows, np.uint32),
            trees=np.zeros((rounds, outputs, nodes), kernels.NODE),
            losses=np.zeros(rounds + 1),
        )

    def grow(self, rounds: int | None = None) -> bool:
        """Add so many rounds, or a moment's worth. Tell whether there were any to add."""
        rounds = rounds or 1 + int(STRETCH / self._binned.bins.size)
        start, stop = self.done, min(self.done + rounds, len(self._state.trees))
        self.done = kernels.run_rounds(self._binned, self._task, self._state, start, stop)
        return self.done > start

    @property
    def chances(self) -> Array:
        """`seen` classes x rows, after the rounds so far."""
        expected = self._state.expected
        return expected if len(expected) > 1 else np.vstack([1 - expected, expected])

    def predictor(self, rounds: int) -> Portable:
        nodes, outputs = self._state.trees[:rounds], len(self._constant)
        slots, child = nodes["slot"], nodes["child"]
        swapped, splits = self._levels[slots], child > 0  # a level's own rows have the higher value
        left, right = (child + swapped) * splits, (child + ~swapped) * splits
        values = nodes["value"][..., None] * np.eye(outputs)[:, None]
        parts = self._sources[slots], self._cuts[slots], left, right, values
        trees = tuple(map(Tree, *(part.reshape(-1, *part.shape[2:]) for part in parts)))
        return Portable(self.encoder, self._classes, self.seen, self._constant, None, trees)
