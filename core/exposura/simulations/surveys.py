"""A stratified cluster sample with informative weights."""

import attrs
import numpy as np
import pandas as pd

from .. import settings
from ..draws import Array
from ..study import Study
from .scenario import Scenario, Seed

MINORITY, OVERSAMPLED = 0.2, 4.0


@attrs.frozen
class ClusterSample(Scenario):
    """Exposure above zero adds 1 to the outcome, or 3 in a minority that the study does not record.

    The minority is sampled four times as often, and some strata twice as often as others. Clusters
    differ in their covariate, their exposure and their outcome.

    Args:
        exposure: "binary", or "continuous" for the amount.
        strata: Each has two clusters.
        effect_spread: The SD of the clusters' own effects around the population's.
    """

    exposure: str = settings.choice("binary", "continuous")
    strata: int = settings.count(15, least=4)
    effect_spread: float = settings.number(0.0, or_equal=True)

    def sample(self, rows: int = 2000, seed: Seed = None) -> Study:
        rng, share = np.random.default_rng(seed), MINORITY * OVERSAMPLED
        clusters = np.arange(rows) % (2 * self.strata)
        people = self._people(clusters, share / (share + 1 - MINORITY), rng)
        weights = np.where(people["minority"], 1, OVERSAMPLED) * (1 + clusters // 2 % 2)
        table = people.assign(weight=weights, stratum=clusters // 2, psu=clusters % 2)
        return Study(table, "y", "a", "x", weights="weight", strata="stratum", cluster="psu")

    def population(self, rows: int, seed: Seed = None) -> Study:
        people = self._people(np.arange(rows), MINORITY, np.random.default_rng(seed))
        return Study(people, "y", "a", ["x", "minority"])

    def mean(self, rows: pd.DataFrame) -> Array:
        x, minority = rows["x"].to_numpy(), rows["minority"].to_numpy()
        return x + minority + (1 + 2 * minority) * (rows["a"].to_numpy() > 0)

    def _people(
        self, clusters: np.ndarray, minority: float, rng: np.random.Generator
    ) -> pd.DataFrame:
        own = rng.normal(size=(4, clusters.max() + 1))[:, clusters]
        x = rng.normal(0.4 * own[0])
        a = rng.normal(0.5 * x + 0.3 * own[1])
        columns = {"x": x, "a": a if self.exposure == "continuous" else (a > 0) * 1.0}
        people = pd.DataFrame(columns | {"minority": (rng.random(len(x)) < minority) * 1.0})
        local = 0.5 * own[2] + self.effect_spread * own[3] * (a > 0)
        return people.assign(y=rng.normal(self.mean(people) + local))
