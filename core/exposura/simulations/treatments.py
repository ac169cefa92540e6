"""The three simulations of Hu and Gu's paper on several treatments and a rare outcome.

The paper's coefficients are in a supplement that we lack. These are ours, chosen to meet its arm
ratios and prevalences with nonlinear terms.
"""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, softmax

from .. import settings
from ..draws import Array
from ..study import Study
from .scenario import Scenario, Seed

ARMS = ("a", "b", "c")
COVARIATES = tuple(f"x{k}" for k in range(1, 11))
ROWS = {"1:10:8": 9500, "1:4:3": 4000, "1:1:1": 1500}
RISKS = {"1-5%": (0.02, 0.025, 0.03), "5-10%": (0.06, 0.075, 0.09)}
# For each arm: the numbers' mean and variance, and how far the first level gives way to the second.
OVERLAPS = {
    "strong": [(0, 1 - 0.01 * w, 0) for w in (1, 2, 3)],
    "moderate": [(0.05 * w, 1 - 0.05 * w, 0.01 * w) for w in (1, 2, 3)],
    "weak": [(mean, 1, 0.001 * w) for w, mean in enumerate((-0.5, 1, 2), 1)],
}
CALIBRATING = 200_000


@attrs.frozen
class Treatments(Scenario):
    """Three treatments, ten confounders (five with levels) and a rare outcome.

    Args:
        ratio: Of the arms' sizes, which simulation I varies: "1:10:8", "1:4:3" or "1:1:1".
        prevalence: In each arm, which simulation II varies: "1-5%" or "5-10%".
        overlap: Simulation III: "strong", "moderate" or "weak". The arm is then drawn first, and
            the confounders given the arm.
    """

    ratio: str = settings.choice(*ROWS)
    prevalence: str = settings.choice(*RISKS)
    overlap: str | None = settings.choice(None, *OVERLAPS)

    def sample(self, rows: int | None = None, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        people = self._people(rows or ROWS[self.ratio], rng)
        events = rng.random(len(people)) < self.mean(people)
        return Study(people.assign(y=events.astype(int)), "y", "arm", COVARIATES)

    def mean(self, rows: pd.DataFrame) -> Array:
        return expit(self._intercepts[rows["arm"].cat.codes] + _log_odds(rows))

    @property
    def _shares(self) -> Array:
        parts = np.array(self.ratio.split(":"), float)
        return parts / parts.sum()

    def _people(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        if self.overlap:
            arms = rng.choice(3, rows, p=self._shares)
            mean, variance, tilt = np.array(OVERLAPS[self.overlap])[arms].T
            people = _confounders(mean, variance, tilt, rng)
        else:
            people = _confounders(np.zeros(rows), 1, 0, rng)
            arms = (_leanings(people) + self._offsets + rng.gumbel(size=(rows, 3))).argmax(axis=1)
        return people.assign(arm=pd.Categorical.from_codes(arms, pd.Index(ARMS)))

    @cached_property
    def _offsets(self) -> Array:
        leanings = _leanings(_confounders(np.zeros(CALIBRATING), 1, 0, np.random.default_rng(0)))
        offsets = np.log(self._shares)
        for _ in range(10):
            offsets += np.log(self._shares / softmax(leanings + offsets, axis=1).mean(axis=0))
        return offsets

    @cached_property
    def _intercepts(self) -> Array:
        people = self._people(CALIBRATING, np.random.default_rng(0))
        parts = (_log_odds(people[people["arm"] == arm]) for arm in ARMS)
        return np.array(list(map(_intercept, parts, RISKS[self.prevalence])))


def _intercept(log_odds: Array, risk: float) -> float:
    return float(brentq(lambda shift: expit(log_odds + shift).mean() - risk, -30, 30))


def _confounders(
    mean: Array, variance: Array | float, tilt: Array | float, rng: np.random.Generator
) -> pd.DataFrame:
    numbers = rng.normal(mean, np.sqrt(variance), (5, len(mean)))
    chances = rng.random((5, len(mean)))
    codes = (chances > 0.3 - tilt).astype(int) + (chances > 0.6)
    levels = [pd.Categorical.from_codes(own, pd.Index(["p", "q", "r"])) for own in codes]
    return pd.DataFrame(dict(zip(COVARIATES, [*numbers, *levels], strict=True)))


def _terms(rows: pd.DataFrame) -> tuple[Array, Array]:
    """The ten confounders, with levels as -1, 0 and 1; and four nonlinear terms."""
    x = np.array([rows[n] if k < 5 else rows[n].cat.codes - 1 for k, n in enumerate(COVARIATES)])
    return x, np.array([np.abs(x[0]), np.tanh(x[1] * x[2]), x[3] > 0.5, np.sin(x[4]) * x[5]])


def _leanings(rows: pd.DataFrame) -> Array:
    linear, curved = _terms(rows)
    first = [0.3, 0.3, -0.2, 0.2, 0.1, 0.3, -0.2, 0.1, 0.2, 0.1] @ linear + [
        0.5,
        0.4,
        0.3,
        0.2,
    ] @ curved
    second = [0.2, -0.2, 0.1, 0.3, -0.2, 0.2, 0.2, -0.1, 0.1, 0.1] @ linear
    return np.column_stack([first, second + [0.4, 0.3, -0.3, 0.2] @ curved, 0 * first])


def _log_odds(rows: pd.DataFrame) -> Array:
    (linear, curved), arms = _terms(rows), rows["arm"].cat.codes.to_numpy()
    shared = [0.2, 0.2, -0.15, 0.15, 0.1, 0.3, -0.2, 0.2, 0.1, 0.1] @ linear
    own = np.choose(arms, [0.15 * linear[1], 0.1 * linear[5], -0.1 * linear[2]])
    return shared + [0.5, 0.5, 0.4, 0.3] @ curved + own
