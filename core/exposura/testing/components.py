"""Checks for every kind of component."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import attrs
import numpy as np

from ..interfaces import Component
from ..study import Study

Check: TypeAlias = Callable[[Any], None]


def require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


@contextmanager
def leaving_alone(study: Study) -> Iterator[None]:
    """Fail if the enclosed work changes the study or numpy's global random state."""
    table, state = study.table.copy(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    yield
    require(study.table.equals(table), "It changed the study's table; work on a copy.")
    same = pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    require(same, "It used numpy's global random state; use `context.rng()`.")


def has_a_name(component: Component) -> None:
    named = component.name != Component.name and component.name.isidentifier()
    require(named, 'It needs a class attribute such as `name = "my_method"`.')


def is_frozen(component: Component) -> None:
    require(attrs.has(type(component)), "It must be declared with `@attrs.frozen`.")
    try:
        component.anything = None  # type: ignore[attr-defined]
    except attrs.exceptions.FrozenInstanceError:
        return
    except AttributeError:
        pass
    raise AssertionError("It must be declared with `@attrs.frozen`; `fit` returns a new object.")


CHECKS: list[Check] = [has_a_name, is_frozen]
