"""Any scenario with values missing at random."""

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .. import settings
from ..draws import Array
from ..study import Study
from .scenario import Scenario, Seed


@attrs.frozen
class WithGaps(Scenario):
    """Values go missing more often where the outcome is high, and where the last covariate is.

    Both of those stay complete, so the gaps are at random, but complete rows are a biased sample.

    Args:
        share: Of each column's values.
        columns: By default, every predictor but the last.
        missing: What the study is to do about the gaps.
    """

    scenario: Scenario
    share: float = settings.number(0.2, 0, 1)
    columns: tuple[str, ...] | None = settings.names()
    missing: str = "impute"

    def sample(self, rows: int = 2000, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        study = self.scenario.sample(rows, rng)
        drivers = (study.ranks(name) for name in (study.outcome, study.predictors[-1]))
        chances = expit(logit(self.share) + sum(0.4 * (d - d.mean()) / d.std() for d in drivers))
        table, chances = study.table.copy(), chances * self.share / chances.mean()
        for name in self.columns or study.predictors[:-1]:
            table[name] = table[name].mask(rng.random(len(table)) < chances)
        roles = study.outcome, study.exposures, study.covariates
        design = {"design": study.design, "prevalence": study.prevalence, "missing": self.missing}
        return Study(table, *roles, **design)  # type: ignore[arg-type]

    def mean(self, rows: pd.DataFrame) -> Array:
        return self.scenario.mean(rows)

    def population(self, rows: int, seed: Seed = None) -> Study:
        return self.scenario.population(rows, seed)
