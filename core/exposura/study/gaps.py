"""What is done about missing values, column by column."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError, listing, require_known

Choices: TypeAlias = str | Mapping[str, str] | None
IMPUTING = ("impute", "impute_without_outcome")
CODING = ("level", "indicator")
METHODS = (*IMPUTING, *CODING, "drop")
FEWEST_ROWS = 10
MOST_UNASKED = 0.4
MISSING = "Missing"


def choose_methods(table: pd.DataFrame, missing: Choices) -> dict[str, str | None]:
    """The method asked for in each predictor. The table's first column is the outcome."""
    predictors = list(table.columns[1:])
    if not isinstance(missing, Mapping):
        missing = {} if missing is None else dict.fromkeys(predictors, missing)
    require_known(missing, predictors, "exposure or covariate in `missing`:")
    require_known(missing.values(), METHODS, "method in `missing`:")
    return {name: missing.get(name) for name in predictors}


def usable_rows(
    table: pd.DataFrame, methods: Mapping[str, str | None]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which rows have the outcome and each column marked "drop", and a note of the rest."""
    needed = [table.columns[0], *(name for name, method in methods.items() if method == "drop")]
    kept, gaps = table[needed].notna().all(axis=1).to_numpy(), table[needed].isna().sum()
    where = ", ".join(f"{name} {count:,}" for name, count in gaps[gaps > 0].items())
    if kept.sum() < FEWEST_ROWS:
        raise InputError(
            f"Only {kept.sum()} of {len(table):,} rows can be used, and {FEWEST_ROWS} are "
            f"needed. Missing values: {where or 'none'}."
        )
    note = f"Dropped {(~kept).sum():,} of {len(table):,} rows with missing values"
    return kept, [f"{note} ({where})."] if where else []


def settle(table: pd.DataFrame, methods: Mapping[str, str | None]) -> dict[str, str]:
    """The method for each column that still has gaps."""
    shares = table.isna().mean()
    if empty := list(shares.index[shares == 1]):
        raise InputError(f"Column {listing(empty)} is missing in every row used.")
    if unasked := [n for n, method in methods.items() if not method and shares[n] > MOST_UNASKED]:
        counts = ", ".join(f"{name!r} in {shares[name]:.0%}" for name in unasked)
        raise InputError(
            f"Too many rows lack a value to impute it unasked: {counts}. If those are skipped "
            f'questions, write `missing = {{ {unasked[0]} = "level" }}`, or "indicator" for a '
            'measurement. If the values exist but went unrecorded, write "impute"; or "drop".'
        )
    return {name: method or "impute" for name, method in methods.items() if shares[name]}


def describe(table: pd.DataFrame, methods: Mapping[str, str]) -> list[str]:
    """What is done to the columns, in a sentence for each method."""
    words = {
        "impute": "Imputed",
        "impute_without_outcome": "Imputed without regard to the outcome",
        "level": f"Given the level {MISSING!r}",
        "indicator": "Set to the median and flagged by a new covariate",
    }
    counts = {
        method: [f"{n} {table[n].isna().sum():,}" for n in methods if methods[n] == method]
        for method in words
    }
    return [
        f"{words[method]}, of {len(table):,} values each: {', '.join(columns)}."
        for method, columns in counts.items()
        if columns
    ]
