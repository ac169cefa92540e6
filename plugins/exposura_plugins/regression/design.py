"""The columns of a regression."""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array


@ex.savable
@attrs.frozen
class Basis:
    """One column as powers of its standardised value, or as indicators of its later levels."""

    name: str
    centre: float = 0.0
    spread: float = 1.0
    degree: int = 1

    @classmethod
    def of(cls, study: ex.Study, name: str, degree: int = 1) -> "Basis":
        if not study.columns[name].numeric:
            return cls(name)
        values = study.table[name]
        return cls(
            name, values.mean(), values.std() or 1.0, max(min(degree, values.nunique() - 1), 1)
        )

    def expand(self, rows: pd.DataFrame) -> Array:
        values = rows[self.name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            return np.eye(len(values.cat.categories))[values.cat.codes, 1:]
        standard = (values.to_numpy() - self.centre) / self.spread
        return np.vander(standard, self.degree + 1, increasing=True)[:, 1:]


@ex.savable
@attrs.frozen
class Design:
    """An intercept, main effects, and products of pairs of them."""

    bases: tuple[Basis, ...]
    products: tuple[tuple[str, str], ...]

    @classmethod
    def of(
        cls, study: ex.Study, degree: int, modifiers: Sequence[str], interactions: bool
    ) -> "Design":
        bases = [Basis.of(study, name, degree) for name in study.exposures]
        bases += [Basis.of(study, name) for name in study.covariates]
        products = list(itertools.product(study.exposures, modifiers))
        products += itertools.combinations(study.exposures, 2) if interactions else []
        return cls(tuple(bases), tuple(products))

    def width(self, study: ex.Study) -> int:
        widths = {basis.name: basis.expand(study.table.iloc[:1]).shape[1] for basis in self.bases}
        return 1 + sum(widths.values()) + sum(widths[a] * widths[b] for a, b in self.products)

    def memory(self, study: ex.Study, draws: int, context: ex.Context) -> float:
        """Of the fits to all members, in bytes."""
        width, at_once = self.width(study), min(context.members, context.workers)
        working = 8.0 * width * (4 * len(study) + 12 * width)
        return at_once * working + context.members * draws * (32.0 * width + 2000)

    def matrix(self, rows: pd.DataFrame) -> Array:
        parts = {basis.name: basis.expand(rows) for basis in self.bases}
        products = [
            (parts[first][:, :, None] * parts[second][:, None, :]).reshape(
                len(rows), parts[first].shape[1] * parts[second].shape[1]
            )
            for first, second in self.products
        ]
        return np.hstack([np.ones((len(rows), 1)), *parts.values(), *products])
