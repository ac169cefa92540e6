"""Fitting the members' surfaces, and sampling on until the reported contrasts have converged."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import attrs
import numpy as np

from .. import registry
from ..case_control import in_population
from ..context import Context
from ..convergence import MIN_ESS
from ..errors import InputError
from ..estimates import Estimate, Findings
from ..fit import Fit
from ..interfaces import Estimand, OutcomeModel, Surface
from ..member import Member
from ..resampling import BayesianBootstrap, Restricted, Weights, by_design, replicate

LEAST_GROWTH, MOST_GROWTH = 1.2, 2.0
GLIMPSED_ROWS = 500
STAND_IN = "average_effect"

Value = TypeVar("Value")


def for_members(
    work: Callable[[int, Context], Value], count: int, context: Context, description: str = ""
) -> tuple[Value, ...]:
    """`work(number, context)` for each member. Several share one progress bar, and the workers."""
    if count == 1:
        return (work(0, context.child("member 0")),)
    pooled = attrs.evolve(context, members=count)
    return tuple(pooled.map(lambda k, own: work(k, own.quietly()), range(count), description))


def fit_members(fit: Fit, context: Context) -> Fit:
    def fit_one(number: int, context: Context) -> Member:
        return fit_member(fit.members[number], fit.model, context)

    count = len(fit.members)
    title = f"Fitting to {count} versions of the data"
    return attrs.evolve(fit, members=for_members(fit_one, count, context, title))


def fit_member(member: Member, model: OutcomeModel, context: Context) -> Member:
    surface, study = model.fit(member.study, context.child("model")), member.study
    shape = np.shape(surface.predict(study.table.iloc[:2]))
    if shape == (2,):
        surface, counts = replicate(model, surface, study, context.child("replicates"))
        surface, weights = in_population(surface, study), by_design(counts, study)
        return attrs.evolve(member, surface=surface, weights=weights, draws=len(counts.counts))
    if len(shape) != 2 or shape[0] < 2 or shape[1] != 2:
        raise InputError(
            f"The surface of model {model.name!r} predicted shape {shape} for 2 rows. It must give "
            "draws x rows, or one value per row for a point fit."
        )
    return with_surface(member, in_population(surface, study), context)


def with_surface(member: Member, surface: Surface, context: Context) -> Member:
    """The member with a surface of the population, and averaging weights for its draws."""
    draws, study = len(surface.predict(member.study.table.iloc[:1])), member.study
    weights: Weights
    weights = BayesianBootstrap(draws, len(study), surface.point_first, context.rng("weights"))
    if member.counted is not None:
        weights = Restricted(weights, member.counted)
    return attrs.evolve(member, surface=surface, weights=by_design(weights, study), draws=draws)


def answer(estimand: Estimand, fit: Fit, context: Context) -> Findings:
    """An estimand's random streams go by its name, so asking later gives the same answer."""
    return estimand.estimate(fit, context.child(estimand.name))


def converge(
    fit: Fit, estimands: Sequence[Estimand], context: Context
) -> tuple[Fit, dict[int, Findings]]:
    """The final fit, and the findings of the estimands that steered, by their position."""
    if "model" not in fit.components or fit.members[0].surface.chains is None:
        return fit, {}
    steering, extensions = _steering(fit, estimands), itertools.count()

    def look(fit: Fit) -> tuple[dict[int, Findings], list[Estimate]]:
        findings = {k: answer(estimand, fit, context) for k, estimand in steering.items()}
        waiting = [found for found in findings.values() if not found.final]
        return findings, [e for found in waiting for e in found.estimates if not e.converged]

    while True:
        glimpsed = look(_glimpse(fit))[1] if len(fit.study) > 4 * GLIMPSED_ROWS else []
        short = [one for one in glimpsed if one.ess < MIN_ESS]
        if short and (longer := _extend(fit, short, context.child(next(extensions)))):
            fit = longer
            continue
        findings, lagging = look(fit)
        if not lagging or not (longer := _extend(fit, lagging, context.child(next(extensions)))):
            return fit, findings
        fit = longer


def _glimpse(fit: Fit) -> Fit:
    """The fit with averages over a few rows, which show slow mixing at a fraction of the cost."""
    members = []
    for member in fit.members:
        rows, counted = np.flatnonzero(member.fixed_weights), np.zeros(len(member.study), bool)
        counted[np.random.default_rng(0).permutation(rows)[:GLIMPSED_ROWS]] = True
        members.append(attrs.evolve(member, counted=counted))
    return attrs.evolve(fit, members=tuple(members))


def _steering(fit: Fit, estimands: Sequence[Estimand]) -> dict[int, Estimand]:
    """The estimands that sampling waits for. If none asks to, the quartile contrast stands in."""
    undecided = {k: e for k, e in enumerate(estimands) if e.converge is None}
    asking = {k: e for k, e in enumerate(estimands) if e.converge or e.steers and k in undecided}
    if asking or not undecided:
        return asking
    if all(fit.study.columns[name].numeric for name in fit.study.exposures):
        return {-1: registry.build("estimand", STAND_IN)}
    return undecided


def _extend(fit: Fit, lagging: Sequence[Estimate], context: Context) -> Fit | None:
    least = min(np.nan_to_num(estimate.ess, nan=1.0) for estimate in lagging)
    growth = float(np.clip(MIN_ESS / least, LEAST_GROWTH, MOST_GROWTH))

    def extend(number: int, context: Context) -> Member | None:
        surface = fit.members[number].surface.extend(growth, context)
        return None if surface is None else with_surface(fit.members[number], surface, context)

    members = for_members(extend, len(fit.members), context, "Not yet converged: sampling on")
    longer = tuple(filter(None, members))
    return attrs.evolve(fit, members=longer) if len(longer) == len(members) else None
