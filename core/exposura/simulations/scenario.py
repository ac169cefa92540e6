"""A population whose true mean outcome is known."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..context import Context
from ..interfaces import OutcomeModel, Surface
from ..study import Study

Seed: TypeAlias = int | np.random.Generator | None


class Scenario(ABC):
    """Two methods make a scenario; the truth of any model-based estimand follows from them."""

    @abstractmethod
    def sample(self, rows: int, seed: Seed = None) -> Study: ...

    @abstractmethod
    def mean(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        """The true mean outcome of each row."""

    def population(self, rows: int, seed: Seed = None) -> Study:
        """Complete rows that truths are averaged over, if a sample is no such thing."""
        return self.sample(rows, seed)


@attrs.frozen
class Oracle(OutcomeModel, Surface):
    """The model that knows the truth."""

    name = "oracle"
    scenario: Scenario

    def fit(self, study: Study, context: Context) -> Surface:
        return self

    def predict(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        return np.tile(self.scenario.mean(rows), (2, 1))
