"""Exposure mappings: from many measured exposures to the ones that are analysed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from ..context import Context
from ..study import Study
from .component import Component


class FittedMapping(ABC):
    @abstractmethod
    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The new exposures of any rows, and no other columns. Levels are pandas categories."""

    def versions(self) -> Sequence["FittedMapping"]:
        """Draws of the mapping, if it is uncertain. The analysis is pooled over them."""
        return [self]


class ExposureMapping(Component, ABC):
    kind = "mapping"

    @abstractmethod
    def fit(self, study: Study, context: Context) -> FittedMapping: ...
