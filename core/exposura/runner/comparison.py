"""One question put to several analyses."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

import attrs
import pandas as pd

from ..errors import InputError, require_known
from ..estimates import EffectScale
from ..imputation import impute
from ..interfaces import Component
from ..report import figures, methods
from ..report.base import Report
from ..report.files import distinct_names
from ..study import Study
from .analysis import Analysis
from .options import IMPUTATIONS, RunSettings
from .result import Result, keep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False)
class Comparison(Report):
    """The analyses' estimates in one table, whose `label` names the analysis, and one figure.

    Attributes:
        results: Each analysis' own result, with its fit, tables and figures.
    """

    results: Mapping[str, Result]

    @property
    def parts(self) -> Mapping[Any, Result]:
        return self.results


def compare(
    analyses: Mapping[str, Analysis] | Sequence[Analysis],
    study: Study,
    *,
    scale: str | None = None,
    seed: int | None = None,
    n_jobs: int = -1,
    level: float = 0.95,
    imputations: int = IMPUTATIONS,
    scheduler: Any = None,
    progress: bool = True,
) -> Comparison:
    """Run several analyses on the same imputations of a study. All are checked before any is run.

    Args:
        analyses: By name, or in a list, in which case their components name them.
        scale: The one to draw in the forest plot. By default, the first that is no plain mean.
    """
    asked = RunSettings(
        seed=seed, n_jobs=n_jobs, level=level, imputations=imputations, scheduler=scheduler
    )
    require_known([scale or "mean"], get_args(EffectScale), "scale")
    named = _named(analyses, study)
    for name, analysis in named.items():
        try:
            analysis.check(study)
        except InputError as error:
            raise InputError(f"In the analysis {name!r}: {error}") from None
    results: dict[str, Result] = {}
    with asked.running(progress) as context:
        for analysis in named.values():
            analysis.check_size(study, asked, context)
        completed = impute(study, imputations, context.child("impute"))
        try:
            for number, (name, analysis) in enumerate(named.items(), 1):
                context.say(f"{name} ({number} of {len(named)})")
                results[name] = analysis.run_in(context, study, asked, completed=completed)
        except BaseException as error:
            if results:
                results |= {name: error.finished} if hasattr(error, "finished") else {}
                keep(error, _together(results, scale))
            raise
    return _together(results, scale)


def _together(results: Mapping[str, Result], scale: str | None) -> Comparison:
    first, parts = next(iter(results.values())), [_labelled(*pair) for pair in results.items()]
    table = pd.concat([part for part in parts if len(part)], ignore_index=True)
    scales = sorted(table["scale"].unique(), key=lambda name: (name != scale, name == "mean"))
    shown = {"comparison": table[table["scale"] == scales[0]].reset_index(drop=True)}
    shown["columns"] = first.tables["columns"]
    common = [n for n in first.notes if all(n in r.notes for r in results.values())]
    own = [f"{name}: {n}" for name, r in results.items() for n in r.notes if n not in common]
    about = (*common, *own), first.level, first.seed, first.source.labels, first.source
    return Comparison(table, shown, {"comparison": _forest_plot}, *about, results)


def _named(
    analyses: Mapping[str, Analysis] | Sequence[Analysis], study: Study
) -> dict[str, Analysis]:
    listed = list(analyses.values()) if isinstance(analyses, Mapping) else analyses
    if not (
        isinstance(study, Study)
        and isinstance(listed, Sequence)
        and listed
        and all(isinstance(one, Analysis) for one in listed)
    ):
        raise InputError("`compare` takes some analyses, by name or in a list, and then a `Study`.")
    if isinstance(analyses, Mapping):
        return {str(name): analysis for name, analysis in analyses.items()}
    parts = ((a.estimands[0], a.mapping, a.model, a.propensity, a.regression) for a in listed)
    names = distinct_names(" ".join(_words(part) for part in own if part) for own in parts)
    return dict(zip(names, listed, strict=True))


def _words(component: Component) -> str:
    """Its label or name, and the flags and numbers that are not their defaults."""
    names = (name for name, _ in methods.changes(component))
    changed = [name for name in names if isinstance(getattr(component, name), int | float)]
    return getattr(component, "label", None) or " ".join([component.name, *changed])


def _labelled(name: str, result: Result) -> pd.DataFrame:
    table = result.table
    return table.assign(label=f"{name}: " + table["label"] if len(result.estimands) > 1 else name)


def _forest_plot(table: pd.DataFrame) -> "Figure":
    several = ["variable"] * (table["variable"].nunique() > 1)
    groups = list(table.groupby([*several, "intervention", "reference"], sort=False))
    names = table["label"].where(table["subgroup"] == "", table["label"] + ", " + table["subgroup"])
    title = "The analyses side by side" + " (hollow: outside the data)" * (
        not table["supported"].all()
    )
    size = 3.6, 0.9 + 0.28 * names.nunique()
    figure, grid = figures.panels(len(groups), title, size)
    for axes, (sides, rows) in zip(grid, groups, strict=True):
        figures.intervals(axes, rows.assign(name=names), "name")
        figures.effect_axis(axes, rows["scale"].iloc[0])
        words = ": ".join([*map(str, sides[:-2]), " vs ".join(filter(None, map(str, sides[-2:])))])
        axes.set_title(figures.wrap(words))
    return figure
