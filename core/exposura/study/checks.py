"""What a study refuses, before any work is done on it."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InputError, listing, require_known
from .gaps import FEWEST_ROWS

if TYPE_CHECKING:
    from .study import Study


def check_roles(table: pd.DataFrame, study: "Study", mentioned: list[str]) -> None:
    if not study.exposures:
        raise InputError("A study needs at least one exposure.")
    used = [study.outcome, *study.predictors]
    if odd := [name for name in used if not isinstance(name, str)]:
        raise InputError(f"Column names must be text, not {listing(odd)}.")
    require_known([*used, *mentioned], table.columns, "column")
    if twice := [name for name, times in Counter(used).items() if times > 1]:
        raise InputError(f"Column {listing(twice)} is listed twice; each column takes one role.")
    if twice := [name for name in used + mentioned if (table.columns == name).sum() > 1]:
        raise InputError(f"The table has more than one column called {listing(twice)}.")


def check_information(study: "Study") -> None:
    """Refuse columns that say nothing, and exposures that cannot be told from another column."""
    table = study.table[[study.outcome, *study.predictors]]
    for name, values in table.items():
        if values.nunique() < 2:
            raise InputError(f"Column {name!r} has the same value in every row used.")
    numbers = [
        values
        if study.columns[str(name)].numeric
        else np.where(values.isna(), np.nan, pd.factorize(values)[0])
        for name, values in table.items()
    ]
    names, matrix = list(table.columns), np.array(numbers, float)
    correlations = (
        pd.DataFrame(matrix.T).corr(min_periods=FEWEST_ROWS).to_numpy()
        if np.isnan(matrix).any()
        else np.corrcoef(matrix)
    )
    for first, second in np.argwhere(np.triu(np.abs(correlations) > 1 - 1e-10, k=1)):
        if names[first] not in study.covariates:
            raise InputError(
                f"Columns {names[first]!r} and {names[second]!r} hold the same information, so "
                "their effects cannot be told apart. Leave one out."
            )
