"""Turning a table's columns into the scores and bins that trees split on."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtri

import exposura as ex

from .kernels.layout import Doubles, Inputs, Integers, padded, padded_width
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

    def measure(self, column: pd.Series | Doubles) -> tuple[Doubles, np.ndarray]:
        """Each value's score and bin."""
        from .kernels.measuring import measure

        values = np.array(numbers(column), order="C")
        bins = np.empty(values.shape, np.int64)
        measure(values.ravel(), self.knots, self.scores, self.cuts, bins.ravel())
        return values, bins


def _spread(rising: Doubles, most: int) -> np.ndarray:
    """The positions of all values or, if they are too many, of some that are evenly spaced."""
    if len(rising) <= most:
        return np.arange(len(rising))
    return np.unique(np.searchsorted(rising, np.linspace(rising[0], rising[-1], most)))


def numbers(column: pd.Series | Doubles) -> Doubles:
    values = getattr(column, "array", column)
    return np.asarray(values.codes if isinstance(values, pd.Categorical) else values, float)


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
        return self.encode_versions(table, 1)[0]

    def encode_versions(self, table: pd.DataFrame, count: int) -> tuple[Inputs, Integers]:
        """So many versions of some rows, end to end, each padded.

        With them comes, for each column and then each multiplier, the first version that is like
        each version.
        """
        rows, rulers = len(table) // count, self.rulers.values()
        multiplied, width = [t.multiplier for t in self.terms if t.multiplier], padded_width(rows)
        inputs = Inputs(
            rows=rows,
            scores=padded(len(rulers), count * width, np.float32),
            bins=padded(len(rulers), count * width, np.uint8),
            cuts=np.array([len(ruler.cuts) for ruler in rulers], np.int64),
            levels=np.array([ruler.levels for ruler in rulers], np.int64),
            multipliers=padded(1 + len(multiplied), count * width, np.float32),
        )

        def room(column: np.ndarray) -> np.ndarray:
            return column[: count * width].reshape(count, width)[:, :rows]

        alike = []
        for index, (name, ruler) in enumerate(self.rulers.items()):
            values = numbers(table[name]).reshape(count, rows)
            alike.append(_first_alike(values))
            distinct, copies = np.unique(alike[-1], return_inverse=True)
            scores, bins = ruler.measure(values[distinct])
            room(inputs.scores[index])[:], room(inputs.bins[index])[:] = (
                scores[copies],
                bins[copies],
            )
        room(inputs.multipliers[0])[:] = 1
        for index, multiplier in enumerate(multiplied, 1):
            values = np.broadcast_to(multiplier(table), len(table)).reshape(count, rows)
            room(inputs.multipliers[index])[:] = values
            alike.append(_first_alike(values))
        if not np.isfinite(inputs.multipliers).all():
            raise ex.InputError("A term's multiplier gave a value that is not a finite number.")
        return inputs, np.array(alike, np.int64).reshape(-1, count)


def _first_alike(versions: Doubles) -> list[int]:
    seen: dict[bytes, int] = {}
    return [seen.setdefault(values.tobytes(), number) for number, values in enumerate(versions)]
