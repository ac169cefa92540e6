"""Turning a table's columns into the scores and bins that trees split on."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtri

import exposura as ex

from .kernels.layout import Doubles, Inputs, padded
from .terms import Term

MOST_BINS = 256
MOST_KNOTS = 512


@ex.savable
@attrs.frozen(eq=False)
class Ruler:
    """How one column is encoded. Beyond the values seen in fitting, a column stays at its end."""

    knots: Doubles
    scores: Doubles
    cuts: Doubles
    levels: int = 0

    @classmethod
    def of(cls, column: pd.Series) -> "Ruler":
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = np.arange(len(column.cat.categories), dtype=float)
            if not column.cat.ordered or len(codes) == 2:
                return cls(codes, codes, codes[1:] - 0.5, len(codes))
        values, counts = np.unique(numbers(column), return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / counts.sum()
        scores = ndtri(ranks)
        knots, edges = _spread(scores, MOST_KNOTS), _spread(ranks[:-1], MOST_BINS - 1)
        cuts = (values[edges] + values[edges + 1]) / 2
        return cls(values[knots], scores[knots], cuts, levels=2 if len(values) == 2 else 0)

    def measure(self, column: pd.Series) -> tuple[Doubles, np.ndarray]:
        """Each value's score and bin."""
        values = numbers(column)
        return np.interp(values, self.knots, self.scores), np.searchsorted(self.cuts, values)


def _spread(rising: Doubles, most: int) -> np.ndarray:
    """The positions of all values or, if they are too many, of some that are evenly spaced."""
    if len(rising) <= most:
        return np.arange(len(rising))
    return np.unique(np.searchsorted(rising, np.linspace(rising[0], rising[-1], most)))


def numbers(column: pd.Series) -> Doubles:
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return np.asarray(column.cat.codes if categorical else column, float)


@ex.savable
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
            scores=padded(len(rulers), rows, np.float32),
            bins=padded(len(rulers), rows, np.uint8),
            cuts=np.array([len(ruler.cuts) for ruler in rulers], np.int64),
            levels=np.array([ruler.levels for ruler in rulers], np.int64),
            multipliers=padded(1 + len(multiplied), rows, np.float32),
        )
        for index, (name, ruler) in enumerate(self.rulers.items()):
            inputs.scores[index, :rows], inputs.bins[index, :rows] = ruler.measure(table[name])
        inputs.multipliers[0, :rows] = 1
        for index, multiplier in enumerate(multiplied, 1):
            inputs.multipliers[index, :rows] = multiplier(table)
        if not np.isfinite(inputs.multipliers).all():
            raise ex.InputError("A term's multiplier gave a value that is not a finite number.")
        return inputs
