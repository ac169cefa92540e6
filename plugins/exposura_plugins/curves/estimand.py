"""The `response_curves` estimand."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura_plugins.effects import Contrast

from . import figures
from .means import affordable_rows, means_at

OVERALL = np.arange(1, 20) / 20
OTHERS = (0.25, 0.5, 0.75)
RANGE = (0.025, 0.975)
SURFACE_POINTS = 14
SURFACE_EXPOSURES = 5
TRACED = 5

Setting = dict[str, Any]


def _as_pairs(pairs: Sequence[Sequence[str]] | None) -> tuple[tuple[str, ...], ...] | None:
    if pairs is None:
        return None
    if not all(
        isinstance(pair, list | tuple) and len(pair) == len(set(pair)) == 2 for pair in pairs
    ):
        raise ex.InputError(f"`pairs` must be a list of pairs of exposures, not {pairs!r}.")
    return tuple(map(tuple, pairs))


@attrs.frozen
class ResponseCurves(Contrast):
    """Exposure-response curves and surfaces, and the effect along each modifier.

    All are differences in the mean outcome, or in risk. The headline is each exposure's upper
    against its lower quartile, with the others at each of their quartiles.

    Args:
        intervention, reference: The contrast that is followed along the modifiers, and traced.
        points: On each curve.
        pairs: Exposures to draw surfaces for. By default, all pairs of the five that matter most.
    """

    name = "response_curves"
    exposure_kinds = ("continuous", "binary")

    points: int = ex.settings.count(25, least=3, most=500, kw_only=True)
    pairs: tuple[tuple[str, ...], ...] | None = attrs.field(
        default=None, converter=_as_pairs, kw_only=True
    )

    def check(self, study: ex.Study) -> None:
        Contrast.check(self, study)
        _at(study, 0.5)
        ex.require_known(
            itertools.chain(*self.pairs or ()), study.exposures, "exposure in `pairs`:"
        )

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        singles, single_table = _single_effects(fit, context)
        curves = self._exposures(fit, context)
        tables = {
            "overall": _overall(fit, context),
            "exposures": curves,
            "single": single_table,
            "surfaces": self._surfaces(fit, curves, context),
            "modifiers": self._modifiers(fit),
            "correlations": _correlations(fit.study),
            "trace": self._trace(fit, singles, context),
        }
        tables = {name: table for name, table in tables.items() if len(table)}
        drawings = {name: partial(getattr(figures, name), study=fit.study) for name in tables}
        return ex.Findings(singles, tables, drawings)

    def _exposures(self, fit: ex.Fit, context: ex.Context) -> pd.DataFrame:
        study = fit.study
        grid = [
            (name, value) for name in study.exposures for value in _grid(study, name, self.points)
        ]
        keys = pd.DataFrame(grid, columns=["variable", "value"])
        return keys.join(_against_median(fit, [{name: value} for name, value in grid], context))

    def _surfaces(self, fit: ex.Fit, curves: pd.DataFrame, context: ex.Context) -> pd.DataFrame:
        study, sizes = fit.study, curves["estimate"].abs().groupby(curves["variable"]).max()
        leading = [name for name in study.exposures if name in sizes.nlargest(SURFACE_EXPOSURES)]
        grid = [
            (first, x, second, y)
            for first, second in (
                itertools.combinations(leading, 2) if self.pairs is None else self.pairs
            )
            for x in _grid(study, first, SURFACE_POINTS)
            for y in _grid(study, second, SURFACE_POINTS)
        ]
        keys = pd.DataFrame(grid, columns=["first", "first_value", "second", "second_value"])
        changes = [{first: x, second: y} for first, x, second, y in grid]
        return keys.join(_against_median(fit, changes, context)) if grid else keys

    def _modifiers(self, fit: ex.Fit) -> pd.DataFrame:
        """The effect as one modifier moves and every other column stays at its typical value."""
        study = fit.study
        grid = [
            (n, v) for n in fit.model.effect_modifiers(study) for v in _grid(study, n, self.points)
        ]
        keys = pd.DataFrame(grid, columns=["variable", "value"], dtype=object)
        if not grid:
            return keys
        typical = {name: study.typical(name) for name in study.predictors}
        rows = study.conform(pd.DataFrame([typical | {name: value} for name, value in grid]))
        effects = fit.pool(
            lambda member: (member.surface.difference(*self.sides(rows, study)).T,) * 2
        )
        about = fit.describe(self.intervention, self.reference, rows[:1])
        return keys.join(effects.summary(fit.level)).assign(**about)

    def _trace(self, fit: ex.Fit, singles: list[ex.Estimate], context: ex.Context) -> pd.DataFrame:
        """The chains of the joint effect and of the least settled single effects."""
        if not fit.members[0].surface.chains:
            return pd.DataFrame()
        averages = fit.average(lambda member, rows: self.values(fit, member, rows), context)
        traced = {"joint effect": self.scales(fit, averages)["difference"]}
        for single in sorted(
            singles[1::3] if len(fit.study.exposures) > 1 else [], key=lambda e: e.ess
        )[:TRACED]:
            traced[f"effect of {fit.study.label(single.variable)}"] = single.draws
        return ex.Draws.stack(list(traced.values())).trace(list(traced))


def _at(study: ex.Study, probability: float) -> Setting:
    return {name: study.quantile(name, probability) for name in study.exposures}


def _grid(study: ex.Study, name: str, points: int) -> list[Any]:
    """A column's levels, or values at evenly spaced quantiles."""
    quantiles = (study.quantile(name, float(p)) for p in np.linspace(*RANGE, points))
    return list(study.columns[name].levels or dict.fromkeys(quantiles))


