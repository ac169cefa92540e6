"""Draws of a quantity, the common currency of models and estimands."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy.special import ndtr, stdtrit

from . import convergence
from .convergence import Array as Array
from .state import savable


@savable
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

    @staticmethod
    def stack(parts: "Sequence[Draws]") -> "Draws":
        """Quantities that are alike, along a new first axis."""
        resampled = np.array([p.resampled for p in parts])
        fixed = np.array([p.fixed for p in parts])
        return attrs.evolve(parts[0], resampled=resampled, fixed=fixed)

    def __iter__(self) -> "Iterator[Draws]":
        return (self[position] for position in range(len(self.fixed)))

    def __getitem__(self, index: Any) -> "Draws":
        return self.map(lambda values: values[index])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row per quantity: estimate, se, lower, upper, rhat, ess and converged.

        Members are pooled by Rubin's rules. Draws that are not numbers, such as failed replicates,
        are passed over.
        """
        values = self.resampled.reshape(-1, *self.resampled.shape[-2:])
        spread = np.sort(values[..., int(self.point_first) :].reshape(len(values), -1), axis=1)
        widening, tail = self._rubin(values, level)
        lower, median, upper = (_quantile(spread, p) for p in (tail, 0.5, 1 - tail))
        with np.errstate(invalid="ignore"):
            known = np.isfinite(spread)
            enough = known.sum(axis=1, keepdims=True) > 1
            se = widening * spread.std(axis=1, ddof=1, where=known | ~enough)
        estimate = values[..., 0].mean(axis=1) if self.point_first else median
        numbers = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        return pd.DataFrame(numbers | self._diagnostics(len(values)))

    def _rubin(self, values: Array, level: float) -> tuple[Any, Any]:
        """How much wider Rubin's rules are than the pooled draws, and the tail that matches them.

        Taking quantiles further out, instead of moving draws, keeps a risk between 0 and 1.
        """
        if (members := values.shape[1]) == 1:
            return 1, 0.5 - level / 2
        with np.errstate(invalid="ignore", divide="ignore"):
            drawn = values[..., int(self.point_first) :]
            known = np.isfinite(drawn)
            means = drawn.sum(axis=2, where=known) / known.sum(axis=2)
            within = np.square(drawn - means[..., None]).sum(axis=(1, 2), where=known)
            within, between = within / known.sum(axis=(1, 2)), means.var(axis=1, ddof=1)
            total = within + (1 + 1 / members) * between
            widening = np.nan_to_num(np.sqrt(total / (within + (1 - 1 / members) * between)), nan=1)
            degrees = np.nan_to_num((members - 1) * (total / (total - within)) ** 2, nan=np.inf)
        return widening, ndtr(widening * stdtrit(degrees.clip(max=1e6), 0.5 - level / 2))

    def trace(self, names: Sequence[str]) -> pd.DataFrame:
        """The chains of a list of quantities, with each member's after the last's."""
        values = self.fixed.reshape(len(names), self.fixed.shape[-2] * (self.chains or 1), -1)
        levels = [list(names), *(range(1, length + 1) for length in values.shape[1:])]
        index = pd.MultiIndex.from_product(levels, names=["quantity", "chain", "draw"])
        return pd.Series(values.ravel(), index, name="value").reset_index()

    def _diagnostics(self, quantities: int) -> dict[str, Any]:
        if self.chains is None:
            return {"rhat": np.nan, "ess": np.nan, "converged": True}
        members, draws = self.fixed.shape[-2:]
        chains = self.fixed.reshape(quantities, members, self.chains, draws // self.chains)
        each = np.array([convergence.diagnose(chains[:, m], members) for m in range(members)])
        rhat, ess = convergence.pool(each[:, 0], each[:, 1])
        enough = convergence.converged(rhat, ess)
        return {
            "rhat": rhat,
            "ess": np.where(np.isinf(ess), members * draws, ess),
            "converged": enough,
        }


def _quantile(ordered: Array, probability: float | Array) -> Array:
    """Of sorted rows with any NaN last. `np.nanquantile` would loop over the rows in Python."""
    position = probability * np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    rows, below = np.arange(len(ordered)), position.astype(int)
    low, high = ordered[rows, below], ordered[rows, np.ceil(position).astype(int)]
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low + (position - below) * (high - low))
