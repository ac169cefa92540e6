"""Where rows lie for the kernel, and the knots that stand for them."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import exposura as ex
from exposura import Array
from exposura_plugins.forest import Ruler

REACH = 1.2  # knots are spread wider than the rows, or the tails would have none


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


def draw_knots(
    study: ex.Study, names: Sequence[str], count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Made-up rows, with the columns' own margins and rank correlations. None is anyone's."""
    ranks = np.array([study.ranks(name) for name in names])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.corrcoef(ranks)))
    normal = (axes * np.sqrt(variances.clip(0))) @ rng.standard_normal((len(names), count))
    places = (ndtr(REACH * normal) * len(study)).astype(int).clip(0, len(study) - 1)
    columns = zip(names, ranks.argsort(axis=1), places, strict=True)
    return pd.DataFrame({n: study.table[n].array.take(order[own]) for n, order, own in columns})
