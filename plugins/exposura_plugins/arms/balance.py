"""How alike the arms' covariates are, before and after weighting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array
from exposura_plugins.learners import standard_deviations

from .propensity import Propensity

TOLERATED = 0.1
SURPRISING = 3.5  # standard errors of a difference between two random arms
COLUMNS = ["variable", "covariate", "level", "moment", "intervention", "reference"]
COLUMNS += ["before", "after", "denominator", "denominator_is"]


def _terms(propensity: Propensity) -> tuple[pd.DataFrame, Array]:
    """Each level's indicator; each number, and its squared distance from the mean."""
    study, about, values = propensity.study, [], []
    for name, column in propensity.fitted.features.items():
        levels = study.columns[str(name)].levels
        for level in levels[len(levels) == 2 :]:
            about.append((name, ex.show(level), "mean"))
            values.append(column == level)
        if not levels:
            about += [(name, "", "mean"), (name, "", "square")]
            values += [column, (column - np.average(column, weights=study.weights)) ** 2]
    terms = pd.DataFrame(about, columns=["covariate", "level", "moment"], dtype=object)
    return terms, np.array(values, float).reshape(len(terms), len(study)).T


def balance_table(
    propensity: Propensity, weights: Array, aim: int | None, pairs: Sequence[tuple[int, int]]
) -> pd.DataFrame:
    """Standardised differences of means and squares, and logs of ratios of SDs, for each pair."""
    study, (terms, matrix) = propensity.study, _terms(propensity)
    words = list(map(ex.show, study.columns[propensity.name].levels))
    both = study.weights, study.weights * weights
    spreads = np.array([standard_deviations(matrix, propensity.arms, w) for w in both])
    shares = np.array([propensity.inside.T * w for w in both])
    means = shares @ matrix / shares.sum(axis=2, keepdims=True)
    scale = np.sqrt(np.mean(spreads[0] ** 2, axis=0)) if aim is None else spreads[0, aim]
    scale = np.where(scale > 0, scale, np.nan)
    meaning = "root mean of the arms' variances" if aim is None else f"SD in arm {words[aim]}"
    numbers, parts = ((terms["level"] == "") & (terms["moment"] == "mean")).to_numpy(), []
    for one, other in pairs:
        sides = {"intervention": words[one], "reference": words[other]}
        before, after = (means[:, one] - means[:, other]) / scale
        parts.append(terms.assign(**sides, before=before, after=after, denominator=scale))
        parts[-1]["denominator_is"] = f"{meaning}, before weighting"
        with np.errstate(divide="ignore", invalid="ignore"):
            before, after = np.log(spreads[:, one] / spreads[:, other])
        spread = terms.assign(**sides, before=before, after=after, moment="spread")[numbers]
        parts.append(spread.assign(denominator_is=f"log of the SD over that in arm {words[other]}"))
    return pd.concat(parts).assign(variable=propensity.name).reindex(columns=COLUMNS)


def imbalance_note(balance: pd.DataFrame, sizes: dict[str, float]) -> str:
    """Of the largest difference that is too large both to ignore and to be chance."""
    rows = balance[balance["moment"] != "spread"].reset_index(drop=True)
    noise = np.sqrt(sum(1 / rows[side].map(sizes).astype(float) for side in COLUMNS[4:6]))
    clear = (
        rows["after"].abs().where(rows["after"].abs() > np.maximum(TOLERATED, SURPRISING * noise))
    )
    if clear.isna().all():
        return ""
    worst = rows.iloc[clear.argmax()]
    what = f"{worst['covariate']} = {worst['level']}" if worst["level"] else worst["covariate"]
    return (
        f"Weighting leaves the arms unbalanced: the {worst['moment']} of {what} differs by "
        f"{clear.max():.2f} SDs between {worst['intervention']} and {worst['reference']}."
    )
