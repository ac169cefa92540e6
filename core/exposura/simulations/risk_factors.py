"""Risk factors in a population, sampled as a cohort or by the outcome. The constants are ours."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from .. import settings
from ..draws import Array
from ..study import Study
from .scenario import Scenario, Seed

COVARIATES = ("age", "sex")
BATCH = 50_000


@attrs.frozen
class RiskFactors(Scenario):
    """A harmful measurement, a protective one and a habit, all confounded by age and sex.

    The log odds are 0.5 pressure - 0.6 tanh(lipid) + 0.6 smoker + 0.2 pressure x smoker, plus
    0.4 age + 0.2 sex.

    Args:
        prevalence: In the population.
        cases: Their share of a case-control sample. 0 samples a cohort.
        linear: Leave out the tanh and the product, so that a logistic regression is right.
        noise: Have so many independent exposures without any effect instead.
    """

    prevalence: float = settings.number(0.01, 0, 1)
    cases: float = settings.number(0.5, 0, 1, or_equal=True)
    linear: bool = settings.flag(False)
    noise: int = settings.count(0, least=0)

    def _people(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        age, sex, shared = rng.normal(size=rows), rng.integers(2, size=rows), rng.normal(size=rows)
        exposures = {f"noise_{k + 1}": rng.normal(size=rows) for k in range(self.noise)} or {
            "pressure": 0.4 * age + 0.4 * shared + rng.normal(0, 0.8, rows),
            "lipid": 0.5 * (sex - 0.5) - 0.4 * shared + rng.normal(0, 0.9, rows),
            "smoker": (rng.random(rows) < expit(-1 - 0.3 * age + 0.4 * sex)).astype(float),
        }
        return pd.DataFrame(exposures | {"age": age, "sex": sex.astype(float)})

    def _log_odds(self, rows: pd.DataFrame) -> Array:
        odds = 0.4 * rows["age"] + 0.2 * rows["sex"]
        if self.noise:
            return odds.to_numpy()
        pressure, lipid, smoker = (rows[n].to_numpy() for n in ("pressure", "lipid", "smoker"))
        curved = lipid if self.linear else np.tanh(lipid) - pressure * smoker / 3
        return odds.to_numpy() + 0.5 * pressure + 0.6 * (smoker - curved)

    @cached_property
    def _intercept(self) -> float:
        odds = self._log_odds(self._people(400_000, np.random.default_rng(0)))
        return float(brentq(lambda shift: expit(odds + shift).mean() - self.prevalence, -30, 30))

    def mean(self, rows: pd.DataFrame) -> Array:
        return expit(self._intercept + self._log_odds(rows))

    def _cohort(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        people = self._people(rows, rng)
        return people.assign(y=(rng.random(rows) < self.mean(people)).astype(int))

    def _study(self, table: pd.DataFrame, prevalence: float | None = None) -> Study:
        return Study(table, "y", table.columns[:-3], COVARIATES, prevalence=prevalence)

    def population(self, rows: int, seed: Seed = None) -> Study:
        return self._study(self._cohort(rows, np.random.default_rng(seed)))

    def sample(self, rows: int = 1500, seed: Seed = None) -> Study:
        if not self.cases:
            return self.population(rows, seed)
        rng, cases = np.random.default_rng(seed), round(rows * self.cases)
        table = self._cohort(BATCH, rng)
        while table["y"].sum() < cases or (1 - table["y"]).sum() < rows - cases:
            table = pd.concat([table, self._cohort(BATCH, rng)], ignore_index=True)
        wanted = table.groupby("y").cumcount() < np.where(table["y"], cases, rows - cases)
        return self._study(table[wanted].reset_index(drop=True), self.prevalence)
