"""What `regional_effect` reports."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import exposura as ex

from . import figures
from .cells import share_excluded
from .effects import Applied, pooled, share_below
from .rules import consensus
from .scoring import MOST_BELOW

Folds = Mapping[int, Applied]
LIMITS = ["estimate", "se", "lower", "upper"]
CLEARLY = 4  # standard errors
NO_REGION = "No consistent region"


def no_region(rules: Sequence[ex.Region | None], why: str) -> ex.Findings:
    table = pd.DataFrame({"fold": range(1, len(rules) + 1), "rule": [str(r or "") for r in rules]})
    found = ex.Estimate(scale="difference", reference="observed", note=f"{NO_REGION}: {why}.")
    return ex.Findings([found], {"folds": table}, final=True)


def findings(
    fit: ex.Fit, folds: Folds, context: ex.Context, widen: bool, searched: bool
) -> ex.Findings:
    regions = [fold.region for fold in folds.values()]
    if (means := pooled(fit, folds, context, widen)) is None:
        return no_region(regions, "the folds' rules hold next to none of their own rows")
    rule, agreed = consensus(regions)
    notes = [_agreement(agreed, len(regions))] if searched else []
    bound, difference = fit.search.positivity, (means[0] - means[1]).summary().iloc[0]
    if searched and abs(difference["estimate"]) < CLEARLY * difference["se"]:
        notes.append("A region so narrowly found tends to have its effect overstated.")
    below = max(share_below(fit, folds, bound), share_excluded(fit.study, rule, bound))
    notes += [f"{below:.0%} of people had next to no chance of it."] * (below > MOST_BELOW)
    about: dict[str, Any] = {"intervention": str(rule), "supported": below <= MOST_BELOW}
    study, told = fit.study, about | {"reference": "observed", "note": " ".join(notes)}
    scales = ex.risk_contrasts(*means) if study.binary else {"difference": means[0] - means[1]}
    estimates = [fit.estimate(draws, scale=scale, **told) for scale, draws in scales.items()]
    estimates.append(_share_inside(fit, rule, about))
    each = [
        {"fold": k + 1, "rule": str(fold.region)} | _summary(fit, {k: fold}, context)
        for k, fold in folds.items()
    ]
    tables = {"folds": pd.DataFrame(each), "people": _people(study, rule, regions)}
    if searched:
        tables |= {"consensus": agreed, "pooled": _by_exposures(fit, folds, context, widen)}
        tables["stability"] = _limits(study, regions)
    drawings: dict[str, ex.Drawing] = {
        name: partial(getattr(figures, name), study=study)
        for name in ("folds", "people", "stability")
        if name in tables
    }
    return ex.Findings(estimates, tables, drawings, final=True)


def _agreement(agreed: pd.DataFrame, folds: int) -> str:
    ranges = [
        f"{row.variable} {ex.show(row.least, True)} to {ex.show(row.most, True)}"
        for row in agreed.itertuples()
        if row.least != row.most
    ]
    words = f"{agreed['folds'][0]} of {folds} folds chose a rule of this shape"
    words += f", with limits of {', '.join(ranges)}." if ranges else "."
    return f"{words} The effect is that of the folds' own rules, together."


def _share_inside(fit: ex.Fit, rule: ex.Region, about: dict[str, Any]) -> ex.Estimate:
    weights, each = fit.study.weights, []
    for member in fit.members:
        inside = rule.contains(member.study.table)
        share = np.average(inside, weights=weights)
        each.append(
            ex.Linearised(np.array([share]), (weights * (inside - share))[:, None] / len(inside))
        )
    draws = ex.pool_linearised(each, fit.study, ex.Context())[0].map(lambda v: v.clip(0, 1))
    return fit.estimate(draws, scale="share", **about)


def _summary(fit: ex.Fit, folds: Folds, context: ex.Context, widen: bool = False) -> dict[str, Any]:
    rows, inside = (
        sum(getattr(f, name).size for f in folds.values()) for name in ("rows", "inside")
    )
    counts = {"rows": rows, "inside": sum(f.inside.sum() for f in folds.values()) * rows / inside}
    if (means := pooled(fit, folds, context, widen)) is None:
        return counts | dict.fromkeys(LIMITS, np.nan)
    return counts | (means[0] - means[1]).summary(fit.level).iloc[0][LIMITS].to_dict()


def _by_exposures(fit: ex.Fit, folds: Folds, context: ex.Context, widen: bool) -> pd.DataFrame:
    """The pooled TMLE: over all folds, and over those that chose the same exposures."""
    sets: dict[str, dict[int, Applied]] = {"any": dict(folds)}
    for number, fold in folds.items():
        sets.setdefault(" and ".join(fold.region.exposures), {})[number] = fold
    return pd.DataFrame(
        {"exposures": name, "folds": len(own)} | _summary(fit, own, context, widen)
        for name, own in sets.items()
    )


def _limits(study: ex.Study, regions: list[ex.Region]) -> pd.DataFrame:
    """Each fold's cuts, with the share of the population at or below each."""
    return pd.DataFrame(
        {
            "fold": fold,
            "variable": cut.exposure,
            "side": "above" if cut.above else "up to",
            "threshold": cut.threshold,
            "percentile": 100
            * np.average(cut.contains(study.table) != cut.above, weights=study.weights),
        }
        for fold, region in enumerate(regions, 1)
        for cut in region.in_order
    )


def _people(study: ex.Study, rule: ex.Region, regions: list[ex.Region]) -> pd.DataFrame:
    """The rule's first two exposures, or its one and the outcome, for each row."""
    first, second, *_ = (*rule.exposures, study.outcome)
    shown = {"first": first, "first_value": study.table[first].array}
    shown |= {"second": second, "second_value": study.table[second].array}
    held = np.mean([region.contains(study.table) for region in regions], axis=0)
    about = {"inside": rule.contains(study.table), "share_of_folds": held, "rule": str(rule)}
    return pd.DataFrame({"row": study.table.index.to_flat_index(), **shown, **about})
