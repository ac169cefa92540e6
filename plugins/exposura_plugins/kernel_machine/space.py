"""Where rows lie for the kernel, and the knots that stand for them."""

import itertools

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import exposura as ex
from exposura import Array
from exposura_plugins.forest import Ruler

REACH = 1.2  # knots are spread wider than the rows, or the tails would have none
DRAWN, ROUNDS, PER_LEVEL = 20, 6, 3


@ex.savable
@attrs.frozen(eq=False)
class Space:
    """A number is its normal score. A column with levels has an axis for each, 2 apart."""

    rulers: dict[str, Ruler]

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Space":
        return cls({str(name): Ruler.of(values) for name, values in table.items()})

    @property
    def owners(self) -> np.ndarray:
        """The number of each axis' column."""
        widths = [ruler.levels or 1 for ruler in self.rulers.values()]
        return np.repeat(np.arange(len(widths)), widths)

    def place(self, rows: pd.DataFrame) -> Array:
        parts = []
        for name, ruler in self.rulers.items():
            scores, bins = ruler.measure(rows[name])
            parts.append(
                np.sqrt(2) * np.eye(ruler.levels)[bins] if ruler.levels else scores[:, None]
            )
        return np.hstack(parts)


def find_knots(study: ex.Study, space: Space, count: int, rng: np.random.Generator) -> Array:
    """The centres of made-up rows, which have the columns' margins and rank correlations.

    So no knot is anyone's row. Every level of a column has some, however rare it is.
    """
    names, size = list(space.rulers), DRAWN * count
    ranks = np.array([study.ranks(name) for name in names])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(ranks)))
    normal = (axes * np.sqrt(variances.clip(0))) @ rng.standard_normal((len(names), size))
    places = (ndtr(REACH * normal) * len(study)).astype(int).clip(0, len(study) - 1)
    columns = zip(names, ranks.argsort(axis=1), places, strict=True)
    points = space.place(pd.DataFrame({n: study.table[n].array.take(o[p]) for n, o, p in columns}))
    knots = points[:count].copy()
    for _ in range(ROUNDS):  # of Lloyd's algorithm
        nearest = (points @ knots.T - (knots**2).sum(axis=1) / 2).argmax(axis=1)
        means = pd.DataFrame(points).groupby(nearest).mean()
        knots[means.index] = means
    spare = itertools.cycle(range(count))
    for number, ruler in enumerate(space.rulers.values()):
        own, corners = space.owners == number, np.sqrt(2) * np.eye(ruler.levels)
        for level in range(ruler.levels):
            lacking = min(PER_LEVEL, count // ruler.levels) - (knots[:, own][:, level] > 1).sum()
            for knot in itertools.islice(spare, max(lacking, 0)):
                knots[knot, own] = corners[level]
    return knots
