"""Choosing the components that an analysis needs, and refusing those that do not go together."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from .. import registry
from ..errors import InputError, listing
from ..fit import Fit
from ..interfaces import Component, Estimand, NuisanceLearner, OutcomeModel
from ..interfaces.component import check_kinds
from ..study import Study
from ..study.selection import check_selection

# The kind of component that fills each role, and the one used if an estimand needs it.
ROLES = {
    "model": ("model", "sepbart"),
    "propensity": ("learner", "super_learner"),
    "regression": ("learner", "super_learner"),
    "search": ("search", "greedy"),
}


def with_defaults(
    given: Mapping[str, Component], estimands: Iterable[Estimand]
) -> dict[str, Component]:
    needed = {role for estimand in estimands for role in estimand.needs} - set(given)
    components = {**given, **{role: default(role) for role in sorted(needed)}}
    model: Any = components.get("model")
    for role in model.needs if model else ():
        if getattr(model, role) is None:
            learner = components.get(role) or default(role)
            components["model"] = model = attrs.evolve(model, **{role: learner})
    return components


def default(role: str) -> Any:
    """The component that fills a role if none is given."""
    return registry.build(*ROLES[role])


def check(component: Component, study: Study, estimands: Sequence[Estimand] = ()) -> None:
    """Refuse a component that does not suit the study or the estimands, and name those that do."""
    try:
        _check_match(component, study, estimands)
    except InputError as error:
        others = []
        for name, entry in sorted(registry.installed().entries[component.kind].items()):
            with suppress(TypeError, ValueError):
                _check_match(entry.component(), study, estimands)
                others.append(name)
        raise InputError(
            f"{error} Installed {component.kind}s that fit: {listing(others)}."
        ) from None
    component.check(study)


def adjusted(fit: Fit) -> Fit:
    """The fit as its model is to see it."""
    return fit.adjusting_for_weights("model" in fit.components and fit.model.adjusts_for_weights)


def check_design(component: Component, study: Study) -> None:
    if isinstance(component, Estimand) and set(component.needs) == {"model"}:
        return  # the core's averages honour the design for it
    for part, given in {"weights": study.weighted, "cluster": study.survey.cluster}.items():
        if given and part not in component.designs:
            raise InputError(
                f"The {component.kind} {component.name!r} cannot honour a study's `{part}`."
            )
    if isinstance(component, OutcomeModel) and component.adjusts_for_weights and study.weighted:
        check_selection(study, component.name)


def _check_match(component: Component, study: Study, estimands: Sequence[Estimand]) -> None:
    check_kinds(component, study)
    check_design(component, study)
    if isinstance(component, Estimand) and study.ratios_only and not component.relative:
        raise InputError(
            f"{component.name!r} is about risks, which a case-control study cannot tell without "
            "the population's `prevalence`."
        )
    if isinstance(component, OutcomeModel):
        for estimand in estimands:
            if estimand.conditional and not component.conditional:
                raise InputError(
                    f"The model {component.name!r} gives average effects only, "
                    f"which is not enough for {estimand.name!r}."
                )
            if "model" in estimand.needs:
                estimand.check_model(component, study)


def _check_learners(fit: Fit) -> None:
    study, model = fit.study, fit.components.get("model")
    levels = max(2, *(len(study.columns[name].levels) for name in study.exposures))
    for role, classes in {"propensity": levels, "regression": 2 * study.binary}.items():
        for learner in (fit.components.get(role), getattr(model, role, None)):
            if isinstance(learner, NuisanceLearner):
                if role not in learner.roles:
                    raise InputError(f"The learner {learner.name!r} cannot serve as `{role}`.")
                learner.check_target(classes, weighted=study.design != "cohort" or study.weighted)


def check_all(fit: Fit, estimands: Sequence[Estimand]) -> None:
    """Everything that can be refused before a model is fitted."""
    for component in (*estimands, *fit.components.values()):
        if component.kind != "mapping":  # it was checked on the exposures that it maps
            check(component, fit.study, estimands)
    _check_learners(fit)
    for estimand in estimands:
        estimand.check_fit(fit)
