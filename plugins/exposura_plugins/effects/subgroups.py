"""Dividing a study's rows by a covariate."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex

FEW_VALUES = 6


def subgroups(
    study: ex.Study, rows: pd.DataFrame, name: str, bins: int
) -> dict[str, NDArray[np.bool_]]:
    """Which of the rows fall in each of the study's subgroups by a column.

    There is one per level or, for a column with many values, per range of about equal size.
    """
    found = _by_value(study, rows[name], bins)
    if name not in study.indicators:
        return found
    flagged = study.unrecorded(rows, name)
    return {label: mask & ~flagged for label, mask in found.items()} | {f"{name} missing": flagged}


def _by_value(study: ex.Study, values: pd.Series, bins: int) -> dict[str, NDArray[np.bool_]]:
    name = str(values.name)
    own, weights = study.percentiles.seen(study.columns[name])
    if study.columns[name].levels or len(np.unique(own)) <= FEW_VALUES:
        levels = list(study.columns[name].levels) or np.unique(own).tolist()
        named = zip(_distinct(levels), levels, strict=True)
        return {f"{name} = {word}": np.asarray(values == level) for word, level in named}
    limits = np.quantile(own, np.arange(1, bins) / bins, method="inverted_cdf", weights=weights)
    limits = np.unique(limits.clip(max=own[own < own.max()].max()))
    words = _distinct(limits.tolist())
    ranges = [f"{low} < {name} ≤ {high}" for low, high in itertools.pairwise(words)]
    ranges = [f"{name} ≤ {words[0]}", *ranges, f"{name} > {words[-1]}"]
    return {label: limits.searchsorted(values) == code for code, label in enumerate(ranges)}


def _distinct(values: list[object]) -> list[str]:
    words = [ex.show(value) for value in values]
    return (
        words if len(set(words)) == len(words) else [ex.show(value, exact=True) for value in values]
    )


def pairs(count: int) -> list[tuple[int, int]]:
    """Each subgroup against every earlier one or, if they are many, against the first."""
    if count > FEW_VALUES:
        return [(later, 0) for later in range(1, count)]
    return [(later, earlier) for earlier, later in itertools.combinations(range(count), 2)]
