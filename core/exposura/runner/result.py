"""The result of an analysis."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from .. import process, registry
from ..context import Context
from ..errors import InputError, require_known
from ..estimates import Drawing, Estimate, Findings
from ..fit import Fit
from ..interfaces import Estimand, Surface
from ..report import arviz, methods
from ..report.base import Report
from ..report.files import distinct_names
from . import composition, sampling

COLUMNS = ["estimand", "label", *Estimate(scale="mean").row()]
SAMPLE_MORE = (
    "Some estimates have not converged. To sample on, give their estimand `converge = true`; "
    "if the model has reached its limit, raise `max_sweeps` or `draws`."
)


@attrs.frozen(eq=False, repr=False)
class Result(Report):
    """The answers to an analysis, and the fit, which can answer more.

    Attributes:
        lacking: Why any of the components of a loaded fit cannot be had, by their role.
        versions: Of the software that made the fit.
    """

    fit: Fit
    estimands: tuple[Estimand, ...]
    findings: tuple[Findings, ...]
    context: Context
    lacking: Mapping[str, str] = attrs.Factory(dict)
    versions: Mapping[str, str] = attrs.Factory(methods.versions)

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
        for role, own in _own_findings(fit).items() if details else ():
            tables |= {f"{role}_{name}": own.table(name) for name in own.tables}
            drawings |= {f"{role}_{name}": drawing for name, drawing in own.figures.items()}
        if details and len(fit.source):
            tables["columns"] = fit.once("columns", lambda _: methods.describe_columns(fit.source))
        notes = _notes(fit, context.seed) + (SAMPLE_MORE,) * (not table["converged"].all())
        shown = table, tables, drawings, notes, fit.level, context.seed, fit.study.labels
        return cls(*shown, fit.source, fit, tuple(estimands), findings, context)

    @property
    def surface(self) -> Surface:
        """The fitted surface, of the first member if there are several."""
        return self.fit.members[0].surface

    def estimate(self, *estimands: Estimand | str | Mapping[str, Any]) -> "Result":
        """Put new questions to the same fit, whose surface is not refitted or sampled further."""
        built = [registry.build("estimand", estimand) for estimand in estimands]
        if not len(self.source):
            raise InputError("New estimands need the rows. Load the fit with its `data`.")
        for role in {role for one in built for role in one.needs}.intersection(self.lacking):
            raise InputError(f"The fit's {role} is not in its file: {self.lacking[role]}.")
        components = composition.with_defaults(self.fit.components, built)
        fit = attrs.evolve(self.fit, components=components)
        composition.check_all(fit, built)
        with process.borrowed():
            answered = Result.of(fit, built, self.context)
        return attrs.evolve(answered, lacking=self.lacking, versions=self.versions)

    def predict(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """The mean outcome, with its interval, for new rows or else the study's own."""
        if self.fit.study.ratios_only:
            raise InputError("A case-control study predicts no risks without a `prevalence`.")
        if rows is None and not len(self.source):
            raise InputError(
                "The study's own rows were not saved. Give `rows`, or load its `data`."
            )
        with process.borrowed():
            return self.fit.per_row(lambda m, block: m.surface.predict(block), self.context, rows)

    def to_arviz(self, label: str | None = None) -> Any:
        """The draws of the headline numbers as an xarray `Dataset`, with a variable per estimand.

        It holds those with as many chains and draws as the first. Ask for others by their `label`.
        """
        names = distinct_names(estimand.label or estimand.name for estimand in self.estimands)
        labels = [one.label or name for one, name in zip(self.estimands, names, strict=True)]
        require_known([label] if label else [], labels, "label")
        chosen = zip(names, labels, self.findings, strict=True)
        return arviz.to_arviz({name: found for name, own, found in chosen if label in (None, own)})


def _own_findings(fit: Fit) -> dict[str, Findings]:
    found = {"mapping": fit.mapping.findings(fit.level)} if fit.mapping else {}
    return found | ({"model": fit.model.findings(fit)} if "model" in fit.components else {})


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


def keep(error: BaseException, finished: Report) -> None:
    """Let a fit that took long outlive the error that followed it."""
    if not hasattr(error, "finished"):
        error.add_note("The fit was finished, and is this error's attribute `finished`.")
    error.finished = finished  # type: ignore[attr-defined]


def _notes(fit: Fit, seed: int) -> tuple[str, ...]:
    notes = [
        f"Outcome {fit.study.outcome}, {len(fit.study):,} rows, seed {seed}.",
        *fit.study.notes,
    ]
    if fit.source.incomplete:
        notes.append(
            f"{fit.imputations} imputations by chained equations are pooled by Rubin's rules."
            if fit.imputations > 1
            else "Values were imputed only once, so the intervals are too narrow."
        )
    if fit.mapping and (words := fit.mapping.describe()):
        notes.append(words)
    for role in ("propensity", "regression"):
        if learner := getattr(fit.components.get("model"), role, None) or fit.components.get(role):
            notes.append(f"The {role} learner is {learner.name}.")
    if fit.source.weighted and "model" in fit.components and fit.model.adjusts_for_weights:
        notes.append(
            "The model adjusts for the log of the sampling weight, which assumes that selection "
            "depended only on what precedes exposure."
        )
    if "model" in fit.components:
        times = f", fitted {len(fit.members)} times" * (len(fit.members) > 1)
        notes.append(f"Model {fit.model.name}{times}. {fit.members[0].surface.describe()}")
    return tuple(note.strip() for note in notes)
