"""Words for a report: the data, what was asked, and how it was answered."""

import functools
import inspect
import platform
from collections.abc import Iterator
from importlib.metadata import entry_points, version
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from ..convergence import MAX_RHAT, MIN_ESS
from ..errors import listing
from ..hookspecs import PROJECT
from ..interfaces import Component
from ..interventions import Intervention, show
from ..regions import Region
from ..study import Study
from ..study.detection import flag_of

if TYPE_CHECKING:
    from ..runner.result import Result

PACKAGES = ("exposura", "numpy", "pandas", "scipy", "numba", "scikit-learn")
ROLES = {
    "mapping": "The exposures were mapped by",
    "model": "The outcome model was",
    "propensity": "Propensity scores were learnt by",
    "regression": "The outcome regression was learnt by",
    "search": "The search strategy was",
}


@functools.cache
def versions() -> dict[str, str]:
    """Of exposura, its main libraries and every installed plugin."""
    plugins = {
        point.dist.name: point.dist.version for point in entry_points(group=PROJECT) if point.dist
    }
    return (
        plugins | {name: version(name) for name in PACKAGES} | {"Python": platform.python_version()}
    )


def summary_of(component: Component | type[Component]) -> str:
    """The first line of its docstring."""
    return inspect.cleandoc(component.__doc__ or "").split("\n")[0]


def describe_columns(study: Study) -> pd.DataFrame:
    """A row for each column: its role, its gaps, and its quartiles or levels in the population."""
    roles = {study.outcome: "outcome"} | dict.fromkeys(study.exposures, "exposure")
    roles |= {
        name: "covariate" for name in study.covariates if name not in study.indicators.values()
    }
    rows = []
    for name, role in roles.items():
        column, values = study.columns[name], study.table[name]
        row = {"column": name, "label": study.label(name), "role": role, "kind": column.kind}
        gaps = int((values.isna().to_numpy() | study.unrecorded(study.table, name)).sum())
        counts: dict[str, Any] = {"missing": gaps}
        if study.censored:
            below = study.table[flag_of(name)].sum() if name in study.censored else np.nan
            counts["percent_detected"] = 100 * (1 - below / (len(study) - gaps))
        rows.append(row | counts | {"summary": _spread(study, name)})
    return pd.DataFrame(rows)


def _spread(study: Study, name: str) -> str:
    if name == study.outcome and study.binary:
        return f"{int(study.outcomes.sum()):,} events"
    if not (column := study.columns[name]).levels:
        low, middle, high = (show(study.quantile(name, p)) for p in (0.25, 0.5, 0.75))
        return f"median {middle}, quartiles {low} and {high}"
    shares = np.bincount(*study.percentiles.seen(column), len(column.levels))
    words = [
        f"{show(v)} ({s / shares.sum():.0%})"
        for v, s in zip(column.levels, shares, strict=True)
        if s
    ]
    return ", ".join(words[:8]) + f" and {len(words) - 8} more" * (len(words) > 8)


def _named(component: Component) -> str:
    """Its name, and the settings that are not their defaults."""
    changed = ", ".join(f"{name} = {words}" for name, words in changes(component))
    return f"{component.name} ({changed})" if changed else component.name


def changes(component: Any) -> Iterator[tuple[str, str]]:
    """The settings that are not their defaults, with their values in words."""
    for field in attrs.fields(type(component)) if attrs.has(type(component)) else ():
        value, usual = getattr(component, field.name), field.default
        if isinstance(value, Component):
            yield field.name, _named(value)
        elif isinstance(value, str | Region | int | float) and value != usual:
            yield field.name, str(value).lower() if isinstance(value, bool) else str(value)
        elif isinstance(value, tuple) and value != usual and value and isinstance(value[0], str):
            yield field.name, f"[{listing(value)}]"
        elif hasattr(value, "get_params") and not isinstance(value, Intervention):
            yield field.name, repr(value)


def methods(result: "Result") -> str:
    """A paragraph for a paper."""
    fit, study = result.fit, result.source
    covariates = ", ".join(map(study.label, study.settings["covariates"]))
    words = [f"Estimates are adjusted for {covariates}." if covariates else "Estimates are crude."]
    for role, component in fit.components.items():
        words.append(f"{ROLES[role]} {_named(component)}. {summary_of(component)}")
    if fit.members[0].draws:
        words.append(fit.members[0].surface.describe())
    words.append(f"The estimands were {', '.join(map(_named, result.estimands)) or 'not saved'}.")
    if study.incomplete:
        words.append(f"{fit.imputations} imputations were pooled by Rubin's rules.")
    design = "the sampling design" if study.surveyed else "the sampling of the covariates"
    words.append(f"Intervals are {100 * result.level:g}%, equal-tailed, and allow for {design}.")
    if result.table["ess"].notna().any():
        words.append(
            f"An estimate counts as converged at an R-hat of at most {MAX_RHAT} and an effective "
            f"sample size of at least {MIN_ESS}."
        )
    software = ", ".join(f"{name} {number}" for name, number in result.versions.items())
    return " ".join(filter(None, [*words, f"The seed was {result.seed}. Software: {software}."]))
