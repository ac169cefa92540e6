"""The `relative_risks` estimand."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from . import figures
from .base import RiskFactors
from .calibration import calibration

MOST_TRACED = 9


def e_value(ratio: float) -> float:
    """How strongly a confounder must go with both exposure and outcome to explain a ratio."""
    ratio = max(ratio, 1 / ratio)
    return float(ratio + np.sqrt(ratio * (ratio - 1)))


class Comparison(NamedTuple):
    variable: str
    intervention: ex.Intervention
    reference: ex.Intervention


def _as_contrasts(given: Any) -> dict[str, list[tuple[Any, ...]]] | None:
    if given is None:
        return None
    contrasts = {}
    for name, pairs in (given if isinstance(given, Mapping) else {"": ()}).items():
        nested = isinstance(pairs, list | tuple) and pairs and isinstance(pairs[0], list | tuple)
        pairs = pairs if nested else [pairs]
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise ex.InputError(
                "`contrasts` must give exposures a value and a reference, as in "
                f"{{ sbp = [140, 120] }}, or a list of such pairs; not {given!r}."
            )
        contrasts[name] = list(map(tuple, pairs))
    return contrasts or None


def _acting_on(name: str, side: Any, study: ex.Study) -> ex.Intervention:
    if isinstance(side, ex.Intervention):
        return side
    if isinstance(side, Mapping):
        return ex.as_intervention({action: {name: amount} for action, amount in side.items()})
    observed = side == "observed" and side not in study.columns[name].levels
    return ex.Observed() if observed else ex.Set({name: side})


@attrs.frozen(kw_only=True)
class RelativeRisks(RiskFactors):
    """Each exposure's risk ratio, in the population and for each person, with its E-value.

    The other exposures stay as observed. A continuous exposure's 90th percentile is compared with
    its 10th, and each level with the most common one.

    Args:
        contrasts: Compare these instead: for each exposure, a value and a reference, or several
            such pairs. Either can also be "observed" or an action such as `{"shift": 10}`.
    """

    name = "relative_risks"
    outcome_kinds = ("binary",)
    steers = True

    contrasts: dict[str, list[tuple[Any, ...]]] | None = attrs.field(
        default=None, converter=_as_contrasts
    )

    def comparisons(self, study: ex.Study) -> list[Comparison]:
        ex.require_known(self.contrasts or (), study.exposures, "exposure in `contrasts`:")
        asked = self.contrasts or {name: self._usual(study, name) for name in study.exposures}
        return [
            Comparison(name, _acting_on(name, value, study), _acting_on(name, reference, study))
            for name, pairs in asked.items()
            for value, reference in pairs
        ]

    def _usual(self, study: ex.Study, name: str) -> list[tuple[Any, ...]]:
        if not study.columns[name].levels:
            return [self.values_of(study, name)]
        if len(levels := self.values_of(study, name)) < 2:
            raise ex.InputError(f"{name!r} has only one level besides its gaps.")
        return [(level, study.typical(name)) for level in levels if level != study.typical(name)]

    def check(self, study: ex.Study) -> None:
        for _, *sides in self.comparisons(study):
            for side in sides:
                side.apply(study.table, study)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        study, comparisons = fit.study, self.comparisons(fit.study)

        def averaged(member: ex.Member, rows: pd.DataFrame) -> Array:
            risks, references = _risks(comparisons, member, rows, study)
            if self.approximation:  # the sample's odds ratios, weighed by the reference risk
                weights = references / study.weights_of(rows)
                return np.stack([self.ratio(risks, references) * weights, weights])
            return np.stack([risks, references])

        means = fit.average(averaged, context, quantities=2 * len(comparisons))
        ratios = means[0] / means[1]
        estimates = [self._row(fit, ratios[k], one) for k, one in enumerate(comparisons)]
        table = pd.DataFrame([estimate.row() for estimate in estimates]).drop(columns="subgroup")
        tables: dict[str, Any] = {
            "population": table,
            "rows": lambda: self._per_row(fit, table, context),
            "calibration": lambda: calibration(fit, context),
        }
        drawings: dict[str, ex.Drawing] = {
            name: partial(getattr(figures, name), study=study) for name in tables
        }
        if ratios.chains:
            worst = np.sort(np.argsort(table["ess"].to_numpy())[:MOST_TRACED])
            tables["trace"] = ratios[worst].trace(list(figures.names(table, study).iloc[worst]))
            drawings["trace"] = ex.figures.trace
        return ex.Findings(estimates, tables, drawings)

    def _row(self, fit: ex.Fit, ratio: ex.Draws, comparison: Comparison) -> ex.Estimate:
        name, sides = comparison.variable, comparison[1:]
        about = self.noted(fit.describe(*sides), fit.study)
        for key, side in zip(("intervention", "reference"), sides, strict=True):
            if fit.study.columns[name].levels and isinstance(side, ex.Set):
                about[key] = about[key].removeprefix(f"{name} = ")
        scale = "odds_ratio" if self.in_odds(fit.study) else "ratio"
        found = fit.estimate(ratio, scale=scale, variable=name, **about)
        nearest = float(np.clip(1, found.lower, found.upper))
        more = {"e_value": e_value(found.estimate), "e_value_limit": e_value(nearest)}
        return attrs.evolve(found, more=more)

    def _per_row(self, fit: ex.Fit, population: pd.DataFrame, context: ex.Context) -> pd.DataFrame:
        comparisons = self.comparisons(fit.study)
        table = fit.per_row(
            lambda member, rows: self.ratio(*_risks(comparisons, member, rows, fit.study)),
            context,
            quantities=2 * len(comparisons),
        )
        about = population[["variable", "intervention", "reference", "scale"]]
        return about.loc[about.index.repeat(len(fit.study))].reset_index(drop=True).join(table)


def _risks(
    comparisons: list[Comparison], member: ex.Member, rows: pd.DataFrame, study: ex.Study
) -> tuple[Array, Array]:
    """Comparisons x draws x rows, under the interventions and under the references."""
    sides = {repr(side): side for _, *pair in comparisons for side in pair}
    each = member.predict_each([side.apply(rows, study) for side in sides.values()])
    risks = dict(zip(sides, each, strict=True))
    return (
        np.array([risks[repr(one.intervention)] for one in comparisons]),
        np.array([risks[repr(one.reference)] for one in comparisons]),
    )
