"""The designs of the paper on safe limits, and its measures of how well a region is recovered.

Its constants for continuous exposures were lost, so those are ours.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from .. import settings
from ..context import Context
from ..draws import Array
from ..errors import InputError
from ..regions import Region
from ..runner.analysis import Analysis
from ..runner.options import RunSettings
from ..runner.result import Result
from ..study import Study
from .scenario import Scenario, Seed

COVARIATES = ("age", "bmi", "sex")
PEOPLE, REPEATS = 500, 2000  # for truths: so many people, each with so many draws of exposures
ORACLES = {"discrete": "a1 > 4 and a2 > 4", "continuous": "a1 > 2 and a2 > 2"}


@attrs.frozen
class Thresholds(Scenario):
    """Confounded exposures, of which the best region raises the outcome most.

    Args:
        design: "discrete", two exposures on a 5 x 5 grid; "continuous", two rounded ones with a
            step where both pass 2; "smooth", seven of which three act, with no step at all; or
            "null", seven of which none does.
    """

    design: str = settings.choice("discrete", "continuous", "smooth", "null")

    @property
    def oracle(self) -> Region | None:
        """The largest of the best regions, where there is one."""
        return Region.of(ORACLES[self.design]) if self.design in ORACLES else None

    def _covariates(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        columns = rng.normal(37, 3, rows), rng.normal(20, 1, rows), rng.integers(2, size=rows)
        return pd.DataFrame(dict(zip(COVARIATES, columns, strict=True)))

    def _exposed(self, people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        standard, rows = (people.to_numpy() - [37, 20, 0.5]) / [3, 1, 0.5], len(people)
        if self.design == "discrete":
            logits = (standard @ np.random.default_rng(0).normal(0, 0.1, (3, 25))).astype("f4")
            cells = (logits - np.log(rng.standard_exponential((rows, 25), "f4") + 1e-30)).argmax(1)
            return people.assign(a1=cells // 5 + 1.0, a2=cells % 5 + 1.0)
        count = 2 if self.design == "continuous" else 7
        slopes = np.resize([[0.2, 0.1, 0.1], [0.1, 0.2, -0.1], [-0.1, 0.1, 0.2]], (count, 3))
        noise = np.sqrt(0.5) * (rng.normal(size=rows) + rng.normal(size=(count, rows)))
        values = 1.7 + slopes @ standard.T + noise
        values = values.round(1) if self.design == "continuous" else values
        return people.assign(**{f"a{k + 1}": own for k, own in enumerate(values)})

    def _harm(self, rows: pd.DataFrame) -> Array:
        a1, a2 = rows["a1"].to_numpy(), rows["a2"].to_numpy()
        if self.design == "discrete":
            return 0.1 * a1**2 + 1.5 * a1 * a2 + 0.9 * a2**2
        if self.design == "smooth":
            return 0.4 * a1 + 0.5 * np.tanh(a2 - 2) + 0.3 * rows["a3"].to_numpy()
        return 4.0 * (a1 > 2) * (a2 > 2) * (self.design == "continuous")

    def mean(self, rows: pd.DataFrame) -> Array:
        return self._harm(rows) + 0.2 * rows["age"].to_numpy() + 0.4 * rows["sex"].to_numpy()

    def sample(self, rows: int = 2000, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        people = self._exposed(self._covariates(rows, rng), rng)
        table = people.assign(y=rng.normal(self.mean(people)))
        return Study(table, "y", people.columns[len(COVARIATES) :], COVARIATES)

    @cached_property
    def _population(self) -> tuple[pd.DataFrame, Array]:
        rng = np.random.default_rng(0)
        people = self._covariates(PEOPLE, rng)
        rows = self._exposed(people.loc[people.index.repeat(REPEATS)], rng)
        return rows, self._harm(rows).reshape(PEOPLE, REPEATS)

    def effect(self, region: Region) -> float:
        """A region's true attributable regional effect."""
        rows, harm = self._population
        inside = region.contains(rows).reshape(harm.shape)
        counts, sums = inside.sum(axis=1), np.einsum("ij,ij->i", harm, inside)
        return float(np.mean(sums[counts > 0] / counts[counts > 0]) - harm.mean())


def evaluate_regions(
    analysis: Analysis,
    scenario: Thresholds,
    *,
    rows: int = 2000,
    replicates: int = 100,
    seed: int = 0,
    n_jobs: int = -1,
    level: float = 0.95,
    scheduler: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """A row for each replicate of an analysis whose first estimand is a `regional_effect`.

    `error` and `covered` are against the true effect of the rules that were found, and the
    `oracle_` columns against that of the best region. `sensitivity`, `specificity` and `accuracy`
    say how the consensus rule classes people, and `recovered` that it makes no mistake.
    """
    asked = RunSettings(seed=seed, n_jobs=n_jobs, level=level, scheduler=scheduler)
    if analysis.estimands[0].name != "regional_effect":
        raise InputError("`evaluate_regions` takes an analysis that starts with `regional_effect`.")
    scenario.effect(Region())  # the workers then share one population

    def replicate(number: int, context: Context) -> dict[str, float]:
        study = scenario.sample(rows, context.rng("sample"))
        return _measures(analysis.run_in(context.quietly(), study, asked), scenario)

    with asked.running(progress) as context:
        found = context.map(replicate, range(replicates), "Replicates", remote=True)
        return pd.DataFrame(list(found), dtype=float)


def _measures(result: Result, scenario: Thresholds) -> dict[str, float]:
    found = result.findings[0].estimates[0]
    measures = {"found": np.isfinite(found.estimate), "significant": found.lower * found.upper > 0}
    if not measures["found"]:
        return {**measures, **({"recovered": False} if scenario.oracle else {})}
    rules = result.findings[0].table("folds")
    truths = {"": _average_effect(scenario, list(rules["rule"]), rules["rows"].to_numpy())}
    more = {"width": found.upper - found.lower}
    if scenario.oracle:
        truths["oracle_"], people = scenario.effect(scenario.oracle), result.fit.study.table
        true = scenario.oracle.contains(people)
        right = Region.of(found.intervention).contains(people) == true
        more |= {"sensitivity": right[true].mean(), "specificity": right[~true].mean()}
        more |= {"accuracy": right.mean(), "recovered": right.all()}
    for against, truth in truths.items():
        more[f"{against}error"] = found.estimate - truth
        more[f"{against}covered"] = found.lower <= truth <= found.upper
    return {**measures, **more}


def _average_effect(scenario: Thresholds, rules: Sequence[str], rows: Array) -> float:
    effects = {rule: scenario.effect(Region.of(rule)) for rule in set(rules)}
    return float(np.average([effects[rule] for rule in rules], weights=rows))
