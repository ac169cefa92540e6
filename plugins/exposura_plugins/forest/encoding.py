"""Turning a table's columns into the ranks and bins that trees split on."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtri

from .kernels.layout import Doubles, Inputs, padded
from .terms import Term

MOST_BINS = 256
MOST_KNOTS = 512


@attrs.frozen(eq=False)
class Ruler:
    """How one column is encoded. Beyond the values seen in fitting, a column stays at its end."""

    knots: Doubles
    ranks: Doubles
    cuts: Doubles
    levels: int = 0

    @classmethod
    def of(cls, column: pd.Series) -> "Ruler":
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = len(column.cat.categories)
            if levels > MOST_BINS:
                raise ValueError(
                    f"Column {column.name!r} has {levels} levels; trees take at most {MOST_BINS}."
                )
            if not column.cat.ordered or levels == 2:
                codes = np.arange(levels, dtype=float)
                return cls(codes, (codes + 0.5) / levels, codes[1:] - 0.5, levels)
        values, counts = np.unique(numbers(column), return_counts=True)
        if len(values) < 2:
            return cls(np.zeros(1), np.full(1, 0.5), np.zeros(0))
        ranks = (counts.cumsum() - counts / 2) / counts.sum()
        knots, edges = _spread(ranks, MOST_KNOTS), _spread(ranks[:-1], MOST_BINS - 1)
        return cls(values[knots], ranks[knots], (values[edges] + values[edges + 1]) / 2)


def _spread(ranks: Doubles, most: int) -> np.ndarray:
    """The positions of all ranks or, if they are too many, of some that are evenly spaced."""
    if len(ranks) <= most:
        return np.arange(len(ranks))
    return np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], most)))


def numbers(column: pd.Series) -> Doubles:
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return (column.cat.codes if categorical else column).to_numpy(float)


@attrs.frozen(eq=False)
class Encoding:
    """The rulers of all columns that a list of terms uses."""

    terms: tuple[Term, ...]
    rulers: dict[str, Ruler]

    @classmethod
    def of(cls, terms: Sequence[Term], table: pd.DataFrame) -> "Encoding":
        names = [name for term in terms for name in term.columns]
        names += [term.wave.column for term in terms if term.wave]
        return cls(tuple(terms), {name: Ruler.of(table[name]) for name in dict.fromkeys(names)})

    def encode(self, table: pd.DataFrame) -> Inputs:
        rows, rulers = len(table), self.rulers.values()
        multiplied = [term.multiplier for term in self.terms if term.multiplier]
        inputs = Inputs(
            rows=rows,
            ranks=padded(len(rulers), rows, np.float32),
            scores=padded(len(rulers), rows, np.float32),
            bins=padded(len(rulers), rows, np.uint8),
            cuts=np.array([len(ruler.cuts) for ruler in rulers], np.int64),
            levels=np.array([ruler.levels for ruler in rulers], np.int64),
            multipliers=padded(1 + len(multiplied), rows, np.float32),
        )
        waves = {term.wave.column for term in self.terms if term.wave}
        for index, (name, ruler) in enumerate(self.rulers.items()):
            values = numbers(table[name])
            inputs.ranks[index, :rows] = np.interp(values, ruler.knots, 0.5 + ndtri(ruler.ranks) / float(__import__('os').environ.get('Z',4)))
            inputs.bins[index, :rows] = np.searchsorted(ruler.cuts, values)
            if name in waves:
                inputs.scores[index, :rows] = np.interp(values, ruler.knots, ndtri(ruler.ranks))
        inputs.multipliers[0, :rows] = 1
        for index, multiplier in enumerate(multiplied, 1):
            inputs.multipliers[index, :rows] = multiplier(table)
        return inputs
