"""The surface that a tree model fits."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import exposura as ex

from .chain import describe_terms
from .encoding import numbers
from .kernels import layout
from .kernels.layout import Doubles, Stored
from .kernels.prediction import Reader, Request, add_terms
from .model import ForestModel
from .products import ForestProducts
from .sampler import Form, Sampler
from .schedule import Schedule
from .terms import Term

BLOCK_ROWS = 1024  # a tree's leaves then fit the first-level cache


@ex.savable
@attrs.frozen(eq=False)
class ForestSurface(ex.Surface):
    """Posterior draws of a sum of terms. The `sampler` has the rows, so it is not saved."""

    form: Form
    stored: Stored
    schedule: Schedule
    sampler: Sampler | None

    @classmethod
    def sample(cls, model: ForestModel, study: ex.Study, context: ex.Context, *more: Any) -> Self:
        """Fit a model; `more` fills the fields that a subclass adds."""
        sampler, stored = Sampler.prepare(model, study, context).start(context)
        return cls(sampler.form, stored, sampler.schedule, sampler, *more)

    def for_saving(self) -> Self:
        return attrs.evolve(self, sampler=None)

    @property
    def chains(self) -> int:
        return len(self.stored.noise) // self.schedule.draws

    @property
    def noise(self) -> Doubles:
        """Draws of the SD around the forest, in the outcome's units; 1 under the probit link."""
        return np.asarray(np.sqrt(self.stored.noise) * self.form.spread)

    def describe(self) -> str:
        return self.schedule.describe(self.chains)

    def extend(self, growth: float, context: ex.Context) -> Self | None:
        if self.sampler is None or (schedule := self.schedule.longer(growth)) is None:
            return None
        sampler, stored = self.sampler.resume(self.stored, schedule, context)
        return attrs.evolve(self, sampler=sampler, stored=stored, schedule=schedule)

    def follow(self, study: ex.Study, context: ex.Context) -> Self | None:
        if self.sampler is None:
            return None
        sampler, stored = self.sampler.moved_to(study, context).start(context)
        return attrs.evolve(self, sampler=sampler, stored=stored)

    def widen(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with any further columns that the model derives for its terms."""
        return rows

    def predict(self, rows: pd.DataFrame) -> Doubles:
        values = self.linear_predictor(rows)
        return ndtr(values, out=values) if self.form.probit else values

    def linear_predictor(self, rows: pd.DataFrame) -> Doubles:
        """Draws x rows of the mean before any link."""
        values = self._sum_of_trees(self.widen(rows))
        values += self.form.centre
        return values

    def difference(self, rows: pd.DataFrame, reference: pd.DataFrame) -> Doubles:
        """Without a link, the trees that see no difference between the two tables cancel."""
        if self.form.probit:
            return self.predict(rows) - self.predict(reference)
        rows, reference = self.widen(rows), self.widen(reference)
        changed = {name for name in rows.columns if not rows[name].equals(reference[name])}
        moved = [_differs(term, rows, reference, changed) for term in self.form.encoding.terms]
        values = self._sum_of_trees(rows, changed, moved)
        values -= self._sum_of_trees(reference, changed, moved)
        return values

    def products(self, exposures: Collection[str]) -> ex.Products | None:
        if any(term.multiplier for term in self.form.encoding.terms):
            return None
        return ForestProducts(self.form, self._reader(), exposures)

    def _sum_of_trees(
        self, rows: pd.DataFrame, using: Collection[str] = (), whole: list[bool] | None = None
    ) -> Doubles:
        """Draws x rows in the outcome's units: all trees, or `whole` terms and others `using`."""
        values, reader = np.empty((len(self.stored.noise), len(rows))), self._reader()
        request, inputs = self._request(rows, using, whole), self.form.encoding.encode(rows)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = values[:, start : start + BLOCK_ROWS]
            wide = layout.new_scratch(inputs, block.shape[1])
            out = layout.padded(len(block), block.shape[1], np.float32)
            narrow = wide._replace(weights=wide.weights[:, :1].copy(), sides=wide.sides[:1])
            add_terms(reader, request, inputs._replace(start=start), (wide, narrow), out)
            np.multiply(out[:, : block.shape[1]], np.float64(self.form.spread), out=block)
        return values

    def _request(
        self, rows: pd.DataFrame, using: Collection[str], whole: list[bool] | None
    ) -> Request:
        terms, names = self.form.encoding.terms, self.form.encoding.rulers
        level = {name for name in names if len(rows) and np.ptp(numbers(rows[name])) == 0}
        return Request(
            whole=np.array(whole or [True] * len(terms)),
            columns=np.array([name in using for name in names], bool),
            level=np.array([level.issuperset(term.columns) for term in terms]),
        )

    def _reader(self) -> Reader:
        tree, shape = np.zeros(layout.HEAP, layout.NODE), np.zeros(1, layout.SHAPE)
        return Reader(self._terms, self.stored, self._starts, tree, shape)

    @cached_property
    def _terms(self) -> layout.Records:
        return describe_terms(self.form.encoding)

    @cached_property
    def _starts(self) -> layout.Integers:
        sizes = self.stored.sizes
        return np.asarray(sizes.cumsum().reshape(sizes.shape) - sizes)


def _differs(term: Term, rows: pd.DataFrame, other: pd.DataFrame, changed: Collection[str]) -> bool:
    """Whether what multiplies a term's trees is not the same in the two tables."""
    if term.multiplier and not np.array_equal(term.multiplier(rows), term.multiplier(other)):
        return True
    return term.wave is not None and term.wave.column in changed
