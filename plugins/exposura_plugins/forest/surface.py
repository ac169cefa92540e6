"""The surface that a tree model fits."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from .chain import describe_terms
from .kernels import layout
from .kernels.layout import Doubles, Inputs, Integers, Stored, padded
from .kernels.prediction import Reader, Request, add_terms
from .model import ForestModel
from .products import ForestProducts
from .sampler import Form, Sampler
from .schedule import Schedule

BLOCK_ROWS = 1024  # a tree's leaves then fit the first-level cache
MOST_BITS = 62  # any further columns share them, which only costs time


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
        return self.predict_versions(rows, 1)[0]

    def predict_versions(self, rows: pd.DataFrame, count: int) -> Doubles:
        return self._evaluate(rows, count, probit=self.form.probit)

    def linear_predictor(self, rows: pd.DataFrame) -> Doubles:
        """Draws x rows of the mean before any link."""
        return self._evaluate(rows, 1)[0]

    def difference(self, rows: pd.DataFrame, reference: pd.DataFrame) -> Doubles:
        """Without a link, the trees that see no difference between the two tables cancel."""
        if len(rows) != len(reference):
            return ex.Surface.difference(self, rows, reference)
        probit = self.form.probit
        one, other = self._evaluate(pd.concat([rows, reference]), 2, probit, relative=not probit)
        return one - other

    def products(self, exposures: Collection[str]) -> ex.Products | None:
        if any(term.multiplier for term in self.form.encoding.terms):
            return None
        return ForestProducts(self.form, self._reader(), exposures)

    def _evaluate(
        self, rows: pd.DataFrame, count: int, probit: bool = False, relative: bool = False
    ) -> Doubles:
        inputs, alike = self.form.encoding.encode_versions(self.widen(rows), count)
        scaling = 0.0 if relative else self.form.centre, self.form.spread, probit
        request = Request(*self._versions(inputs, alike), relative, *scaling)
        values, reader = np.empty((count, len(self.stored.noise), inputs.rows)), self._reader()
        for start in range(0, inputs.rows, BLOCK_ROWS):
            if not start or start + BLOCK_ROWS > inputs.rows:
                size = min(inputs.rows - start, BLOCK_ROWS)
                wide, sums = layout.new_scratch(inputs, size), padded(count + 1, size, np.float32)
                narrow = wide._replace(weights=wide.weights[:, :1].copy(), sides=wide.sides[:1])
            add_terms(reader, request, inputs._replace(start=start), (wide, narrow), sums, values)
        return values

    def _versions(
        self, inputs: Inputs, alike: Integers
    ) -> tuple[int, Integers, Integers, Integers, np.ndarray]:
        """The start of a `Request`. Columns that change together share a bit."""
        patterns, kinds = np.unique(alike, axis=0, return_inverse=True)
        bits = patterns.any(axis=1) * 1 << np.arange(len(patterns)) % MOST_BITS
        unlike = (patterns[:, :, None] != patterns[:, None]) * bits[:, None, None]
        columns, multipliers = np.split(bits[kinds.ravel()], [len(inputs.cuts)])
        terms = np.r_[0, multipliers][self._terms["multiplier"]]
        terms |= np.r_[columns, 0][self._terms["wave"]]
        stride, count = layout.padded_width(inputs.rows), alike.shape[1]
        varies = np.zeros((len(columns), count), bool)
        for encoded in (inputs.scores, inputs.bins):
            own = encoded[:, : count * stride].reshape(-1, count, stride)[..., : inputs.rows]
            varies |= (own != own[..., :1]).any(axis=2)
        return stride, np.bitwise_or.reduce(unlike), columns, terms, ~(varies.T @ self._allowed)

    def _reader(self) -> Reader:
        tree, shape = np.zeros(layout.HEAP, layout.NODE), np.zeros(1, layout.SHAPE)
        places, uses = np.zeros((2, self._terms["last"][-1]), np.int64)
        return Reader(self._terms, self.stored, self._starts, tree, shape, places, uses)

    @cached_property
    def _allowed(self) -> np.ndarray:
        """Columns x terms."""
        terms, names = self.form.encoding.terms, self.form.encoding.rulers
        allowed = [[name in term.columns for term in terms] for name in names]
        return np.array(allowed, bool).reshape(len(names), len(terms))

    @cached_property
    def _terms(self) -> layout.Records:
        return describe_terms(self.form.encoding)

    @cached_property
    def _starts(self) -> Integers:
        sizes = self.stored.sizes
        return np.asarray(sizes.cumsum().reshape(sizes.shape) - sizes)
