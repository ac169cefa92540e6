"""Comparing two interventions: describing the comparison, and its scales."""

from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .draws import Draws
from .errors import listing
from .estimates import EffectScale
from .interventions import Intervention, Observed, Set
from .study import Study
from .support import Support, spread_over

Risk = TypeVar("Risk", Draws, NDArray[np.float64])
MOST_OUTSIDE = 0.1
ROUNDING = 1e-15


def risk_ratio(risk: Risk, reference: Risk, odds: bool = False) -> Risk:
    # A separated fit rounds risks to exactly 0 or 1, which no model here means.
    ratio = (risk + ROUNDING) / (reference + ROUNDING)
    return ratio * (1 - reference + ROUNDING) / (1 - risk + ROUNDING) if odds else ratio


def risk_contrasts(
    risk: Risk, reference: Risk, study: Study | None = None
) -> dict[EffectScale, Risk]:
    """Two risks compared on every scale, or on those that the study's design can tell."""
    ratio, odds_ratio = risk_ratio(risk, reference), risk_ratio(risk, reference, odds=True)
    if study is not None and study.ratios_only:
        return {"odds_ratio": odds_ratio}
    return {"difference": risk - reference, "ratio": ratio, "odds_ratio": odds_ratio}


def describe_contrast(
    intervention: Intervention | None,
    reference: Intervention | None,
    study: Study,
    support: Support,
    rows: pd.DataFrame | None = None,
    moving: Collection[str] = (),
) -> dict[str, Any]:
    """The fields of an `Estimate` that say what is compared, and whether the data cover it.

    `moving` are the exposures that are meant to differ; by default, all that either side names.
    """
    rows = study.table if rows is None else rows
    given = {"intervention": intervention, "reference": reference}
    sides = {side: action for side, action in given.items() if action}
    changed = {side: action.apply(rows, study) for side, action in sides.items()}
    notes = []
    for side, action in sides.items():
        inside = support.contains(spread_over(changed[side], 500))
        if action != Observed() and (share := 1 - inside.mean()) > MOST_OUTSIDE:
            whom = "" if share == 1 else f" for {share:.0%} of rows"
            notes.append(f"The {side} lies outside the data{whom}.")
    supported = not notes
    if intervention and reference:
        named = moving or intervention.names(study) | reference.names(study)
        if isinstance(intervention, Set) and isinstance(reference, Set) and not moving:
            named = ()  # equal values were the user's own choice
        first, second = changed.values()
        if still := [n for n in study.exposures if n in named and first[n].equals(second[n])]:
            notes.append(f"The contrast does not move {listing(still)}.")
        if first.equals(second) and not moving:
            notes.append("It is zero by construction: name the values to compare with `set`.")
    words = {side: action.describe(study) for side, action in sides.items()}
    return words | {"supported": supported, "note": " ".join(notes)}
