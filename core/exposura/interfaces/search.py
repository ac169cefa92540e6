"""Search strategies: finding the best region without knowing what makes one good."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from .. import settings
from ..context import Context
from ..regions import Cut, Region
from .component import Component


class Scorer(Protocol):
    def __call__(self, parent: Region, cuts: Sequence[Cut]) -> NDArray[np.float64]:
        """The score of `parent & cut` for each cut. Higher is better.

        It is -inf if that step is not allowed. A step that is allowed improves on its parent.
        """


@attrs.frozen(kw_only=True)
class SearchStrategy(Component, ABC):
    """Every strategy has these settings. It keeps to the first, and its scorer to the rest.

    Args:
        max_depth: The most cuts to make.
        min_size: The fewest rows in a region. By default 10, or 2% of the rows if that is more.
        alpha: The level at which a step must improve on its parent; 1 takes any improvement.
        familywise: That level holds over all the cuts together, and not for each alone.
        positivity: At most 5% of people may have less than this chance of being in a region.
    """

    kind = "search"

    max_depth: int = settings.count(2)
    min_size: int | None = settings.count(None, least=2)
    alpha: float = settings.number(0.05, 0, 1.0000001)
    familywise: bool = settings.flag(True)
    positivity: float = settings.number(0.01, 0, 1, or_equal=True)

    @abstractmethod
    def search(self, cuts: Sequence[Cut], score: Scorer, context: Context) -> Region | None:
        """The best region made of the candidate cuts, or None if none is allowed."""

    def size(self, cuts: int) -> int:
        """How often it may call the scorer, so that a search without end can be refused."""
        return self.max_depth
