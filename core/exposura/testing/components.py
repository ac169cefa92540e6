"""Checks for every kind of component."""

import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, get_args

import attrs
import numpy as np

from ..interfaces import Component
from ..saving.codec import Reader, Writer
from ..study import ColumnKind, Study
from ..study.survey import DESIGNS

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


def declares_known_things(component: Component) -> None:
    kinds, roles = get_args(ColumnKind), ("model", "propensity", "regression", "search")
    known = {
        "outcome_kinds": kinds[:2],
        "exposure_kinds": kinds,
        "designs": DESIGNS,
        "needs": roles,
    }
    for name, allowed in known.items():
        declared = getattr(component, name, ())
        sound = not isinstance(declared, str) and set(declared) <= set(allowed)
        require(sound, f"`{name}` must be a tuple of some of {allowed}.")


def after_saving(piece: Any, study: Study) -> Any:
    """The piece as it comes back from a file; None if it offers no state."""
    tree = json.loads(json.dumps((writer := Writer()).attempt(piece)))
    if "absent" in tree:
        return None
    for values in study.table.select_dtypes("number").T.to_numpy():
        held = len(set(values)) > 2 and any(_holds(array, values) for array in writer.arrays)
        require(not held, "Its saved state holds the study's rows; leave out `ex.savable`.")
    return Reader({str(k): array for k, array in enumerate(writer.arrays)}, study).read(tree)


def _holds(array: np.ndarray, values: np.ndarray) -> bool:
    if array.dtype.kind != "f" or array.ndim not in (1, 2) or len(values) not in array.shape:
        return False
    lines = np.atleast_2d(array if array.shape[-1] == len(values) else array.T)
    return bool(np.isclose(lines, values).all(axis=1).any())


CHECKS: list[Check] = [has_a_name, is_frozen, declares_known_things]
