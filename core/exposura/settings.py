"""Fields for components' settings, which behave the same from Python and from a config file."""

import itertools
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import attrs

from .errors import InputError, listing, require_known


def _checked(default: Any, allowed: str, test: Callable[[Any], bool], **options: Any) -> Any:
    def validate(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
        if not (value is None and default is None) and not test(value):
            raise InputError(f"`{field.name}` must be {allowed}, not {value!r}.")

    return attrs.field(default=default, validator=validate, **options)


def _is_a(kind: type, value: object) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def count(default: int | None, least: int = 1, most: float = math.inf, **options: Any) -> Any:
    """A whole number."""
    allowed = f"a whole number of at least {least}" + f" and at most {most:,}" * (most < math.inf)
    return _checked(
        default, allowed, lambda n: _is_a(numbers.Integral, n) and least <= n <= most, **options
    )


def number(
    default: float | None,
    above: float = 0,
    below: float = float("inf"),
    *,
    or_equal: bool = False,
    **options: Any,
) -> Any:
    """A finite number between two limits; with `or_equal` the lower limit is allowed too."""
    allowed = f"a number {'of at least' if or_equal else 'above'} {above:g}"
    allowed += f" and below {below:g}" if below < float("inf") else ""

    def test(value: Any) -> bool:
        return _is_a(numbers.Real, value) and (above < value < below or or_equal and value == above)

    return _checked(default, allowed, test, **options)


def flag(default: bool | None, **options: Any) -> Any:
    return _checked(default, "true or false", lambda value: isinstance(value, bool), **options)


def choice(default: str | None, *others: str) -> Any:
    choices = (default, *others) if default else others
    return _checked(default, f"one of {', '.join(map(repr, choices))}", choices.__contains__)


def text(default: str | None = None, **options: Any) -> Any:
    return _checked(default, "text", lambda value: isinstance(value, str), **options)


def as_names(value: str | Iterable[str]) -> tuple[str, ...]:
    """One column name, or several."""
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise InputError(f"Expected a column name or a list of them, not {value!r}.")
    return (value,) if isinstance(value, str) else tuple(value)


def names(default: tuple[str, ...] | None = None, **options: Any) -> Any:
    """Column names, each once. None usually stands for all columns that would fit."""
    return attrs.field(
        default=default,
        converter=lambda value: None if value is None else tuple(dict.fromkeys(as_names(value))),
        **options,
    )


def _as_groups(given: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    if not isinstance(given, Mapping) or not all(given.values()):
        raise InputError(f"`groups` must give each group's name its columns, not {given!r}.")
    return {str(name): as_names(columns) for name, columns in given.items()}


def groups() -> Any:
    """Named sets of columns. `check_groups` holds them to a study."""
    return attrs.field(factory=dict, converter=_as_groups)


def check_groups(given: Mapping[str, Iterable[str]], columns: Collection[str]) -> None:
    require_known(itertools.chain(*given.values()), columns, "column in `groups`:")
    if taken := [name for name in given if name in columns or not name]:
        raise InputError(f"A group needs a name that is not a column's: {listing(taken)}.")
