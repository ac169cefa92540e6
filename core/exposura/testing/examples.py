"""Small studies with a known answer, shaped to what a component says that it accepts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from ..interfaces import Component
from ..interventions import Intervention, Set
from ..study import Study

LEVELS = {"binary": ["low", "high"], "ordered": ["low", "medium", "high"]}
LEVELS["categorical"] = LEVELS["ordered"]


def example_study(
    outcome: str = "continuous", exposure: str = "continuous", rows: int = 600, seed: int = 0
) -> Study:
    """`dose` raises `response`, `other` does nothing, and `age` and `site` are covariates.

    Exposures are assigned at random. A high dose against a low one (1 against -1, if continuous)
    adds 2 to a continuous response, or to the log odds of a binary one.
    """
    rng = np.random.default_rng(seed)
    if exposure == "continuous":
        dose, other = rng.uniform(-1.5, 1.5, (2, rows))
        table = pd.DataFrame({"dose": dose, "other": other})
    else:
        levels = LEVELS[exposure]
        codes = rng.integers(len(levels), size=rows)
        dose, kind = np.linspace(-1, 1, len(levels))[codes], exposure == "ordered"
        table = pd.DataFrame({"dose": pd.Categorical.from_codes(codes, pd.Index(levels), kind)})
    exposures = list(table.columns)
    table["age"], table["site"] = rng.uniform(20, 80, rows), rng.choice(["a", "b", "c"], rows)
    mean = dose + (table["age"] - 50) / 60 + 0.3 * (table["site"] == "b")
    binary = outcome == "binary"
    table["response"] = rng.random(rows) < expit(mean) if binary else rng.normal(mean, 0.5)
    table.index = pd.Index(rng.permutation(rows) + 1000)
    return Study(table, "response", exposures, ["age", "site"])


def weighted_study(study: Study) -> Study:
    """Half of the rows stand for a tenth of the people, whose effect is five times as large."""
    rare, dose = np.arange(len(study)) % 2, study.columns["dose"].codes(study.table["dose"])
    dose = dose if study.columns["dose"].numeric else 2 * dose / dose.max() - 1
    table = study.table.assign(response=study.outcomes + 4 * rare * dose, weight=9 - 8 * rare)
    return Study(table, study.outcome, study.exposures, study.covariates, weights="weight")


def repeated_study(study: Study) -> Study:
    """Each person eight times, as a cluster."""
    table = study.table.assign(person=np.arange(len(study))).iloc[np.arange(len(study)).repeat(8)]
    return Study(table, study.outcome, study.exposures, study.covariates, cluster="person")


def studies_for(component: Component) -> Iterator[Study]:
    """A study for each outcome kind and for each exposure kind that the component accepts."""
    outcomes, exposures = list(component.outcome_kinds), list(component.exposure_kinds)
    yield from (example_study(outcome, exposures[0]) for outcome in outcomes)
    yield from (example_study(outcomes[0], exposure) for exposure in exposures[1:])


def high_and_low(study: Study) -> tuple[Intervention, Intervention]:
    high, low = (1, -1) if study.columns["dose"].numeric else ("high", "low")
    return Set({"dose": high}), Set({"dose": low})


def true_effect(study: Study) -> float:
    """Of `high_and_low`, averaged over the study's rows."""
    base = (study.table["age"] - 50) / 60 + 0.3 * (study.table["site"] == "b")
    return float(np.mean(expit(base + 1) - expit(base - 1))) if study.binary else 2.0
