"""A fit: what estimands are given, and the reductions that they share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .contrasts import describe_contrast
from .draws import Array, Draws
from .errors import InputError
from .estimates import Estimate
from .interfaces import Component, FittedMapping, OutcomeModel, Surface
from .interventions import Intervention
from .resampling import Weights
from .study import Study
from .support import Support

BLOCK_ROWS = 1024
BLOCK_DRAWS = 8
BLOCK_VALUES = 1 << 22


@attrs.frozen(eq=False)
class Member:
    """One version of the data, with the surface fitted to it and that surface's averaging weights.

    `study` is after the mapping, if there is one. The rest is absent if no estimand needs a model.
    """

    study: Study
    mapping: FittedMapping | None = None
    _surface: Surface | None = None
    _weights: Weights | None = None
    draws: int = 0

    @property
    def surface(self) -> Surface:
        if self._surface is None:
            raise InputError("This analysis fitted no outcome model. Run it again with a `model`.")
        return self._surface

    @property
    def weights(self) -> Weights:
        assert self._weights is not None, "weights come with a surface"
        return self._weights

    def by_draw(
        self,
        values: Callable[[int], Any],
        context: Context,
        description: str,
        most: int | None = None,
    ) -> Array:
        """`values(draw)` for every draw, in parallel, stacked along a new last axis.

        With `most`, the chains are thinned to no more draws than that.
        """
        chains = np.arange(self.draws).reshape(self.surface.chains or 1, -1)
        chosen = chains[:, :: -(-self.draws // (most or self.draws))].ravel().tolist()
        tasks = [
            chosen[start : start + BLOCK_DRAWS] for start in range(0, len(chosen), BLOCK_DRAWS)
        ]
        found = context.map(lambda draws, _: [values(draw) for draw in draws], tasks, description)
        return np.moveaxis(np.concatenate(list(found)), 0, -1)


RowValues = Callable[[Member, pd.DataFrame], Array]


@attrs.frozen(eq=False)
class Fit:
    """The members of a fit, which estimands reduce one at a time and the core pools.

    Attributes:
        source: The study before any mapping.
        components: The model, propensity, regression and search components that were needed.
        level: Of every interval.
    """

    source: Study
    members: tuple[Member, ...]
    components: Mapping[str, Component]
    level: float = 0.95

    @property
    def study(self) -> Study:
        """The study in whose terms interventions are stated."""
        return self.members[0].study

    @property
    def model(self) -> OutcomeModel:
        return cast(OutcomeModel, self.components["model"])

    @cached_property
    def support(self) -> Support:
        return Support(self.study)

    def describe(
        self,
        intervention: Intervention | None = None,
        reference: Intervention | None = None,
        rows: pd.DataFrame | None = None,
        moving: Collection[str] = (),
    ) -> dict[str, Any]:
        """The `intervention`, `reference`, `supported` and `note` of an estimate."""
        return describe_contrast(intervention, reference, self.study, self.support, rows, moving)

    def describe_within(
        self, subgroup: NDArray[np.bool_], intervention: Intervention, reference: Intervention
    ) -> dict[str, Any]:
        """Like `describe`, for a subgroup: only its own rows can support its contrast."""
        part = self.study.take(np.flatnonzero(subgroup))
        return describe_contrast(intervention, reference, self.study, Support(part), part.table)

    def estimate(self, draws: Draws, **about: Any) -> Estimate:
        return Estimate.from_draws(draws, self.level, **about)

    def pool(self, reduce: Callable[[Member], tuple[Array, Array]]) -> Draws:
        """Join the members' resampled and fixed draws, each of shape (quantities..., draws)."""
        resampled, fixed = zip(*map(reduce, self.members), strict=True)
        surface = self.members[0].surface
        return Draws(
            np.stack(resampled, -2), np.stack(fixed, -2), surface.chains, surface.point_first
        )

    def average(
        self, values: RowValues, context: Context, groups: NDArray[np.bool_] | None = None
    ) -> Draws:
        """The population average of `values(member, rows)`, of shape (quantities..., draws, rows).

        `groups`, groups x study rows, gives an average within each, as a new first axis.
        """
        within = np.ones((1, len(self.study)), bool) if groups is None else groups

        def reduce(member: Member) -> tuple[Array, Array]:
            def sums(block: slice, _: Context) -> tuple[Any, ...]:
                drawn, inside = values(member, member.study.table.iloc[block]), within[:, block].T
                weights, inside = member.weights.of(rows=block), inside.astype(float)
                return (drawn * weights) @ inside, weights @ inside, drawn @ inside

            totals: list[Any] = [0, 0, 0]
            for parts in context.map(sums, self._blocks(len(self.study)), "Averaging"):
                totals = [total + part for total, part in zip(totals, parts, strict=True)]
            with np.errstate(invalid="ignore"):  # a bootstrap sample can miss a whole group
                resampled, fixed = totals[0] / totals[1], totals[2] / within.sum(axis=1)
            return np.moveaxis(resampled, -1, 0), np.moveaxis(fixed, -1, 0)

        return self.pool(reduce)[0 if groups is None else slice(None)]

    def per_row(
        self, values: RowValues, context: Context, rows: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """A summary of `values(member, rows)` for each of the study's rows, or of new ones.

        With several quantities, all rows of the first come first. `row` holds the rows' index.
        """
        tables = {m: m.study.table if rows is None else self.prepare(m, rows) for m in self.members}
        index = tables[self.members[0]].index.to_flat_index()

        def summarise(block: slice, _: Context) -> pd.DataFrame:
            def reduce(member: Member) -> tuple[Array, Array]:
                drawn = values(member, tables[member].iloc[block]).swapaxes(-1, -2)
                return drawn, drawn

            summary = self.pool(reduce).summary(self.level)
            quantity, position = np.divmod(np.arange(len(summary)), len(index[block]))
            summary.insert(0, "row", index[block][position])
            return summary.set_axis(quantity)

        parts = context.map(summarise, self._blocks(len(index)), "Summarising rows")
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    def prepare(self, member: Member, rows: pd.DataFrame) -> pd.DataFrame:
        """New rows as a member's surface takes them: checked, typed and mapped."""
        if not len(rows):
            raise InputError("The table of new rows is empty.")
        rows = self.source.conform(rows)
        if member.mapping is None:
            return rows
        mapped = member.mapping.transform(rows).set_axis(rows.index)
        return member.study.conform(pd.concat([rows[list(self.source.covariates)], mapped], axis=1))

    def _blocks(self, rows: int) -> Iterator[slice]:
        draws = max(sum(member.draws for member in self.members), 1)
        size = min(BLOCK_ROWS, max(BLOCK_VALUES // draws, 64))
        return (slice(start, start + size) for start in range(0, rows, size))
