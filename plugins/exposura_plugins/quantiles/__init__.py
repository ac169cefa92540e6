"""Cutting each exposure at its own quantiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex

__all__ = ["Limits", "Quantiles", "cut"]

WORDS = {2: ["low", "high"], 3: ["low", "medium", "high"]}


def cut(values: ex.Array, limits: Sequence[float]) -> "pd.Categorical[str]":
    """Ordered levels: low, medium and high, or q1, q2, ... A value on a limit goes below it."""
    words = WORDS.get(len(limits) + 1) or [f"q{k + 1}" for k in range(len(limits) + 1)]
    return pd.Categorical.from_codes(np.searchsorted(limits, values), pd.Index(words), True)


@ex.savable
@attrs.frozen(eq=False)
class Limits(ex.FittedMapping):
    """An exposure without limits stays as it is."""

    limits: Mapping[str, Sequence[float]]
    scores: bool = False

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        columns = {
            name: self._cut(rows[name].to_numpy(), limits) if limits else rows[name].array
            for name, limits in self.limits.items()
        }
        return pd.DataFrame(columns, rows.index)

    def _cut(self, values: ex.Array, limits: Sequence[float]) -> Any:
        return np.unique(limits).searchsorted(values) * 1.0 if self.scores else cut(values, limits)

    def quantile(self, name: str, probability: float) -> Any:
        if not (limits := self.limits[name]):
            return None
        part = max(int(np.ceil(probability * (len(limits) + 1) - 1e-9)) - 1, 0)
        return list(self._cut(np.array([[*limits, np.inf][part]]), limits))[0]

    def describe(self) -> str:
        tied = [name for name, limits in self.limits.items() if len(set(limits)) < len(limits)]
        words = "Exposures are the numbers of their quantiles, from 0. " * self.scores
        return words + f"Tied values leave {ex.listing(tied)} with fewer levels." * bool(tied)

    def findings(self, level: float) -> ex.Findings:
        rows = [
            (name, self._cut(np.array([limit]), limits)[0], limit)
            for name, limits in self.limits.items()
            for limit in dict.fromkeys(limits)
        ]
        return ex.Findings(
            (), {"limits": pd.DataFrame(rows, columns=["variable", "level", "up_to"])}
        )


@attrs.frozen
class Quantiles(ex.ExposureMapping):
    """Each continuous exposure cut on its own into ordered levels of equal size.

    Args:
        levels: How many.
        scores: Give the levels' numbers 0, 1, ... as a measurement, as quantile g-computation does.
    """

    name = "quantiles"

    levels: int = ex.settings.count(4, least=2, most=256)
    scores: bool = ex.settings.flag(False)

    def fit(self, study: ex.Study, context: ex.Context) -> Limits:
        return Limits({name: self._limits(study, name) for name in study.exposures}, self.scores)

    def _limits(self, study: ex.Study, name: str) -> list[float]:
        """Values that are tied at the maximum keep the top level."""
        if study.columns[name].levels:
            return []
        values = study.percentiles.seen(study.columns[name])[0]
        below = float(values[values < values.max()].max())
        found = (study.quantile(name, k / self.levels) for k in range(1, self.levels))
        return [min(limit, below) for limit in found]


@ex.hookimpl
def exposura_components() -> list[type[ex.ExposureMapping]]:
    return [Quantiles]
