"""What `regional_effect` reports."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import exposura as ex

from . import figures
from .effects import Applied, pooled, share_below
from .rules import consensus
from .scoring import MOST_BELOW

Folds = Mapping[int, Applied]
LIMITS = ["estimate", "se", "lower", "upper"]
NO_REGION = "No consistent region"


def no_region(rules: Mapping[int, ex.Region], folds: int, why: str = "") -> ex.Findings:
    note = f"{NO_REGION}: {why or f'{len(rules)} of {folds} folds found one'}."
    words = [str(rules.get(fold, "")) for fold in range(folds)]
    table = pd.DataFrame({"fold": range(1, folds + 1), "rule": words})
    found = ex.Estimate(scale="difference", reference="observed", note=note)
    return ex.Findings([found], {"folds": table}, final=True)


def findings(
    fit: ex.Fit, crossed: Folds, sequence: Folds | None, context: ex.Context, searched: bool = True
) -> ex.Findings:
    """`crossed` has the rules that were learnt from all other folds, `sequence` from earlier ones."""
    headline, regions = sequence or crossed, [fold.region for fold in crossed.values()]
    if (means := pooled(fit, headline, context)) is None:
        why = "the folds' rules hold next to none of the other rows"
        return no_region(dict(enumerate(regions)), len(regions), why)
    rule, agreed = consensus(regions)
    notes = [_agreement(agreed, len(regions), sequence is not None)] if searched else []
    below = share_below(fit, headline, fit.search.positivity)
    notes += [f"{below:.0%} of people had next to no chance of it."] * (below > MOST_BELOW)
    about: dict[str, Any] = {"intervention": str(rule), "supported": below <= MOST_BELOW}
    study, told = fit.study, about | {"reference": "observed", "note": " ".join(notes)}
    scales = ex.risk_contrasts(*means) if study.binary else {"difference": means[0] - means[1]}
    estimates = [fit.estimate(draws, scale=scale, **told) for scale, draws in scales.items()]
    estimates.append(_share_inside(fit, rule, about))
    schemes = {"the others": crossed, **({"those before": sequence} if sequence else {})}
    parts = [_by_fold(fit, own, name, own is headline, context) for name, own in schemes.items()]
    tables = {"folds": pd.concat(parts, ignore_index=True), "people": _people(study, rule, regions)}
    if searched:
        tables |= {"consensus": agreed, "pooled": _by_exposures(fit, crossed, context)}
        tables["stability"] = _limits(study, regions)
    drawings: dict[str, ex.Drawing] = {
        name: partial(getattr(figures, name), study=study)
        for name in ("folds", "people", "stability")
        if name in tables
    }
    return ex.Findings(estimates, tables, drawings, final=True)


def _agreement(agreed: pd.DataFrame, folds: int, sequential: bool) -> str:
    ranges = [
        f"{row.variable} {ex.show(row.least, True)} to {ex.show(row.most, True)}"
        for row in agreed.itertuples()
        if row.least != row.most
    ]
    words = f"{agreed['folds'][0]} of {folds} folds chose a rule of this shape"
    words += f", with limits of {', '.join(ranges)}." if ranges else "."
    rules = "rules learnt in sequence" if sequential else "folds' own rules"
    return f"{words} The effect is that of the {rules}, together."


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


def _summary(fit: ex.Fit, folds: Folds, context: ex.Context) -> dict[str, Any]:
    rows, inside = (
        sum(getattr(f, name).size for f in folds.values()) for name in ("rows", "inside")
    )
    counts = {"rows": rows, "inside": sum(f.inside.sum() for f in folds.values()) * rows / inside}
    if (means := pooled(fit, folds, context)) is None:
        return counts | dict.fromkeys(LIMITS, np.nan)
    return counts | (means[0] - means[1]).summary(fit.level).iloc[0][LIMITS].to_dict()


def _by_fold(
    fit: ex.Fit, folds: Folds, source: str, used: bool, context: ex.Context
) -> pd.DataFrame:
    return pd.DataFrame(
        {"fold": k + 1, "learnt_from": source, "in_headline": used, "rule": str(fold.region)}
        | _summary(fit, {k: fold}, context)
        for k, fold in folds.items()
    )


def _by_exposures(fit: ex.Fit, folds: Folds, context: ex.Context) -> pd.DataFrame:
    """The paper's pooled TMLE: over all folds, and over those that chose the same exposures."""
    sets: dict[str, dict[int, Applied]] = {"any": dict(folds)}
    for number, fold in folds.items():
        sets.setdefault(" and ".join(fold.region.exposures), {})[number] = fold
    return pd.DataFrame(
        {"exposures": name, "folds": len(own)} | _summary(fit, own, context)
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
