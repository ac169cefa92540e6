"""A study for each level of a column."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, listing, require_known
from . import gaps

if TYPE_CHECKING:
    from .study import Study

MOST_REPEATS = 100


class Source(NamedTuple):
    """What a study was made from."""

    table: pd.DataFrame
    categorical: tuple[str, ...]
    ordered: Mapping[str, Sequence[Any]]
    missing: Mapping[str, str | None]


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
    studies = {}
    for level, rows in table.groupby(table[by], observed=True):
        try:
            studies[level] = _within(study, source, rows)
        except InputError as error:
            raise InputError(f"Where {by} = {level}: {error}") from None
    return studies


def _within(whole: "Study", source: Source, rows: pd.DataFrame) -> "Study":
    """Cases and controls are taken to have been sampled alike in every level."""
    asked = source.missing
    kept, _ = gaps.usable_rows(rows[[whole.outcome, *asked]], asked)
    given = [name for name in whole.covariates if name in asked]
    varying = [n for n in given if kept[n].nunique(dropna=asked[n] not in gaps.CODING) > 1]
    cases = whole.columns[whole.outcome].conform(kept[whole.outcome]) == whole.event
    share = np.average(cases, weights=whole.stratum_weights()[cases.to_numpy(int)])
    study = type(whole)(
        rows,
        whole.outcome,
        whole.exposures,
        varying,
        categorical=source.categorical,
        continuous=[name for name, column in whole.columns.items() if column.kind == "continuous"],
        ordered=source.ordered,
        event=whole.event,
        design=whole.design,
        prevalence=whole.prevalence and float(share),
        missing={name: method for name in (*whole.exposures, *varying) if (method := asked[name])},
        labels={
            n: label for n, label in whole.labels.items() if n not in whole.indicators.values()
        },
    )
    if constant := [name for name in given if name not in varying]:
        study.notes += (f"Left out {listing(constant)}, constant in this level.",)
    return study
