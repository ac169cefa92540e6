"""Regions of the exposure space, which search strategies build from cuts."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import InputError, require_known
from .state import savable

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WORDS = r"([^<>=≤≥]+?)"
_CONDITION = re.compile(rf"(?:{_WORDS}\s*<\s*)?{_WORDS}\s*(>|≤|<=)\s*{_WORDS}")


@savable
@attrs.frozen
class Cut:
    """The rows whose exposure is above a threshold, or else those at or below it.

    For an exposure with ordered levels the threshold is a level, and `rank` its place among them.
    """

    exposure: str
    above: bool
    threshold: Any
    rank: int | None = attrs.field(default=None, eq=False)

    @property
    def position(self) -> Any:
        return self.threshold if self.rank is None else self.rank

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """A row that lacks the exposure is outside."""
        require_known([self.exposure], rows.columns, "column")
        values = rows[self.exposure]
        if isinstance(self.threshold, str) and not isinstance(values.dtype, pd.CategoricalDtype):
            raise InputError(
                f"The levels of {self.exposure!r} need their order: use `study.conform`."
            )
        inside = values > self.threshold if self.above else values <= self.threshold
        return inside.to_numpy(bool, na_value=False)

    def __str__(self) -> str:
        return f"{self.exposure} {'>' if self.above else '≤'} {_exactly(self.threshold)}"


def _exactly(threshold: Any) -> str:
    return str(threshold).removesuffix(".0")


def _tightest(cuts: Iterable[Cut]) -> frozenset[Cut]:
    ordered = sorted(cuts, key=lambda cut: (cut.exposure, cut.above, cut.position))
    sides = itertools.groupby(ordered, lambda cut: (cut.exposure, cut.above))
    return frozenset(list(same)[-1 if above else 0] for (_, above), same in sides)


@savable
@attrs.frozen
class Region:
    """The rows that pass every cut; with none, everyone. A cut that another implies is dropped."""

    cuts: frozenset[Cut] = attrs.field(default=(), converter=_tightest)

    @classmethod
    def of(cls, given: "Region | str | Mapping[str, Mapping[str, Any]]") -> "Region":
        """From a rule as it is printed, or a table such as `{"lead": {"up_to": 5}}`."""
        if isinstance(given, Region):
            return given
        if isinstance(given, str):
            return cls(cut for part in given.split(" and ") for cut in _parse(part.strip()))
        if not isinstance(given, Mapping) or not all(
            isinstance(s, Mapping) for s in given.values()
        ):
            raise InputError(f'A region is a rule such as "lead <= 5 and zinc > 2", not {given!r}.')
        require_known(itertools.chain(*given.values()), ["above", "up_to"], "side of a region")
        return cls(
            Cut(name, side == "above", at) for name in given for side, at in given[name].items()
        )

    def __and__(self, cut: Cut) -> "Region":
        return Region(self.cuts | {cut})

    @property
    def in_order(self) -> list[Cut]:
        """The cuts by exposure, with a lower limit before an upper one."""
        return sorted(self.cuts, key=lambda cut: (cut.exposure, not cut.above))

    @property
    def exposures(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cut.exposure for cut in self.in_order))

    def contains(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        inside = np.ones(len(rows), bool)
        for cut in self.cuts:
            inside &= cut.contains(rows)
        return inside

    def __str__(self) -> str:
        parts = []
        for _, same in itertools.groupby(self.in_order, lambda cut: cut.exposure):
            first, *second = same
            parts.append(f"{_exactly(first.threshold)} < {second[0]}" if second else str(first))
        return " and ".join(parts) or "everyone"


def _parse(words: str) -> list[Cut]:
    if not (found := _CONDITION.fullmatch(words)) or (found[1] and found[3] == ">"):
        raise InputError(
            f'Cannot read {words!r} as a condition. Write "lead > 1", "lead <= 5" or '
            '"1 < lead <= 5", joined by " and ".'
        )
    low, name, sign, limit = found.groups()
    sides = [(sign == ">", limit), *([(True, low)] if low else [])]
    return [Cut(name, above, float(at) if re.fullmatch(_NUMBER, at) else at) for above, at in sides]