def _against_median(fit: ex.Fit, changes: list[Setting], context: ex.Context) -> pd.DataFrame:
    median = _at(fit.study, 0.5)
    settings = pd.DataFrame([median | change for change in [{}, *changes]])
    count = affordable_rows(fit, settings)
    means, inside = means_at(fit, settings, context, count), fit.support.contains(settings)
    moved = (settings != settings.iloc[0]).any(axis=1).to_numpy()[1:, None, None]
    effects = (means[1:] - means[0]) * moved  # exactly zero at the median, whatever the rounding
    return effects.summary(fit.level).assign(supported=inside[1:] & inside[0], rows_averaged=count)


def _overall(fit: ex.Fit, context: ex.Context) -> pd.DataFrame:
    settings = [_at(fit.study, float(probability)) for probability in OVERALL]
    words = [ex.Set(setting).describe(fit.study) for setting in settings]
    keys = pd.DataFrame({"quantile": OVERALL, "exposures": words})
    return keys.join(_against_median(fit, settings, context))


def _single_effects(fit: ex.Fit, context: ex.Context) -> tuple[list[ex.Estimate], pd.DataFrame]:
    study = fit.study
    cases = list(itertools.product(study.exposures, OTHERS if len(study.exposures) > 1 else [0.5]))
    sides = [
        [_at(study, others) | {name: study.quantile(name, own)} for own in (0.75, 0.25)]
        for name, others in cases
    ]
    means, estimates = means_at(fit, pd.DataFrame(list(itertools.chain(*sides))), context), []
    for number, ((name, others), (high, low)) in enumerate(zip(cases, sides, strict=True)):
        about = fit.describe(ex.Set(high), ex.Set(low), study.table[:1], moving=[name])
        rest = f", others at quantile {others}" * (len(study.exposures) > 1)
        about["intervention"] = f"{name} = {ex.show(high[name])}{rest}"
        about["reference"] = f"{name} = {ex.show(low[name])}"
        effect = (means[2 * number] - means[2 * number + 1]) * (high != low)
        estimates.append(fit.estimate(effect, scale="difference", variable=name, **about))
    table = pd.DataFrame([estimate.row() for estimate in estimates]).drop(columns="subgroup")
    table.insert(1, "others_at", [others for _, others in cases])
    return estimates, table


def _correlations(study: ex.Study) -> pd.DataFrame:
    if len(study.exposures) < 2:
        return pd.DataFrame()
    matrix = np.cov([study.ranks(name) for name in study.exposures], aweights=study.weights)
    matrix /= np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    pairs = pd.DataFrame(itertools.product(study.exposures, repeat=2), columns=["first", "second"])
    return pairs.assign(correlation=matrix.ravel())
