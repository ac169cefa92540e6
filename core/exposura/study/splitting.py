"""A study for each level of a column."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError, listing, require_known
from . import gaps
from .detection import flag_of
from .survey import UNIT

if TYPE_CHECKING:
    from .study import Study

MOST_REPEATS = 100


class Source(NamedTuple):
    """A study's original table, its design and limits as read, and which rows were used."""

    table: pd.DataFrame
    design: pd.DataFrame
    used: NDArray[np.bool_]


def split(study: "Study", source: Source, by: str) -> dict[Any, "Study"]:
    if (table := source.table).empty:
        raise InputError("`by` needs a study made from a table, not one that was resampled.")
    require_known([by], table.columns, "column in `by`:")
    if by in (study.outcome, *study.exposures):
        raise InputError(f"`by` cannot be the outcome or an exposure, as {by!r} is.")
    if not 0 < (count := table[by].nunique()) <= MOST_REPEATS:
        raise InputError(
            f"`by` takes a column of 1 to {MOST_REPEATS} levels; {by!r} has {count:,}."
        )
    studies, levels = {}, table[by].reset_index(drop=True)
    for level, rows in levels.groupby(levels, observed=True):
        try:
            studies[level] = _within(study, source, levels.index.isin(rows.index))
        except InputError as error:
            raise InputError(f"Where {by} = {level}: {error}") from None
    return studies


def _within(whole: "Study", source: Source, inside: NDArray[np.bool_]) -> "Study":
    """Cases and controls are taken to have been sampled alike in every level."""
    settings, rows, kept = whole.settings, source.table[inside], source.table[inside & source.used]
    for name in [name for name in whole.predictors if flag_of(name) in source.design]:
        values, below = (source.design[column][inside] for column in (name, flag_of(name)))
        typed = values.astype(object).mask(below, "<" + values.astype(str))  # as the whole was read
        rows = rows.assign(**{name: typed.to_numpy() if below.any() else values.to_numpy()})
    asked, given = settings["missing"], settings["covariates"]
    constant = [n for n in given if kept[n].nunique(asked.get(n) not in gaps.CODING) == 1]
    cases = whole.outcomes[inside[source.used]].astype(int) * whole.binary
    share = len(kept) and np.average(cases, weights=whole.stratum_weights()[cases])
    numbers = [n for n in (whole.outcome, *whole.exposures, *given) if not whole.columns[n].levels]

    def without_constants(by_column: Mapping[str, Any] | None) -> dict[str, Any]:
        return {name: value for name, value in (by_column or {}).items() if name not in constant}

    own = {
        "covariates": [name for name in given if name not in constant],
        "continuous": numbers,
        "event": whole.event,
        "prevalence": whole.prevalence and float(share),
        "missing": without_constants(asked),
        "detection_limits": None,
    }
    study = type(whole)(rows, **(settings | own))
    if UNIT in study.table:  # units with no row in this level were drawn all the same
        study.survey = attrs.evolve(study.survey, units=whole.survey.units)
        study.table[UNIT] = source.design[UNIT].to_numpy()[inside][study._source.used]
    if constant:
        study.notes += (f"Left out {listing(constant)}, constant in this level.",)
    return study
