"""Outcome models, and the surfaces that they fit."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..context import Context
from ..study import Study
from .component import Component


class Surface(ABC):
    """The mean outcome as a function of exposures and covariates. Only `predict` is required.

    Attributes:
        point_first: The first draw is the point estimate, and the others give its uncertainty.
    """

    point_first: ClassVar[bool] = False

    @property
    def chains(self) -> int | None:
        """How many Markov chains the draws are, end to end; None if they are independent."""
        return None

    @abstractmethod
    def predict(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        """Draws x rows, on the outcome's own scale: risks for a binary outcome.

        A point fit returns one value per row, and the core bootstraps it. The rows are complete and
        typed like the study's. A draw must mean the same function in every call, from any thread.
        """

    def difference(self, rows: pd.DataFrame, reference: pd.DataFrame) -> NDArray[np.float64]:
        """A surface may override this with a quicker way to the same numbers."""
        return self.predict(rows) - self.predict(reference)

    def extend(self, growth: float, context: Context) -> "Surface | None":
        """The surface after sampling `growth` times as long in all, or None if it may not."""
        return None

    def describe(self) -> str:
        """How it was fitted, in a sentence for the reader."""
        return ""


class OutcomeModel(Component, ABC):
    """Fits a surface to a study.

    Attributes:
        conditional: The surface is the mean given the covariates, and not only right on average.
    """

    kind = "model"
    conditional: ClassVar[bool] = True

    @abstractmethod
    def fit(self, study: Study, context: Context) -> Surface: ...

    def effect_modifiers(self, study: Study) -> Collection[str]:
        """The covariates that the model lets effects vary with."""
        return study.covariates if self.conditional else ()
