"""The steps from a user's table to a study's own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InputError
from . import gaps
from .columns import Column
from .detection import flag_of, read_limits
from .splitting import Source
from .survey import LOG_WEIGHT, Survey

if TYPE_CHECKING:
    from .study import Study

COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def choose_rows(
    study: "Study", table: pd.DataFrame, named: Survey, asked: Mapping[str, str | None]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The rows to use; their columns of design and detection; and a note of the others."""
    settings, used = study.settings, table[[study.outcome, *study.predictors]]
    coded = {*settings["categorical"], *settings["ordered"]}
    measured = [name for name in study.predictors if name not in coded]
    limited = read_limits(table, measured, settings["detection_limits"], asked)
    numbers = {name: limited.pop(name) for name in measured if name in limited}
    used = used.assign(**numbers)
    study.survey, design = named.read(table)
    weight = {f"a positive {named.weights}": design[c].array for c in design if c == LOG_WEIGHT}
    rows, notes = gaps.usable_rows(
        used.assign(**weight), {**asked, **dict.fromkeys(weight, "drop")}
    )
    original = table.copy(deep=not COPIES_ON_WRITE)
    study._source = Source(original, design.assign(**limited, **numbers), rows)
    beside = design.assign(**limited)[rows]
    idle = [n for n in limited if not beside[n].any()]
    idle += [LOG_WEIGHT] * (LOG_WEIGHT in beside and beside[LOG_WEIGHT].nunique() == 1)
    beside = beside.drop(columns=idle)
    study.censored = tuple(name for name in measured if flag_of(name) in beside)
    return used[rows], beside, notes


def fill(study: "Study", kept: pd.DataFrame, methods: dict[str, str]) -> None:
    """Type the table, and code the gaps that get a level or an indicator."""
    typed = {name: study.columns[name].with_gaps(kept[name]).array for name in kept.columns}
    study.table, study.indicators = pd.DataFrame(typed, kept.index), dict[str, str]()
    study.to_impute = {n: method for n, method in methods.items() if method in gaps.IMPUTING}
    for name in [name for name in methods if name not in study.to_impute]:
        values = study.table[name]
        column = study.columns[name] = study.columns[name].filling(values.dropna())
        study.table[name] = column.conform(values).array
        methods[name] = "level" if column.levels else "indicator"
        if not column.levels:
            if (flag := f"{name}_missing") in study.columns:
                raise InputError(f"The indicator of {name!r} needs the name {flag!r}.")
            study.indicators[name], study.covariates = flag, (*study.covariates, flag)
            study.columns[flag] = Column(flag, "binary", (0.0, 1.0))
            study.table[flag] = values.isna().to_numpy(float)
            study.labels.setdefault(flag, f"{study.label(name)} is missing")


def observed_values(study: "Study") -> pd.DataFrame:
    """What percentiles are taken of."""
    filled = [name for name, column in study.columns.items() if column.filler is not None]
    masked = {n: study.table[n].mask(study.unrecorded(study.table, n)).array for n in filled}
    observed = pd.DataFrame({n: masked.get(n, study.table[n].array) for n in study.columns})
    for name in study.censored:  # they count, ranked lowest
        observed.loc[study.table[flag_of(name)].to_numpy(), name] = observed[name].min()
    return observed
