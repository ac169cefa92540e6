"""The percentiles that interventions are stated in."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError, listing
from .columns import Column


@attrs.frozen(eq=False)
class Percentiles:
    """Of the population, from the values that were observed. Imputed ones never count.

    `rest` has those of any columns that are not in `observed`, and `given` may know some.
    """

    observed: pd.DataFrame
    weights: NDArray[np.float64]
    rest: "Percentiles | None" = None
    given: Callable[[str, float], Any] | None = None
    _known: dict[tuple[str, float], Any] = attrs.Factory(dict)

    def of(self, column: Column, probability: float) -> Any:
        if (key := (column.name, probability)) not in self._known:
            self._known[key] = self._find(column, probability)
        return self._known[key]

    def _find(self, column: Column, probability: float) -> Any:
        if self.rest and column.name not in self.observed:
            return self.rest.of(column, probability)
        if self.given and (known := self.given(column.name, probability)) is not None:
            return known
        if not column.numeric and not column.ordered:
            gaps = f" once {column.filler!r} is among them" * (column.filler is not None)
            raise InputError(
                f"{column.name!r} has no quantiles, since its levels have no order{gaps}. "
                f"Set it to one of {listing(column.targets)}."
            )
        values, weights = self.seen(column)
        if column.kind == "continuous" and np.ptp(weights) == 0:
            return float(np.quantile(values, probability))
        found = np.quantile(values, probability, method="inverted_cdf", weights=weights)
        return column.levels[int(found)] if column.levels else float(found)

    def typical(self, column: Column) -> Any:
        """The mean of a continuous column, or else its most common level."""
        values, weights = self.seen(column)
        if column.levels:
            return column.levels[np.bincount(values, weights).argmax()]
        return float(np.average(values, weights=weights))

    def seen(self, column: Column) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """A column's observed numbers or codes of levels, and their weights."""
        if self.rest and column.name not in self.observed:
            return self.rest.seen(column)
        if not len(values := self.observed[column.name]):
            raise InputError("This needs the study's rows. Load the fit with its `data`.")
        known = values.notna().to_numpy()
        return column.codes(values[known]), self.weights[known]
