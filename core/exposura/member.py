"""One version of the data in a fit."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .draws import Array
from .errors import InputError
from .interfaces import FittedMapping, Surface
from .resampling import Positions, Weights
from .study import Study

BLOCK_DRAWS = 8


@attrs.frozen(eq=False)
class Member:
    """One version of the data, with the surface fitted to it and that surface's averaging weights.

    `study` is complete, and mapped if there is a mapping. The rest is absent without a model.
    If the surface has seen only some of the rows, only those are `counted` in averages.
    """

    study: Study
    mapping: FittedMapping | None = None
    _surface: Surface | None = None
    _weights: Weights | None = None
    draws: int = 0
    counted: NDArray[np.bool_] | None = None
    origin: tuple[int, ...] = ()  # the path of the context that its weights came from

    @property
    def surface(self) -> Surface:
        if self._surface is None:
            raise InputError("This analysis fitted no outcome model. Run it again with a `model`.")
        return self._surface

    @property
    def weights(self) -> Weights:
        assert self._weights is not None, "weights come with a surface"
        return self._weights

    @cached_property
    def fixed_weights(self) -> Array:
        """The rows' weights in the population, without resampling."""
        if self.counted is None:
            return self.study.weights
        return self.study.weights * self.counted / self.counted.mean()

    def draw_rows(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """Rows at random from the population."""
        return self._ends.searchsorted(rng.random(count) * self._ends[-1])

    @cached_property
    def _ends(self) -> Array:
        return self.fixed_weights.cumsum()

    def predict_each(self, tables: Sequence[pd.DataFrame]) -> Array:
        """Tables x draws x rows of mean outcomes, for versions of the same rows."""
        return self.surface.predict_versions(pd.concat(tables), len(tables))

    def sums(self, values: Array, rows: Positions, groups: NDArray[np.bool_]) -> Array:
        """(Weighted sums, sums of weights) x (resampled, fixed) x groups x quantities... x draws.

        `values` has the shape (quantities..., draws, rows), and `groups` is groups x rows.
        """
        resampled, inside = self.weights.of(rows=rows), groups.T.astype(float)
        fixed = inside * self.fixed_weights[rows, None]
        parts = (values * resampled) @ inside, values @ fixed, resampled @ inside, fixed.sum(axis=0)
        stacked = np.moveaxis(np.array(np.broadcast_arrays(*parts)), -1, 1)
        return stacked.reshape(2, 2, *stacked.shape[1:])

    def by_draw(
        self,
        values: Callable[[int], Any],
        context: Context,
        description: str,
        most: int | None = None,
    ) -> Array:
        """`values(draw)` for every draw, in parallel, stacked along a new last axis.

        With `most`, the chains are thinned to no more draws than that.
        """
        chains = np.arange(self.draws).reshape(self.surface.chains or 1, -1)
        chosen = chains[:, :: -(-self.draws // (most or self.draws))].ravel().tolist()
        tasks = [
            chosen[start : start + BLOCK_DRAWS] for start in range(0, len(chosen), BLOCK_DRAWS)
        ]
        found = context.map(lambda draws, _: [values(draw) for draw in draws], tasks, description)
        return np.moveaxis(np.concatenate(list(found)), 0, -1)
