"""The result of an analysis."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd
from rich.console import RenderableType
from threadpoolctl import threadpool_limits

from .. import registry
from ..context import Context
from ..errors import InputError, require_known
from ..estimates import Drawing, Estimate, Findings
from ..fit import Fit
from ..interfaces import Estimand, Surface
from ..report import figures, files, terminal
from . import composition, sampling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ["estimand", "label", *Estimate(scale="mean").row()]
SAMPLE_MORE = (
    "Some estimates have not converged. To sample on, give their estimand `converge = true`; "
    "if the model has reached its limit, raise `max_sweeps` or `draws`."
)


@attrs.frozen(eq=False, repr=False)
class Report:
    """Tables, figures and notes, ready to be shown or written.

    Attributes:
        table: One row per headline number.
        tables: Per-row values, curves and the like, named after the estimand's label.
        notes: What a reader should know about the data and the fit.
    """

    table: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    _drawings: Mapping[str, Drawing]
    notes: tuple[str, ...]
    level: float
    seed: int
    labels: Mapping[str, str]

    @property
    def converged(self) -> bool:
        return bool(self.table["converged"].all())

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes. Each is also the name of the table that it shows."""
        return list(self._drawings)

    def figure(self, name: str) -> "Figure":
        require_known([name], self._drawings, "figure")
        return figures.draw(self._drawings[name], self.tables[name])

    def write(self, folder: str | Path) -> None:
        """Write results.csv, notes.txt, and every other table and figure."""
        drawn = {name: self.figure(name) for name in self.figures}
        files.write(Path(folder), {"results": self.table, **self.tables}, drawn, self.notes)

    def __rich__(self) -> RenderableType:
        return terminal.render(self.table, self.notes, self.level, self.labels)

    def __repr__(self) -> str:
        return terminal.as_text(self.__rich__())


@attrs.frozen(eq=False, repr=False)
class Result(Report):
    """The answers to an analysis, and the fit, which can answer more."""

    fit: Fit
    estimands: tuple[Estimand, ...]
    findings: tuple[Findings, ...]
    _context: Context

    @classmethod
    def of(
        cls,
        fit: Fit,
        estimands: Sequence[Estimand],
        context: Context,
        known: Mapping[int, Findings] | None = None,
        details: bool = True,
    ) -> "Result":
        """Answer the estimands, except those whose findings are known by position."""
        answers = (
            (known or {}).get(position) or sampling.answer(estimand, fit, context)
            for position, estimand in enumerate(estimands)
        )
        findings = tuple(found.finished(details) for found in answers)
        table, tables, drawings = collect(estimands, findings)
        if fit.mapping and details:
            own = fit.mapping.findings(fit.level)
            tables |= {f"mapping_{name}": own.table(name) for name in own.tables}
            drawings |= {f"mapping_{name}": drawing for name, drawing in own.figures.items()}
        notes = _notes(fit, context.seed) + (SAMPLE_MORE,) * (not table["converged"].all())
        shown = table, tables, drawings, notes, fit.level, context.seed, fit.study.labels
        return cls(*shown, fit, tuple(estimands), findings, context)

    @property
    def surface(self) -> Surface:
        """The fitted surface, of the first member if there are several."""
        return self.fit.members[0].surface

    def estimate(self, *estimands: Estimand | str | Mapping[str, Any]) -> "Result":
        """Put new questions to the same fit, whose surface is not refitted or sampled further."""
        built = [registry.build("estimand", estimand) for estimand in estimands]
        components = composition.with_defaults(self.fit.components, built)
        fit = attrs.evolve(self.fit, components=components)
        composition.check_all(fit, built)
        with threadpool_limits(1):
            return Result.of(fit, built, self._context)

    def predict(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """The mean outcome, with its interval, for new rows or else the study's own."""
        if self.fit.study.ratios_only:
            raise InputError("A case-control study predicts no risks without a `prevalence`.")
        return self.fit.per_row(
            lambda member, block: member.surface.predict(block), self._context, rows
        )


def collect(
    estimands: Sequence[Estimand], findings: Sequence[Findings]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame], dict[str, Drawing]]:
    """The headline table, and the other tables and the figures under their estimands' names."""
    rows: list[dict[str, Any]] = []
    tables: dict[str, pd.DataFrame] = {}
    drawings: dict[str, Drawing] = {}
    names = distinct_names(estimand.label or estimand.name for estimand in estimands)
    for estimand, found, name in zip(estimands, findings, names, strict=True):
        about = {"estimand": estimand.name, "label": estimand.label or name}
        rows += [about | estimate.row() for estimate in found.estimates]
        tables |= {f"{name}_{part}": found.table(part) for part in found.tables}
        drawings |= {f"{name}_{part}": drawing for part, drawing in found.figures.items()}
    columns = list(dict.fromkeys(itertools.chain(COLUMNS, *rows)))
    return pd.DataFrame(rows, columns=columns), tables, drawings


def distinct_names(labels: Iterable[str]) -> list[str]:
    """A name for each label that is safe for a file, even where capitals make no difference."""
    names: dict[str, str] = {}
    for label in labels:
        stem = re.sub(r"\W+", "_", label).strip("_")[:60] or "unnamed"
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain([stem], numbered) if n.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _notes(fit: Fit, seed: int) -> tuple[str, ...]:
    notes = [
        f"Outcome {fit.study.outcome}, {len(fit.study):,} rows, seed {seed}.",
        *fit.study.notes,
    ]
    if fit.source.to_impute:
        notes.append(
            f"{fit.imputations} imputations by chained equations are pooled by Rubin's rules."
            if fit.imputations > 1
            else "Gaps were imputed only once, so the intervals are too narrow."
        )
    if fit.mapping and (words := fit.mapping.describe()):
        notes.append(words)
    for role in ("propensity", "regression"):
        if learner := getattr(fit.components.get("model"), role, None) or fit.components.get(role):
            notes.append(f"The {role} learner is {learner.name}.")
    if "model" in fit.components:
        times = f", fitted {len(fit.members)} times" * (len(fit.members) > 1)
        notes.append(f"Model {fit.model.name}{times}. {fit.members[0].surface.describe()}")
    return tuple(note.strip() for note in notes)
