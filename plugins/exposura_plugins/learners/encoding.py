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


def _score_tests(values: Array, residuals: Array) -> Array:
    """For the product of every two columns. Single precision is enough to rank them."""
    values, residuals = (
        values.astype(np.float32),
        (residuals / (residuals.std() or 1)).astype(np.float32),
    )
    weighted = values * residuals
    scores = np.dot(weighted, values.T)
    weighted *= values
    return scores**2 / (np.dot(weighted, weighted.T) + 1e-30)


@ex.savable
@attrs.frozen(eq=False)
class Encoder:
    """Indicators of levels, and numbers: standardised if `scaled`, and `curved` by hinges.

    Attributes:
        numbers: Each numeric column's centre, spread and knots.
        drop: How many of a column's first levels get no indicator.
        products: Pairs of its columns whose product is a further column.
        distinct: Level b of column a does not take the place of a column named a_b.
    """

    state_version = 2

    names: tuple[str, ...]
    numbers: dict[str, tuple[float, float, Array]]
    drop: int
    products: tuple[tuple[str, str], ...] = ()
    distinct: bool = True

    @classmethod
    def migrate(cls, fields: dict[str, object], version: int) -> dict[str, object]:
        return fields | {"distinct": False}

    @classmethod
    def of(
        cls, features: pd.DataFrame, scaled: bool = False, curved: bool = False, drop: int = 0
    ) -> "Encoder":
        numbers = {}
        for name, column in features.items():
            if not isinstance(column.dtype, pd.CategoricalDtype):
                values = column.to_numpy(float)
                moments = (values.mean(), values.std()) if np.ptp(values) else (values[0], 1)
                centre, spread = moments if scaled else (0, 1)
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
                for code in range(first, len(names)):
                    key = f"{name}_{names[code]}"
                    while self.distinct and (key in columns or key in self.names):
                        key += "_"
                    columns[key] = codes == code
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
        first, second = np.triu_indices(len(names), k=1)
        each = [_score_tests(values, own) for own in residuals.T[residuals.shape[1] == 2 :]]
        tests = np.max(each, axis=0)[first, second]
        best = np.argsort(-tests)[:MOST_PRODUCTS]
        if (clusters := ex.clusters_of(features)) is not None:
            parts = (values[first[best]] * values[second[best]]).T
            sums = [pd.DataFrame(parts * r[:, None]).groupby(clusters).sum() for r in residuals.T]
            tests[best] = np.max([s.sum() ** 2 / ((s**2).sum() + 1e-300) for s in sums], axis=0)
        best = best[tests[best] > 2 * np.log(len(tests) + 1) + 2]
        return attrs.evolve(self, products=tuple((names[first[k]], names[second[k]]) for k in best))

    def matrix(self, features: pd.DataFrame, constant: bool = False) -> Array:
        columns = [*np.ones((int(constant), len(features))), *self.columns(features).values()]
        return np.array(columns, float).reshape(len(columns), len(features)).T
