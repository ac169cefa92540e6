"""Exposure mappings: from many measured exposures to the ones that are analysed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..context import Context
from ..estimates import Findings
from ..study import Study
from .component import Component


class FittedMapping(ABC):
    @abstractmethod
    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The new exposures of any rows, and no other columns. Levels are pandas categories."""

    def versions(self) -> Sequence["FittedMapping"]:
        """Draws of the mapping, if it is uncertain. The analysis is pooled over them."""
        return [self]

    def quantile(self, name: str, probability: float) -> Any:
        """A new exposure's quantile, if it is known by construction and not only by counting."""
        return None

    def labels(self) -> Mapping[str, str]:
        """Names to show for the new exposures."""
        return {}

    def describe(self) -> str:
        """What a reader should know of it."""
        return ""

    def findings(self, level: float) -> Findings:
        """Its own tables and figures."""
        return Findings()


class ExposureMapping(Component, ABC):
    kind = "mapping"

    @abstractmethod
    def fit(self, study: Study, context: Context) -> FittedMapping: ...
