"""Search strategies: finding the best region without knowing what makes one good."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..context import Context
from ..regions import Cut, Region
from .component import Component


class Scorer(Protocol):
    def __call__(self, parent: Region, cuts: Sequence[Cut]) -> NDArray[np.float64]:
        """The score of `parent & cut` for each cut. Higher is better; -inf is not allowed."""


class SearchStrategy(Component, ABC):
    kind = "search"

    @abstractmethod
    def search(self, cuts: Sequence[Cut], score: Scorer, context: Context) -> Region | None:
        """The best region made of the candidate cuts, or None if none is allowed."""
