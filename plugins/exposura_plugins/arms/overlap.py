"""Whether everyone could have had every arm."""

import numpy as np
import pandas as pd

import exposura as ex

from .propensity import Propensity

LEAST_CHANCE = 0.01  # or a tenth of the arm's share, if that is less
MOST_BELOW = 0.05
LEAST_EXPECTED = 7  # of a level's rows in an arm, before having none of them is remarked on


def lacking_overlap(
    propensity: Propensity, aim: int | None, kept: np.ndarray | bool = True
) -> dict[int, str]:
    """For each arm that too many had next to no chance of, a sentence that says so."""
    study, found = propensity.study, {}
    whom = kept * study.weights * (1 if aim is None else propensity.arms == aim)
    for arm, share in enumerate(propensity.shares):
        word = ex.show(study.columns[propensity.name].levels[arm])
        least = min(LEAST_CHANCE, share / 10)
        never, words = _never(propensity, arm, whom)
        below = np.average(never | (propensity.chances[:, arm] < least), weights=whom)
        if below > MOST_BELOW and arm != aim:
            found[arm] = (
                f"Overlap fails: {below:.0%} had under a {100 * least:.2g}% chance of {word}"
            )
            found[arm] += f", which no one had where {words}." if words else "."
    return found


def _never(propensity: Propensity, arm: int, whom: np.ndarray) -> tuple[np.ndarray, str]:
    """The rows at levels of a covariate where the arm never occurs, and the largest such gap."""
    study, inside = propensity.study, propensity.arms == arm
    never, largest, words = np.zeros(len(study), bool), 0, ""
    for name in study.covariates:
        if levels := study.columns[name].levels:
            codes = study.columns[name].codes(study.table[name])
            rows, had, aimed = (np.bincount(codes, w, len(levels)) for w in (None, inside, whom))
            empty = (had == 0) & (aimed > 0) & (rows * inside.mean() >= LEAST_EXPECTED)
            never |= empty[codes]
            if (count := empty[codes].sum()) > largest:
                named = " or ".join(ex.show(levels[k]) for k in np.flatnonzero(empty))
                largest, words = count, f"{name} is {named}"
    return never, words


def overlap_table(propensity: Propensity) -> pd.DataFrame:
    """Each row's chance of each arm."""
    study, count = propensity.study, propensity.chances.shape[1]
    words = pd.Index(map(ex.show, study.columns[propensity.name].levels))
    return pd.DataFrame(
        {
            "variable": propensity.name,
            "row": study.table.index.to_flat_index().take(np.tile(np.arange(len(study)), count)),
            "arm": words.take(np.tile(propensity.arms, count)),
            "chance_of": words.repeat(len(study)),
            "chance": propensity.chances.T.ravel(),
        }
    )
