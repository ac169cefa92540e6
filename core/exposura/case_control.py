"""From the risks in a case-control sample to those in its population."""

from collections.abc import Callable, Collection
from typing import Any

import attrs
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .draws import Array
from .interfaces import Products, Surface
from .state import savable
from .study import Study
from .study.design import scale_odds


def in_population(surface: Surface, study: Study) -> Surface:
    """A surface that was fitted to the study's unweighted rows, as the population's."""
    if study.design == "cohort":
        return surface
    control, case = study.stratum_weights()
    return PopulationSurface(surface, case / control)


@savable
@attrs.frozen(eq=False)
class PopulationSurface(Surface):
    """Sampling by the outcome multiplies everyone's odds by one factor, which this undoes.

    Attributes:
        sample: The model's own surface.
    """

    sample: Surface
    factor: float

    @property
    def point_first(self) -> bool:  # type: ignore[override]
        return self.sample.point_first

    @property
    def chains(self) -> int | None:
        return self.sample.chains

    def predict(self, rows: pd.DataFrame) -> Array:
        return scale_odds(self.sample.predict(rows), self.factor)

    def predict_versions(self, rows: pd.DataFrame, count: int) -> Array:
        return scale_odds(self.sample.predict_versions(rows, count), self.factor)

    def products(self, exposures: Collection[str]) -> Products | None:
        products = self.sample.products(exposures)
        return products and _PopulationProducts(products, self.factor)

    def extend(self, growth: float, context: Context) -> Surface | None:
        longer = self.sample.extend(growth, context)
        return longer and attrs.evolve(self, sample=longer)

    def describe(self) -> str:
        return self.sample.describe()


@attrs.frozen(eq=False)
class _PopulationProducts(Products):
    sample: Products
    factor: float

    @property
    def linear(self) -> bool:
        return False

    def mean(self, total: NDArray[Any]) -> Array:
        return scale_odds(self.sample.mean(total), self.factor)

    def covariate_factors(self, rows: pd.DataFrame) -> Callable[[int], NDArray[Any]]:
        return self.sample.covariate_factors(rows)

    def exposure_factors(self, rows: pd.DataFrame) -> Callable[[int], NDArray[Any]]:
        return self.sample.exposure_factors(rows)
