"""Cutting each exposure at its own quantiles."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

import exposura as ex

__all__ = ["Quantiles", "cut"]

WORDS = {2: ["low", "high"], 3: ["low", "medium", "high"]}


def cut(values: ex.Array, limits: Sequence[float]) -> "pd.Categorical[str]":
    """Ordered levels: low, medium and high, or q1, q2, ... A value on a limit goes below it."""
    words = WORDS.get(len(limits) + 1) or [f"q{k + 1}" for k in range(len(limits) + 1)]
    return pd.Categorical.from_codes(np.searchsorted(limits, values), pd.Index(words), True)


@attrs.frozen(eq=False)
class Limits(ex.FittedMapping):
    """An exposure without limits stays as it is."""

    limits: Mapping[str, Sequence[float]]

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        columns = {
            name: cut(rows[name].to_numpy(), limits) if limits else rows[name].array
            for name, limits in self.limits.items()
        }
        return pd.DataFrame(columns, rows.index)

    def describe(self) -> str:
        tied = [name for name, limits in self.limits.items() if len(set(limits)) < len(limits)]
        return f"Tied values leave {ex.listing(tied)} with fewer levels." * bool(tied)

    def findings(self, level: float) -> ex.Findings:
        rows = [
            (name, cut(np.array([limit]), limits)[0], limit)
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
    """

    name = "quantiles"

    levels: int = ex.settings.count(4, least=2)

    def fit(self, study: ex.Study, context: ex.Context) -> Limits:
        return Limits({name: self._limits(study, name) for name in study.exposures})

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
