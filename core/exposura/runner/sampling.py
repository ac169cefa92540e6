"""Fitting the members' surfaces, and sampling on until the reported contrasts have converged."""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np

from .. import registry
from ..context import Context
from ..convergence import MIN_ESS
from ..errors import InputError
from ..estimates import Estimate, Findings
from ..fit import Fit, Member
from ..interfaces import Estimand, OutcomeModel, Surface
from ..resampling import BayesianBootstrap, replicate

LEAST_GROWTH, MOST_GROWTH = 1.2, 2.0
STAND_IN = "average_effect"


def fit_member(member: Member, model: OutcomeModel, context: Context) -> Member:
    surface, study = model.fit(member.study, context.child("model")), member.study
    shape = np.shape(surface.predict(study.table.iloc[:2]))
    if shape == (2,):
        surface, weights = replicate(model, surface, study, context.child("replicates"))
        return attrs.evolve(member, surface=surface, weights=weights, draws=len(weights.counts))
    if len(shape) != 2 or shape[0] < 2 or shape[1] != 2:
        raise InputError(
            f"The surface of model {model.name!r} predicted shape {shape} for 2 rows. It must give "
            "draws x rows, or one value per row for a point fit."
        )
    return _with_draws(member, surface, context)


def _with_draws(member: Member, surface: Surface, context: Context) -> Member:
    draws = len(surface.predict(member.study.table.iloc[:1]))
    weights = BayesianBootstrap(
        draws, len(member.study), surface.point_first, context.rng("weights")
    )
    return attrs.evolve(member, surface=surface, weights=weights, draws=draws)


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
    while True:
        findings = {k: answer(estimand, fit, context) for k, estimand in steering.items()}
        lagging = [e for found in findings.values() for e in found.estimates if not e.converged]
        if not lagging or not (longer := _extend(fit, lagging, context.child(next(extensions)))):
            return fit, findings
        fit = longer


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
    growth, members = float(np.clip(MIN_ESS / least, LEAST_GROWTH, MOST_GROWTH)), []
    for number, member in enumerate(fit.members):
        own = context.child(f"member {number}")
        if (surface := member.surface.extend(growth, own)) is None:
            return None
        members.append(_with_draws(member, surface, own))
    return attrs.evolve(fit, members=tuple(members))
