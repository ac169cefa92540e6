"""Regions of the exposure space, which search strategies build from cuts."""

from collections.abc import Iterable

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray


@attrs.frozen(order=True)
class Cut:
    """The rows whose exposure is above a threshold, or else those at or below it."""

    exposure: str
    above: bool
    threshold: float

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        return np.asarray((rows[self.exposure].to_numpy() > self.threshold) == self.above)

    def __str__(self) -> str:
        return f"{self.exposure} {'>' if self.above else '≤'} {self.threshold}"


def _as_set(cuts: Iterable[Cut]) -> frozenset[Cut]:
    return frozenset(cuts)


@attrs.frozen
class Region:
    """The rows that pass every cut. With no cuts it holds everyone."""

    cuts: frozenset[Cut] = attrs.field(default=(), converter=_as_set)

    def __and__(self, cut: Cut) -> "Region":
        return Region(self.cuts | {cut})

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        inside = np.ones(len(rows), bool)
        for cut in self.cuts:
            inside &= cut.contains(rows)
        return inside

    def __str__(self) -> str:
        return " and ".join(map(str, sorted(self.cuts))) or "everyone"
