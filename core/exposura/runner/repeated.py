"""One analysis repeated over the levels of a column."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

from ..interfaces import Estimand
from ..interventions import show
from ..report import figures
from ..report.base import Report
from ..study import Study
from .result import Result, collect

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False)
class Repeated(Report):
    """The levels' results in one table, with what the estimands make of them together.

    Attributes:
        by: The column.
        levels: Each level's own result, with its fit and figures.
    """

    by: str
    levels: Mapping[Any, Result]
    own_notes: Sequence[str]

    @classmethod
    def of(
        cls, study: Study, by: str, levels: Mapping[Any, Result], notes: Sequence[str] = ()
    ) -> "Repeated":
        named = {_title(by, level): result for level, result in levels.items()}
        first = next(iter(levels.values()))
        together = [
            estimand.across({name: result.findings[k] for name, result in named.items()}, first.fit)
            for k, estimand in enumerate(first.estimands)
        ]
        across, tables, drawings = collect(first.estimands, together)
        parts = [r.table.assign(subgroup=_within(name, r.table)) for name, r in named.items()]
        table = pd.concat([*parts, across] if len(across) else parts, ignore_index=True)
        for key in dict.fromkeys(key for result in levels.values() for key in result.tables):
            own = {name: r.tables[key] for name, r in named.items() if key in r.tables}
            title = "by_level" if "level" in next(iter(own.values())) else "level"
            tables[key] = pd.concat(own, names=[title]).reset_index(0).reset_index(drop=True)
        joint = table[: sum(map(len, parts))].query("variable == '' and scale == 'difference'")
        if len(joint):
            tables["effects"], drawings["effects"] = joint.reset_index(drop=True), _draw_effects
        told = [*notes, *(f"{name}: {note}" for name, r in named.items() for note in r.notes)]
        shown = table, tables, drawings, tuple(told), first.level, first.seed, first.labels
        return cls(*shown, study, by, levels, notes)

    def estimate(self, *estimands: Estimand | str | Mapping[str, Any]) -> "Repeated":
        """Put new questions to every level's fit."""
        levels = {level: r.estimate(*estimands) for level, r in self.levels.items()}
        return Repeated.of(self.source, self.by, levels, self.own_notes)

    @property
    def parts(self) -> Mapping[Any, Result]:
        return self.levels

    def title_of(self, key: Any) -> str:
        return _title(self.by, key)


def _title(by: str, level: Any) -> str:
    return f"{by} = {show(level, exact=True)}"


def _within(level: str, table: pd.DataFrame) -> list[str]:
    return [f"{level}, {subgroup}" if subgroup else level for subgroup in table["subgroup"]]


def _draw_effects(table: pd.DataFrame) -> "Figure":
    groups = table.groupby("label", sort=False)
    figure, grid = figures.panels(
        len(groups), "Effects by level", (4, 0.9 + 0.3 * groups.size().max())
    )
    for axes, (label, rows) in zip(grid, groups, strict=True):
        figures.intervals(axes, rows, "subgroup")
        axes.axvline(0, **figures.GUIDE)
        axes.set(title=figures.wrap(label), xlabel="Difference in mean outcome")
    return figure
