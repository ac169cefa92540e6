"""The three scenarios of the paper on dietary patterns and the ordered causal forest.

Its "probabilities" of the levels can be negative, so they are read as logits. It leaves open the
outcome's noise, here N(0, 1), and the nutrients', here of variance 0.3.
"""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from .. import settings
from ..draws import Array
from ..study import Study
from .scenario import Scenario, Seed

COVARIATES = tuple(f"x{k}" for k in range(1, 6))
NUTRIENTS = tuple(f"nutrient_{k}" for k in range(1, 21))
LEVELS = pd.CategoricalDtype(["low", "medium", "high"], ordered=True)
NUTRIENT_NOISE = 0.3


def _people(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    numbers, flags = rng.normal(0, [1, 2, 3], (rows, 3)), rng.random((rows, 2)) < [0.7, 0.5]
    return pd.DataFrame(np.hstack([numbers, flags]), columns=list(COVARIATES))


def _columns(rows: pd.DataFrame) -> Array:
    return rows[list(COVARIATES)].to_numpy().T


@attrs.frozen
class OrderedLevels(Scenario):
    """Scenario 1 or 2: one confounded exposure, `level`, whose two steps vary between people."""

    scenario: int = attrs.field(default=1, validator=attrs.validators.in_([1, 2]))

    def sample(self, rows: int = 500, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        x1, x2, x3, x4, _ = _columns(people := _people(rows, rng))
        logits = np.array([x1 + x2, 0.4 * x2 - x1, 1 - 0.1 * x3 + x4]) + rng.gumbel(size=(3, rows))
        people["level"] = pd.Categorical.from_codes(logits.argmax(axis=0), dtype=LEVELS)
        return Study(people.assign(y=rng.normal(self.mean(people))), "y", "level", COVARIATES)

    def steps(self, rows: pd.DataFrame) -> Array:
        """2 x rows: medium against low, and high against medium."""
        x1, x2, x3, x4, x5 = _columns(rows)
        if self.scenario == 1:
            return np.array([0.2 * x4, 1 + 0.2 * x2 * x5 + 0.7 * x1 * x4])
        return np.array([0.1 * x2, 1 + 0.5 * np.abs(x3) + 0.7 * x2 * x4])

    def mean(self, rows: pd.DataFrame) -> Array:
        x1, _, _, x4, x5 = _columns(rows)
        bend = np.exp(x1 / 3) if self.scenario == 1 else np.abs(x1 / 3 - 1)
        reached = rows["level"].cat.codes.to_numpy() >= np.array([[1], [2]])
        return (
            2
            - bend
            + 1.5 * x4 * x5
            - 2 * (1 - x4) * (1 - x5)
            + (self.steps(rows) * reached).sum(axis=0)
        )


@attrs.frozen
class DietaryPatterns:
    """Scenario 3: twenty nutrients from four latent factors, whose tertiles have the effects.

    The outcome is no function of the nutrients, so `evaluate` cannot score it: match the estimated
    factors to `loadings`, and compare row effects with `steps`.

    Args:
        simple: Each nutrient loads on one factor alone, so that varimax can identify them.
        draw: Which random loadings.
    """

    simple: bool = settings.flag(False)
    draw: int = settings.count(0, least=0)

    @cached_property
    def loadings(self) -> Array:
        """Nutrients x factors, for the standardised nutrients."""
        rng = np.random.default_rng(self.draw)
        values = rng.uniform(0.6, 1, 80) * rng.permutation([1, -1] * 40)
        kept = (
            np.eye(4).repeat(5, axis=0) if self.simple else rng.permutation(80).reshape(20, 4) >= 16
        )
        values = values.reshape(20, 4) * kept
        return values / np.sqrt((values**2).sum(axis=1, keepdims=True) + NUTRIENT_NOISE)

    def sample(self, rows: int = 500, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        people, factors = _people(rows, rng), rng.normal(size=(4, rows))
        reached = factors[:, None] > np.quantile(factors, [1 / 3, 2 / 3], axis=1).T[..., None]
        people["y"] = rng.normal(2 + (self.steps(people) * reached).sum(axis=(0, 1)))
        noise = np.sqrt(1 - (self.loadings**2).sum(axis=1))
        people[list(NUTRIENTS)] = 10 + rng.normal((self.loadings @ factors).T, noise)
        return Study(people, "y", NUTRIENTS, COVARIATES)

    def steps(self, rows: pd.DataFrame) -> Array:
        """Factors x 2 x rows: medium against low, and high against medium."""
        x1, x2, x3, _, _ = _columns(rows)
        pairs = (
            [0.5 * x1, 0.1 * x2],
            [0.2 * x1, 0.3 * x3],
            [-0.2 * x3, -x2 / 3],
            [0.2 * x2, 0.4 * x1],
        )
        return np.array(pairs)
