"""Draws of a quantity, the common currency of models and estimands."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from . import convergence

Array = NDArray[np.float64]


@attrs.frozen(eq=False)
class Draws(NDArrayOperatorsMixin):
    """Draws of one or more quantities. Arithmetic and numpy functions act on every draw.

    Both arrays have the shape (quantities..., members, draws), and indexing picks quantities.

    Attributes:
        resampled: Averaged with each draw's own weights. Estimates and intervals come from these.
        fixed: Averaged with the same weights throughout, lest resampling hide poor mixing.
        chains: How many chains the draws are, end to end; None if they are independent.
        point_first: The first draw is a point fit, and the rest are its replicates.
    """

    resampled: Array
    fixed: Array
    chains: int | None = None
    point_first: bool = False

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        with np.errstate(divide="ignore", invalid="ignore"):
            resampled = ufunc(*(x.resampled if isinstance(x, Draws) else x for x in inputs))
            fixed = ufunc(*(x.fixed if isinstance(x, Draws) else x for x in inputs))
        return attrs.evolve(self, resampled=resampled, fixed=fixed)

    def map(self, function: Callable[[Array], Array]) -> "Draws":
        """Apply a function that leaves the last two axes alone."""
        return attrs.evolve(self, resampled=function(self.resampled), fixed=function(self.fixed))

    def __getitem__(self, index: Any) -> "Draws":
        return self.map(lambda values: values[index])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantity: estimate, se, lower, upper, rhat, ess and converged.

        Members are pooled. Draws that are not numbers, such as failed replicates, are passed over.
        """
        values = self.resampled.reshape(-1, *self.resampled.shape[-2:])
        spread = np.sort(values[..., int(self.point_first) :].reshape(len(values), -1), axis=1)
        lower, median, upper = (
            _quantile(spread, p) for p in (0.5 - level / 2, 0.5, 0.5 + level / 2)
        )
        with np.errstate(invalid="ignore"):
            known = np.isfinite(spread)
            enough = known.sum(axis=1, keepdims=True) > 1
            se = spread.std(axis=1, ddof=1, where=known | ~enough)
        estimate = values[..., 0].mean(axis=1) if self.point_first else median
        numbers = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        return pd.DataFrame(numbers | self._diagnostics(len(values)))

    def _diagnostics(self, quantities: int) -> dict[str, Any]:
        if self.chains is None:
            return {"rhat": np.nan, "ess": np.nan, "converged": True}
        members, draws = self.fixed.shape[-2:]
        chains = self.fixed.reshape(quantities, members, self.chains, draws // self.chains)
        # Members differ by design, so convergence is judged within each.
        rhats, sizes = zip(
            *(convergence.diagnose(chains[:, m]) for m in range(members)), strict=True
        )
        rhat, ess = np.max(rhats, axis=0), np.sum(sizes, axis=0)
        enough = convergence.converged(rhat, ess)
        return {
            "rhat": rhat,
            "ess": np.where(np.isinf(ess), members * draws, ess),
            "converged": enough,
        }


def _quantile(ordered: Array, probability: float) -> Array:
    """Of sorted rows with any NaN last. `np.nanquantile` would loop over the rows in Python."""
    position = probability * np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    rows, below = np.arange(len(ordered)), position.astype(int)
    low, high = ordered[rows, below], ordered[rows, np.ceil(position).astype(int)]
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low + (position - below) * (high - low))
