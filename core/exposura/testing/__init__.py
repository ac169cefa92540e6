"""Conformance checks for plugin authors: see `parametrize_with_checks`."""

from collections.abc import Iterable
from typing import Any

from ..interfaces import KINDS, Component
from . import components, estimands, models, others
from .components import Check
from .examples import example_study

__all__ = ["check_component", "checks_for", "example_study", "parametrize_with_checks"]

_CHECKS: dict[str, list[Check]] = {
    "model": models.CHECKS,
    "estimand": estimands.CHECKS,
    "mapping": others.MAPPING_CHECKS,
    "learner": others.LEARNER_CHECKS,
    "search": others.SEARCH_CHECKS,
}


def checks_for(component: Component) -> list[Check]:
    """The checks that apply to a component. A failure is an `AssertionError` that says why."""
    if not isinstance(component, tuple(KINDS.values())):
        raise TypeError(f"{component!r} is not an instance of one of the five interfaces.")
    return [*components.CHECKS, *_CHECKS[component.kind]]


def check_component(component: Component) -> None:
    """Run every check, stopping at the first failure. This needs no pytest."""
    for check in checks_for(component):
        check(component)


def parametrize_with_checks(instances: Iterable[Component]) -> Any:
    """A pytest decorator that supplies `component` and `check`, for `check(component)`."""
    import pytest

    cases = [
        pytest.param(component, check, id=f"{component.name}-{check.__name__}")
        for component in instances
        for check in checks_for(component)
    ]
    return pytest.mark.parametrize(("component", "check"), cases)
