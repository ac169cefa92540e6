"""From intakes to the standardised values that are factored."""

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

ZERO_OFFSET = 0.1  # of the median positive value, added before the log of a column with zeros
COLLINEAR = 0.99


@ex.savable
@attrs.frozen(eq=False)
class Preparation:
    """Logs, then residuals from a regression on energy, then standard units.

    Attributes:
        columns: The intakes, and then energy if there is an adjustment.
        logs: What is added to each column before its log, and the least value that it is given.
        slopes: Of the intakes on a constant, and on energy.
    """

    names: tuple[str, ...]
    columns: tuple[str, ...]
    logs: tuple[Array, Array] | None
    slopes: Array
    spreads: Array

    @classmethod
    def of(cls, study: ex.Study, log: bool, energy: str | None) -> "Preparation":
        names = tuple(name for name in study.exposures if name != energy)
        columns, logs = names + ((energy,) if energy else ()), None
        if log:
            table = study.table[list(columns)]
            positive = table.where(table > 0)
            offsets = (ZERO_OFFSET * positive.median() * (table == 0).any()).to_numpy()
            logs = offsets, (table.min().to_numpy() + offsets) / 2
        raw = cls(names, columns, logs, np.zeros(0), np.ones(len(names)))
        (intakes, features), roots = raw._parts(study.table), np.sqrt(study.weights)[:, None]
        slopes = np.linalg.lstsq(features * roots, intakes * roots)[0]
        spreads = np.sqrt(np.mean(((intakes - features @ slopes) * roots) ** 2, axis=0))
        return attrs.evolve(raw, slopes=slopes, spreads=spreads)

    def _parts(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        values = rows[list(self.columns)].to_numpy(float)
        if self.logs:
            values = np.log(np.maximum(values + self.logs[0], self.logs[1]))
        count = len(self.names)
        return values[:, :count], np.column_stack([np.ones(len(rows)), values[:, count:]])

    def standardise(self, rows: pd.DataFrame) -> Array:
        intakes, features = self._parts(rows)
        return (intakes - features @ self.slopes) / self.spreads


def near_collinear(correlations: Array, names: tuple[str, ...], rows: int) -> list[str]:
    """The columns that the others all but determine, such as totals and their parts."""
    if rows <= 2 * len(names):
        return []
    left = 1 / np.linalg.inv(correlations + 1e-9 * np.eye(len(names))).diagonal()
    return [names[k] for k in np.argsort(left) if left[k] < 1 - COLLINEAR]
