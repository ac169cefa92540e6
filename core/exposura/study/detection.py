"""Values that are known only to lie below a detection limit.

In a study's table such a value stands at its limit until it is imputed, and a further column
flags it.
"""

import numbers
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError, require_known
from .columns import as_floats

Limits: TypeAlias = Mapping[str, float | str] | None
TYPED = r"^\s*[<≤]=?\s*([-+.\d])"  # the sign, and the start of its number
WORDS = r"(?i)\s*(?:[<≤]\s*[a-z]+|n\.?d\.?|bdl)\s*"  # these need a limit from elsewhere
FEWEST_DETECTED = 10
PILE = 4  # times the count of the commonest other value


def flag_of(name: str) -> str:
    return f"({name} is below its limit)"


def read_limits(
    table: pd.DataFrame, names: Sequence[str], given: Limits, gaps_settled: Mapping[str, object]
) -> dict[str, pd.Series | np.ndarray]:
    """For each column with values below a limit: its numbers, and under `flag_of` those rows."""
    if not isinstance(given := given or {}, Mapping):
        raise InputError("`detection_limits` gives a limit, or a column of limits, by column.")
    require_known(given, names, "exposure or covariate in `detection_limits`:")
    found: dict[str, pd.Series | np.ndarray] = {}
    for name in names:
        values = table[name]
        if name not in given and not has_typed_limits(values):
            continue
        measured, below = _censor(values, _limits(table, name, given.get(name)))
        if not below.any() and values.hasnans and not gaps_settled[name]:
            raise InputError(
                f"No value of {name!r} is below its limit, but {values.isna().sum():,} are "
                "missing. If those were not detected, write them as 0. If they were not measured, "
                f'say `missing = {{ {name} = "impute" }}`.'
            )
        found |= {name: measured, flag_of(name): below}
    return found


def has_typed_limits(values: pd.Series) -> bool:
    """Bands such as "<25", "25-30" and ">30" are levels, so most others must be plain numbers."""
    if pd.api.types.is_numeric_dtype(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    words = pd.Series(values.dropna().unique()).astype(str)
    typed = words.str.match(TYPED)
    plain = pd.to_numeric(words[~typed], errors="coerce").notna()
    return bool(typed.any() and 2 * plain.sum() >= len(plain))


def _limits(table: pd.DataFrame, name: str, given: float | str | None) -> np.ndarray:
    if isinstance(given, str):
        require_known([given], table.columns, f"column of limits for {name!r}:")
        known, limits = table[given].notna().to_numpy(), np.full(len(table), np.nan)
        limits[known] = as_floats(table[given][known])
        return limits
    if given is not None and not (isinstance(given, numbers.Real) and np.isfinite(float(given))):
        raise InputError(f"The limit of {name!r} must be a number or a column, not {given!r}.")
    return np.full(len(table), np.nan if given is None else float(given))


def _censor(values: pd.Series, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values on their limit count as below it if they pile up there, or none is lower."""
    typed = worded = np.zeros(len(values), bool)
    if not pd.api.types.is_numeric_dtype(values):
        words = values.astype(str)
        worded = words.str.fullmatch(WORDS, na=False).to_numpy(bool) & ~np.isnan(limits)
        typed = words.str.match(TYPED, na=False).to_numpy(bool)
        values = words.str.replace(TYPED, r"\1", regex=True).where(values.notna())
    known, measured = values.notna().to_numpy() & ~worded, np.full(len(values), np.nan)
    measured[known] = as_floats(values[known])
    if typed.any() and np.nanmin(measured) == 0:  # no concentration is measured as zero
        limits = np.where(np.isnan(limits) & (measured == 0), measured[typed].min(), limits)
    below, level = typed | worded | (measured < limits), (measured == limits) & ~typed
    commonest = pd.Series(measured[~below & ~level]).value_counts().to_numpy().max(initial=1)
    if not below.any() or level.sum() > PILE * commonest:
        below |= level
    return np.where(below & ~typed, limits, measured), below


def describe_limits(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Also refuses a column that says too little of the values that were not detected."""
    shares = []
    for name in names:
        detected = table[name][~table[flag_of(name)]].dropna()
        if len(detected) < FEWEST_DETECTED or detected.nunique() < 3:
            raise InputError(
                f"Only {len(detected):,} values of {name!r} were detected ({detected.nunique()} "
                "different ones), too few to impute the rest from. Use a column of yes and no."
            )
        shares.append(f"{name} {100 * len(detected) / table[name].count():.1f}%")
    words = f"Detected: {', '.join(shares)}. Other values are imputed below their limit"
    return [f"{words}, and a percentile among them is the limit."] if shares else []
