"""A table of features as a matrix of numbers."""

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

KNOTS = (0.2, 0.5, 0.8)
FURTHEST = 2.5  # SDs, in a product
MOST_PRODUCTS = 20


def _bounded(values: Array) -> Array:
    return np.clip(values, -FURTHEST, FURTHEST)


@ex.savable
@attrs.frozen(eq=False)
class Encoder:
    """Indicators of levels, and numbers: standardised if `scaled`, and `curved` by hinges.

    Attributes:
        numbers: Each numeric column's centre, spread and knots.
        drop: How many of a column's first levels get no indicator.
        products: Pairs of its columns whose product is a further column.
    """

    names: tuple[str, ...]
    numbers: dict[str, tuple[float, float, Array]]
    drop: int
    products: tuple[tuple[str, str], ...] = ()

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
        for pair in self.products:
            columns[" × ".join(pair)] = np.prod([_bounded(columns[name]) for name in pair], axis=0)
        return columns

    def with_products(self, features: pd.DataFrame, residuals: Array) -> "Encoder":
        """With the products that explain more of rows x targets than any would by chance."""
        plain = {name: (*scaling, knots[:0]) for name, (*scaling, knots) in self.numbers.items()}
        columns = attrs.evolve(self, numbers=plain).columns(features)  # type: ignore[arg-type]
        values, names = _bounded(np.array(list(columns.values()))), list(columns)
        values -= values.mean(axis=1, keepdims=True)
        squares, (first, second) = values**2, np.triu_indices(len(names), k=1)
        each = [
            ((values * own) @ values.T) ** 2 / ((squares * own**2) @ squares.T + 1e-300)
            for own in residuals.T
        ]
        tests = np.max(each, axis=0)[first, second]
        best = np.argsort(-tests)[:MOST_PRODUCTS]
        if (clusters := ex.clusters_of(features)) is not None:
            parts = (values[first[best]] * values[second[best]]).T
            sums = [pd.DataFrame(parts * r[:, None]).groupby(clusters).sum() for r in residuals.T]
            tests[best] = np.max([s.sum() ** 2 / ((s**2).sum() + 1e-300) for s in sums], axis=0)
        best = best[tests[best] > 2 * np.log(len(tests) + 1) + 2]
        return attrs.evolve(self, products=tuple((names[first[k]], names[second[k]]) for k in best))

    def matrix(self, features: pd.DataFrame) -> Array:
        return np.array(list(self.columns(features).values()), float).reshape(-1, len(features)).T
