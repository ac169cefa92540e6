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
from ..resampling import averaging_weights, replicate

LEAST_GROWTH, MOST_GROWTH = 1.2, 2.0
GLIMPSED_ROWS = 500
STAND_IN = "average_effect"

Item = TypeVar("Item")
Value = TypeVar("Value")


def for_members(
    work: Callable[[Item, Context], Value], items: Sequence[Item], context: Context, title: str
) -> tuple[Value, ...]:
    """`work(item, context)` for each member's. Several share one progress bar, and the workers."""
    if len(items) == 1:
        return (work(items[0], context.child("member 0")),)
    pooled = attrs.evolve(context, members=len(items))
    return tuple(pooled.map(lambda item, own: work(item, own.quietly()), items, title, remote=True))


def fit_members(fit: Fit, context: Context) -> Fit:
    model, title = fit.model, f"Fitting to {len(fit.members)} versions of the data"
    members = for_members(lambda m, own: fit_member(m, model, own), fit.members, context, title)
    return attrs.evolve(fit, members=members)


def fit_member(member: Member, model: OutcomeModel, context: Context) -> Member:
    surface, study = model.fit(member.study, context.child("model")), member.study
    shape = np.shape(surface.predict(study.table.iloc[:2]))
    if shape == (2,):
        surface = replicate(model, surface, study, context)
    elif len(shape) != 2 or shape[0] < 2 or shape[1] != 2:
        raise InputError(
            f"The surface of model {model.name!r} predicted shape {shape} for 2 rows. It must give "
            "draws x rows, or one value per row for a point fit."
        )
    return with_surface(member, in_population(surface, study), context)


def with_surface(member: Member, surface: Surface, context: Context) -> Member:
    """The member with a surface of the population, and averaging weights for its draws."""
    draws = len(surface.predict(member.study.table.iloc[:1]))
    weights = averaging_weights(surface, draws, member.study, member.counted, context)
    return attrs.evolve(member, surface=surface, weights=weights, draws=draws, origin=context.path)


def answer(estimand: Estimand, fit: Fit, context: Context) -> Findings:
    """An estimand's random streams go by its name, so asking later gives the same answer."""
    own = fit if "model" in estimand.needs else fit.adjusting_for_weights(False)
    return estimand.estimate(own, context.child(estimand.name))


def converge(
    fit: Fit,
    estimands: Sequence[Estimand],
    context: Context,
    reached: Callable[[Fit], None] = lambda fit: None,
) -> tuple[Fit, dict[int, Findings]]:
    """The final fit, and the findings of the estimands that steered, by their position.

    Each fit whose chains are checked is passed to `reached`.
    """
    if "model" not in fit.components or fit.members[0].surface.chains is None:
        return fit, {}
    steering, extensions = _steering(fit, estimands), itertools.count()

    def look(fit: Fit) -> tuple[dict[int, Findings], list[Estimate]]:
        findings = {k: answer(estimand, fit, context) for k, estimand in steering.items()}
        waiting = [found for found in findings.values() if not found.final]
        return findings, [e for found in waiting for e in found.estimates if not e.converged]

    while True:
        reached(fit)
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
    undecided = {k: e for k, e in undecided.items() if "model" in e.needs}
    if asking or not undecided:
        return asking
    if all(fit.study.columns[name].numeric for name in fit.study.exposures):
        return {-1: registry.build("estimand", STAND_IN)}
    return undecided


def _extend(fit: Fit, lagging: Sequence[Estimate], context: Context) -> Fit | None:
    least = min(np.nan_to_num(estimate.ess, nan=1.0) for estimate in lagging)
    growth = float(np.clip(MIN_ESS / least, LEAST_GROWTH, MOST_GROWTH))

    def extend(member: Member, context: Context) -> Member | None:
        surface = member.surface.extend(growth, context)
        return None if surface is None else with_surface(member, surface, context)

    members = for_members(extend, fit.members, context, "Not yet converged: sampling on")
    longer = tuple(filter(None, members))
    return attrs.evolve(fit, members=longer) if len(longer) == len(members) else None
