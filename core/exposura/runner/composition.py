"""Choosing the components that an analysis needs, and refusing those that do not go together."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from .. import registry
from ..errors import InputError, listing
from ..fit import Fit
from ..interfaces import Component, Estimand, OutcomeModel
from ..interfaces.component import check_kinds
from ..study import Study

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
    return {**given, **{role: registry.build(*ROLES[role]) for role in sorted(needed)}}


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


def _check_match(component: Component, study: Study, estimands: Sequence[Estimand]) -> None:
    check_kinds(component, study)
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


def check_all(fit: Fit, estimands: Sequence[Estimand]) -> None:
    """Everything that can be refused before a model is fitted."""
    for component in (*estimands, *fit.components.values()):
        check(component, fit.study, estimands)
    for estimand in estimands:
        estimand.check_source(fit.source)
