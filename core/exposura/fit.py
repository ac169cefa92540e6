"""A fit: what estimands are given, and the reductions that they share."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, TypeVar, cast

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .contrasts import describe_contrast
from .draws import Array, Draws
from .errors import InputError
from .estimates import Estimate
from .interfaces import Component, FittedMapping, NuisanceLearner, OutcomeModel, SearchStrategy
from .interventions import Intervention
from .member import Member
from .study import Study
from .support import Support

FEWEST_ROWS, MOST_ROWS = 64, 16_384  # in a block
BLOCK_VALUES = 1 << 19  # draws x rows of one member; larger arrays cost more to allocate than fill
MOST_VALUES = 1 << 22  # of all quantities that are held together

Value = TypeVar("Value")
Groups = NDArray[np.bool_]
RowValues = Callable[[Member, pd.DataFrame], Array]


@attrs.frozen(eq=False)
class Fit:
    """The members of a fit, which estimands reduce one at a time and the core pools.

    Attributes:
        source: The study before any imputation or mapping.
        components: The mapping, model, propensity, regression and search that were needed.
        level: Of every interval.
        imputations: How many completed versions of the study the members have among them.
        mapping: The fitted mapping, of which the members hold versions.
    """

    source: Study
    members: tuple[Member, ...]
    components: Mapping[str, Component]
    level: float = 0.95
    imputations: int = 1
    mapping: FittedMapping | None = None
    _context: Context = attrs.Factory(Context)
    _shared: dict[Hashable, Any] = attrs.Factory(dict)

    @property
    def study(self) -> Study:
        """The study in whose terms interventions are stated."""
        return self.members[0].study

    @property
    def model(self) -> OutcomeModel:
        return cast(OutcomeModel, self.components["model"])

    def learner(self, role: str) -> NuisanceLearner:
        """The "propensity" or the "regression" learner."""
        return cast(NuisanceLearner, self.components[role])

    @property
    def search(self) -> SearchStrategy:
        return cast(SearchStrategy, self.components["search"])

    @property
    def support(self) -> Support:
        return self.once("support", lambda _: Support(self.study))

    def adjusting_for_weights(self, adjusting: bool) -> "Fit":
        """With the log of any sampling weights among the members' covariates, or without."""
        if not self.study.weighted:
            return self
        members = (
            attrs.evolve(member, study=member.study.adjusting_for_weights(adjusting))
            for member in self.members
        )
        return attrs.evolve(self, members=tuple(members))

    def without_surfaces(self) -> "Fit":
        """Light enough to be sent to another machine with each fold."""
        members = tuple(Member(member.study) for member in self.members)
        return attrs.evolve(self, members=members, shared={})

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
        part, name = self.study.take(np.flatnonzero(subgroup)), np.packbits(subgroup).tobytes()
        support = self.once("support", lambda _: Support(part), name)
        return describe_contrast(intervention, reference, self.study, support, part.table)

    def estimate(self, draws: Draws, **about: Any) -> Estimate:
        return Estimate.from_draws(draws, self.level, **about)

    def pool(self, reduce: Callable[[Member], Iterable[Array]]) -> Draws:
        """Join the members' resampled and fixed draws, each of shape (quantities..., draws)."""
        resampled, fixed = zip(*map(reduce, self.members), strict=True)
        surface = self.members[0].surface
        return Draws(
            np.stack(resampled, -2), np.stack(fixed, -2), surface.chains, surface.point_first
        )

    def once(
        self, name: Hashable, make: Callable[[Context], Value], version: Hashable = None
    ) -> Value:
        """Work that estimands share, such as a propensity score. It may not use the surfaces.

        Its random streams go by `name`, so it is the same whichever estimand asks first. Another
        `version` is made afresh, from the same streams.
        """
        if (name, version) not in self._shared:
            self._shared[name, version] = make(self._context.child(f"shared {name}"))
        return self._shared[name, version]

    def average(
        self,
        values: RowValues,
        context: Context,
        groups: Groups | Callable[[Member], Groups] | None = None,
        quantities: int = 1,
    ) -> Draws:
        """The population average of `values(member, rows)`, of shape (quantities..., draws, rows).

        `groups`, groups x study rows, gives an average within each, as a new first axis. Where
        they go by columns that may be imputed, give a function that finds each member's own.
        Tell it of many `quantities`, so that it takes fewer rows at a time.
        """
        everyone = np.ones((1, len(self.study)), bool) if groups is None else groups
        within = {m: everyone(m) if callable(everyone) else everyone for m in self.members}
        wanted = {m: np.flatnonzero(within[m].any(axis=0) * m.fixed_weights) for m in self.members}
        wanted = {m: rows if len(rows) else np.arange(1) for m, rows in wanted.items()}
        tasks = [
            (member, rows[block])
            for member, rows in wanted.items()
            for block in self._blocks(len(rows), quantities)
        ]

        def sums(task: tuple[Member, NDArray[np.intp]], _: Context) -> Array:
            member, block = task
            drawn = values(member, member.study.table.iloc[block])
            return member.sums(drawn, block, within[member][:, block])

        totals: dict[Member, Any] = dict.fromkeys(self.members, 0)
        for part, (member, _) in zip(context.map(sums, tasks, "Averaging"), tasks, strict=True):
            totals[member] = totals[member] + part
        return self._means(totals)[0 if groups is None else slice(None)]

    def per_row(
        self,
        values: RowValues,
        context: Context,
        rows: pd.DataFrame | None = None,
        quantities: int = 3,
    ) -> pd.DataFrame:
        """A summary of `values(member, rows)` for each of the study's rows, or of new ones.

        With several quantities, all rows of the first come first. `row` holds the rows' index.
        """
        tables = {m: m.study.table if rows is None else self.prepare(m, rows) for m in self.members}

        def summarise(block: slice, _: Context) -> pd.DataFrame:
            drawn = {member: values(member, table.iloc[block]) for member, table in tables.items()}
            return self._summarise(drawn, tables[self.members[0]].index[block])

        blocks = self._blocks(len(tables[self.members[0]]), quantities * len(self.members))
        return _in_order(context.map(summarise, blocks, "Summarising rows"))

    def average_and_per_row(
        self,
        values: Callable[[Member, pd.DataFrame, Context], tuple[Array, Array]],
        context: Context,
        description: str,
        quantities: int,
    ) -> tuple[Draws, pd.DataFrame]:
        """Both in one pass, for values that are dear: the first is averaged, the second summarised.

        A block of rows has the same context in every member, and is the smaller the more
        `quantities` there are.
        """

        def both(block: slice, context: Context) -> tuple[list[Array], pd.DataFrame]:
            index, sums, drawn = self.study.table.index[block], [], {}
            for member in self.members:
                averaged, drawn[member] = values(member, member.study.table.iloc[block], context)
                sums.append(member.sums(averaged, block, np.ones((1, len(index)), bool)))
            return sums, self._summarise(drawn, index)

        blocks = self._blocks(len(self.study), quantities * len(self.members))
        totals, tables = dict.fromkeys(self.members, np.zeros(())), []
        for sums, table in context.map(both, blocks, description):
            totals = {m: totals[m] + part for m, part in zip(self.members, sums, strict=True)}
            tables.append(table)
        return self._means(totals)[0], _in_order(tables)

    def _means(self, totals: Mapping[Member, Array]) -> Draws:
        with np.errstate(invalid="ignore"):  # a bootstrap sample can miss a whole group
            return self.pool(lambda member: totals[member][0] / totals[member][1])

    def _summarise(self, drawn: Mapping[Member, Array], index: pd.Index) -> pd.DataFrame:
        summary = self.pool(lambda member: (drawn[member].swapaxes(-1, -2),) * 2).summary(
            self.level
        )
        quantity, position = np.divmod(np.arange(len(summary)), len(index))
        summary.insert(0, "row", index.to_flat_index()[position])
        return summary.set_axis(quantity)

    def _blocks(self, rows: int, quantities: int) -> list[slice]:
        size = min(BLOCK_VALUES, MOST_VALUES // quantities) // max(self.members[0].draws, 1)
        size = min(max(size, FEWEST_ROWS), MOST_ROWS)
        return [slice(start, start + size) for start in range(0, rows, size)]

    def prepare(self, member: Member, rows: pd.DataFrame) -> pd.DataFrame:
        """New rows as a member's surface takes them: checked, typed and mapped."""
        if not len(rows):
            raise InputError("The table of new rows is empty.")
        rows = self.source.conform(rows)
        if member.mapping is not None:
            mapped = member.mapping.transform(rows).set_axis(rows.index)
            rows = pd.concat([rows.drop(columns=list(self.source.exposures)), mapped], axis=1)
        return member.study.conform(rows) if member.mapping or self.study.weighted else rows


def _in_order(summaries: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(summaries).sort_index(kind="stable").reset_index(drop=True)
