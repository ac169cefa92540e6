"""Interventions: what is done to the exposures of every row."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from .errors import InputError, require_known
from .study import Study


def show(value: Any, exact: bool = False) -> str:
    """A value as a reader would write it: unless `exact`, four digits, or more if it is large."""
    if isinstance(value, float) and exact:
        return f"{value:.15g}"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value)


class Intervention(ABC):
    """A change to the exposures. `first & second` makes one change and then the other."""

    @abstractmethod
    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        """A copy of the rows with their exposures changed. Quantiles are the study's."""

    @abstractmethod
    def describe(self, study: Study) -> str:
        """The change in words and real units."""

    def names(self, study: Study) -> set[str]:
        """The exposures that it is meant to change."""
        return set()

    def __and__(self, other: "Intervention") -> "Intervention":
        return Combined(self, other)


@attrs.frozen
class Observed(Intervention):
    """Everyone keeps the exposures that they had."""

    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        return rows

    def describe(self, study: Study) -> str:
        return "observed"


@attrs.frozen
class Combined(Intervention):
    first: Intervention
    second: Intervention

    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        return self.second.apply(self.first.apply(rows, study), study)

    def describe(self, study: Study) -> str:
        return f"{self.first.describe(study)}; then {self.second.describe(study)}"

    def names(self, study: Study) -> set[str]:
        return self.first.names(study) | self.second.names(study)


def _own_copy(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping | pd.Series) else value


@attrs.frozen
class _ByColumn(Intervention):
    """Holds one value for all exposures, or a value for each of some."""

    value: Any = attrs.field(converter=_own_copy)

    def __attrs_post_init__(self) -> None:
        values = list(self.value.values()) if isinstance(self.value, dict) else [self.value]
        if not values:
            raise InputError(f"`{type(self).__name__.lower()}` names no exposure.")
        for value in values:
            if allowed := self._objection(value):
                raise InputError(f"`{type(self).__name__.lower()}` takes {allowed}, not {value!r}.")

    def _objection(self, value: Any) -> str | None:
        return None if isinstance(value, numbers.Real) and np.isfinite(float(value)) else "numbers"

    def by_column(self, study: Study) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            return dict.fromkeys(study.exposures, self.value)
        require_known(self.value, study.exposures, "exposure")
        return self.value

    def names(self, study: Study) -> set[str]:
        return set(self.by_column(study))


@attrs.frozen
class Set(_ByColumn):
    """Give everyone the same value or level."""

    def _objection(self, value: Any) -> str | None:
        level = isinstance(value, str | pd.Interval)
        return None if level else super()._objection(value) and "numbers or levels"

    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        changed, first = {}, np.zeros(len(rows), int)
        for name, value in self.by_column(study).items():
            if isinstance(value, str) and study.columns[name].numeric:
                raise InputError(f"{name!r} is numeric, so it cannot be set to {value!r}.")
            if isinstance(value, str) and value == study.columns[name].filler:
                raise InputError(f"No intervention can make {name!r} {value!r}.")
            changed[name] = study.columns[name].conform(pd.Series([value])).array.take(first)
        return _replace(rows, changed)

    def describe(self, study: Study) -> str:
        values = self.by_column(study)
        if len(study.exposures) == 1 and study.columns[study.exposures[0]].levels:
            return show(*values.values())
        return ", ".join(f"{name} = {show(value)}" for name, value in values.items())


@attrs.frozen
class Quantile(_ByColumn):
    """Give everyone a quantile of the study's values."""

    def _objection(self, value: Any) -> str | None:
        return "numbers from 0 to 1" if super()._objection(value) or not 0 <= value <= 1 else None

    def by_column(self, study: Study) -> dict[str, Any]:
        return {name: study.quantile(name, p) for name, p in super().by_column(study).items()}

    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        return Set(self.by_column(study)).apply(rows, study)

    def describe(self, study: Study) -> str:
        return Set(self.by_column(study)).describe(study)


@attrs.frozen
class _Arithmetic(_ByColumn):
    operation: ClassVar[np.ufunc]
    wording: ClassVar[str]

    def apply(self, rows: pd.DataFrame, study: Study) -> pd.DataFrame:
        changed = {}
        for name, value in self.by_column(study).items():
            if not (column := study.columns[name]).numeric:
                action = type(self).__name__.lower()
                raise InputError(f"Cannot {action} {name!r}, which has levels. Set it to one.")
            moved = self.operation(rows[name], value)
            if name in study.indicators:  # a placeholder is no amount to act on
                moved = moved.mask(study.unrecorded(rows, name), rows[name].to_numpy())
            changed[name] = column.conform(moved).array
        return _replace(rows, changed)

    def describe(self, study: Study) -> str:
        values = self.by_column(study).items()
        parts = [f"{name} {self.wording} {show(value)}" for name, value in values]
        return ", ".join(parts).replace(" + -", " - ")


@attrs.frozen
class Shift(_Arithmetic):
    """Add to everyone's own value."""

    operation, wording = np.add, "+"


@attrs.frozen
class Scale(_Arithmetic):
    """Multiply everyone's own value."""

    operation, wording = np.multiply, "×"


@attrs.frozen
class Cap(_Arithmetic):
    """Bring values above a limit down to it."""

    operation, wording = np.minimum, "capped at"


def _replace(rows: pd.DataFrame, changed: dict[str, Any]) -> pd.DataFrame:
    columns = {name: changed.get(name, rows[name].array) for name in rows.columns}
    return pd.DataFrame(columns, index=rows.index)


ACTIONS = {kind.__name__.lower(): kind for kind in (Set, Quantile, Shift, Scale, Cap)}


def as_intervention(value: Intervention | str | Mapping[str, Any]) -> Intervention:
    """An intervention from its form in a config file: "observed", or a table of actions.

    Actions apply in the order written, except that one which fixes all exposures goes first.
    """
    if isinstance(value, Intervention):
        return value
    if isinstance(value, str) and value == "observed":
        return Observed()
    if not isinstance(value, Mapping) or not value:
        raise InputError(
            f'An intervention is "observed" or a table such as {{ quantile = 0.75 }} or '
            f'{{ set = "treated" }}, not {value!r}.'
        )
    require_known(value, ACTIONS, "intervention")
    steps = [ACTIONS[action](amount) for action, amount in value.items()]
    steps.sort(key=lambda step: isinstance(step, _Arithmetic) or isinstance(step.value, dict))
    combined: Intervention = steps[0]
    for step in steps[1:]:
        combined &= step
    return combined
