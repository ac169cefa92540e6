"""A table of features as a matrix of numbers."""

import attrs
import numpy as np
import pandas as pd

from exposura import Array

KNOTS = (0.2, 0.5, 0.8)


@attrs.frozen(eq=False)
class Encoder:
    """Indicators of levels, and numbers: standardised if `scaled`, and `curved` by hinges.

    Attributes:
        numbers: Each numeric column's centre, spread and knots.
        drop: How many of a column's first levels get no indicator.
    """

    names: tuple[str, ...]
    numbers: dict[str, tuple[float, float, Array]]
    drop: int

    @classmethod
    def of(
        cls, features: pd.DataFrame, scaled: bool = False, curved: bool = False, drop: int = 0
    ) -> "Encoder":
        numbers = {}
        for name, column in features.items():
            if not isinstance(column.dtype, pd.CategoricalDtype):
                values = column.to_numpy(float)
                centre, spread = (values.mean(), values.std() or 1) if scaled else (0, 1)
                knots = np.unique(np.quantile(values, KNOTS)) if curved else values[:0]
                inside = (values.min() < knots) & (knots < values.max())
                numbers[str(name)] = centre, spread, knots[inside]
        return cls(tuple(features.columns), numbers, drop)

    def columns(self, features: pd.DataFrame) -> dict[str, Array]:
        columns: dict[str, Array] = {}
        for name in self.names:
            if name not in self.numbers:
                levels = features[name].array
                codes, names = levels.codes, levels.categories
                first = max(self.drop, len(names) == 2)
                columns |= {f"{name}_{names[k]}": codes == k for k in range(first, len(names))}
                continue
            (centre, spread, knots), values = self.numbers[name], features[name].to_numpy(float)
            columns[name] = (values - centre) / spread
            columns |= {f"{name}>{at}": (values - at).clip(0) / spread for at in knots}
        return columns

    def matrix(self, features: pd.DataFrame) -> Array:
        return np.array(list(self.columns(features).values()), float).reshape(-1, len(features)).T
