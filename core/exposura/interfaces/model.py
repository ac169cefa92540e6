"""Outcome models, and the surfaces that they fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..context import Context
from ..estimates import Findings
from ..study import Study
from .component import Component

if TYPE_CHECKING:
    from ..fit import Fit


class Products(ABC):
    """A surface written, draw by draw, as mean(Σ_k a_k(covariates) b_k(exposures)).

    Crossing n rows of covariates with m of exposures then takes n + m evaluations, not n x m.
    """

    @property
    @abstractmethod
    def linear(self) -> bool:
        """Whether `mean` only shifts and scales."""

    @abstractmethod
    def mean(self, total: NDArray[Any]) -> NDArray[np.float64]: ...

    @abstractmethod
    def covariate_factors(self, rows: pd.DataFrame) -> Callable[[int], NDArray[Any]]:
        """A function from a draw's number to its a_k at these rows, k x rows."""

    @abstractmethod
    def exposure_factors(self, rows: pd.DataFrame) -> Callable[[int], NDArray[Any]]:
        """Likewise for its b_k."""

    @property
    def modifiers(self) -> Sequence[str | None] | None:
        """If effects are additive in the covariates: for each k the one that a_k depends on.

        None marks a product of which one factor is constant.
        """
        return None

    def interactions(self) -> "Products":
        """If there are `modifiers`: the same products, but those marked None may be wrong."""
        return self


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

    def predict_versions(self, rows: pd.DataFrame, count: int) -> NDArray[np.float64]:
        """Versions x draws x rows, for so many versions of the same rows that lie end to end.

        They often differ in few columns, which a surface may use to save work.
        """
        values = self.predict(rows)
        return np.moveaxis(np.reshape(values, (*np.shape(values)[:-1], count, -1)), -2, 0)

    def difference(self, rows: pd.DataFrame, reference: pd.DataFrame) -> NDArray[np.float64]:
        """A surface may override this with a quicker way to the same numbers."""
        return self.predict(rows) - self.predict(reference)

    def products(self, exposures: Collection[str]) -> Products | None:
        """The same surface in separated form, if it has one."""
        return None

    def extend(self, growth: float, context: Context) -> "Surface | None":
        """The surface after sampling `growth` times as long in all, or None if it may not."""
        return None

    def follow(self, study: Study, context: Context) -> "Surface | None":
        """A refit to the same rows with some predictors changed, if it can start from this one."""
        return None

    def describe(self) -> str:
        """How it was fitted, in a sentence for the reader."""
        return ""


class OutcomeModel(Component, ABC):
    """Fits a surface to a study.

    Attributes:
        conditional: The surface is the mean given the covariates, and not only right on average.
        needs: The analysis' learners that it uses, such as "propensity". Each is also a setting
            of the model's, which the runner fills if it is None.
        adjusts_for_weights: It honours sampling weights by being given a covariate made of them,
            which effects must be free to vary with. Otherwise it uses `study.weights` itself.
    """

    kind = "model"
    conditional: ClassVar[bool] = True
    needs: ClassVar[Collection[str]] = ()
    designs: ClassVar[Collection[str]] = ()
    adjusts_for_weights: ClassVar[bool] = False

    @abstractmethod
    def fit(self, study: Study, context: Context) -> Surface: ...

    def effect_modifiers(self, study: Study) -> Collection[str]:
        """The covariates that the model lets effects vary with."""
        return study.covariates if self.conditional else ()

    def findings(self, fit: "Fit") -> Findings:
        """Its own tables and figures, from the surfaces of all the members."""
        return Findings()
