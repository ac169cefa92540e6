"""The kind of a column: inferring it, and holding other rows to it."""

import datetime
from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InputError, listing
from ..state import savable
from .gaps import MISSING

ColumnKind = Literal["continuous", "binary", "categorical", "ordered"]
SPACES = " \u00a0\u202f"  # as characters, since pyarrow's patterns know no such escapes
NUMBER_LIKE = rf"[<>(]?[-+−$€£]?\s*[\d.,'{SPACES}]*\d(?:[eE][-+]?\d+)?\s*[%$€£)]?"
MOST_LEVELS = 256
TIMES = (datetime.date, datetime.time, datetime.timedelta)


@savable
@attrs.frozen
class Column:
    """A column's kind and levels. Numbers stay floats; anything else is a pandas category.

    A column with two values is `binary` either way. If it has a `filler`, that takes the place of
    its gaps: the level "Missing", or a number.
    """

    name: str
    kind: ColumnKind
    levels: tuple[Any, ...] = ()
    numeric: bool = True
    ordered: bool = False
    filler: Any = None

    @property
    def targets(self) -> tuple[Any, ...]:
        """The levels that an intervention can give."""
        return tuple(level for level in self.levels if level != self.filler)

    def codes(self, values: pd.Series) -> np.ndarray:
        """The positions of complete values among the levels or, if there are none, the values."""
        if not self.numeric:
            return np.asarray(values.cat.codes)
        return np.searchsorted(self.levels, values) if self.levels else values.to_numpy(float)

    @classmethod
    def infer(
        cls, values: pd.Series, categorical: bool = False, order: Sequence[Any] | None = None
    ) -> "Column":
        """Describe a column without gaps. An empty `order` sorts numeric levels."""
        name, declared = str(values.name), categorical or order is not None
        if not declared and (numbers := _as_numbers(values)) is not None:
            if numbers.nunique() == 2:
                return cls(name, "binary", tuple(sorted(numbers.unique().tolist())))
            return cls(name, "continuous")
        seen = pd.Categorical(values).remove_unused_categories()
        levels = [_plain(level) for level in seen.categories]
        worded = any(isinstance(level, str) for level in levels)
        if order is not None and not order and not seen.ordered and worded:
            raise InputError(
                f"Text has no order of its own. List the levels of {name!r} from low to high: "
                f"`ordered = {{ {name} = [...] }}`. They are {listing(levels)}."
            )
        if order:
            if unlisted := [level for level in levels if level not in order]:
                raise InputError(f"The order given for {name!r} leaves out {listing(unlisted)}.")
            levels = [level for level in dict.fromkeys(order) if level in levels]
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"Column {name!r} has {len(levels):,} different levels, and at most {MOST_LEVELS} "
                "can be modelled. Is it an identifier?"
            )
        ordered = order is not None or bool(seen.ordered)
        kind: ColumnKind = "ordered" if ordered else "categorical"
        return cls(name, "binary" if len(levels) == 2 else kind, tuple(levels), False, ordered)

    def filling(self, seen: pd.Series) -> "Column":
        """The same column, with its gaps as a level of their own or at the median of `seen`."""
        if not self.levels:
            return attrs.evolve(self, filler=float(seen.median()))
        levels = tuple(dict.fromkeys([*map(_plain, self.levels), MISSING]))
        kind: ColumnKind = "binary" if len(levels) == 2 else "categorical"
        return Column(self.name, kind, levels, numeric=False, filler=MISSING)

    def with_gaps(self, values: pd.Series) -> pd.Series:
        """Like `conform`, but gaps stay gaps."""
        seen = values.notna().to_numpy()
        places = np.where(seen, seen.cumsum() - 1, -1)
        typed = self.conform(values[seen]).array.take(places, allow_fill=True)
        return pd.Series(typed, values.index, name=self.name)

    def conform(self, values: pd.Series) -> pd.Series:
        """The values in this column's type. Gaps, infinities and unseen levels are refused."""
        if self.filler is not None and values.hasnans:
            values = values.astype(object).where(values.notna(), self.filler)
        if gaps := int(values.isna().sum()):
            raise InputError(f"Column {self.name!r} is missing in {gaps:,} of the rows given.")
        if self.numeric:
            values = as_floats(values)
        if self.levels and (
            unseen := [v for v in values.unique().tolist() if v not in self.levels]
        ):
            raise InputError(
                f"Column {self.name!r} never took the level {listing(map(_plain, unseen), 5)} in "
                f"the study. Its levels are {listing(self.levels)}."
            )
        if self.numeric:
            return values
        codes, seen = pd.factorize(values)
        codes = np.array([self.levels.index(level) for level in seen], int)[codes]
        kind = pd.CategoricalDtype(list(self.levels), ordered=self.ordered)
        return pd.Series(pd.Categorical.from_codes(codes, dtype=kind), values.index, name=self.name)


def _plain(level: Any) -> Any:
    """Codes such as 1 become 1.0 when their column has a gap; they should still read as 1."""
    return int(level) if isinstance(level, float) and level.is_integer() else level


def _as_numbers(values: pd.Series) -> pd.Series | None:
    """The column as floats, or None if it is meant as text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return None
    if types.infer_dtype(values) == "boolean":
        return values.astype(float)
    if types.is_numeric_dtype(values):
        return as_floats(values)
    distinct = pd.Series(values.unique())
    if any(isinstance(value, TIMES) for value in distinct):
        raise InputError(
            f"Column {values.name!r} holds dates or times; convert it to numbers, or list it "
            "under `categorical`."
        )
    looks_numeric = distinct.astype(str).str.fullmatch(NUMBER_LIKE)
    return as_floats(values) if looks_numeric.mean() > 0.5 else None


def as_floats(values: pd.Series) -> pd.Series:
    """The first value that is no finite number is refused, with its row."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if np.isfinite(numbers).all():
        return numbers
    first = int(np.isfinite(numbers).argmin())
    value = values.tolist()[first]
    hint = "Mend it, or list the column under `categorical`."
    if str(value).lstrip().upper().startswith(("<", "ND", "BDL")):
        hint += " An exposure or covariate may have `detection_limits`, or values such as <0.05."
    elif "," in str(value):
        hint = 'If the file is written that way, read it with `decimal = ","` or `thousands = ","`.'
    raise InputError(
        f"Column {values.name!r} should hold finite numbers, but row {values.index[first]} "
        f"(counting from 0, or by its index) has {value!r}. {hint}"
    )
