"""What makes a region good, and a step towards it allowed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import ndtri

import exposura as ex
from exposura import Array

from .candidates import Candidates

MOST_BELOW = 0.05  # of people, whose chance of a region is under the positivity bound
LEAST_SIZE, LEAST_SHARE = 10, 0.02
NULL_DRAWS = 200
CLEARLY_WORSE = 3.0  # standard errors; the region that a search picks is lucky by nearly as much


class Children(NamedTuple):
    """Of one parent, for every candidate cut. Effects are signed so that more is better."""

    effects: Array
    errors: Array  # if the exposures did nothing
    statistics: Array  # of the difference from the parent
    below: Array  # the share of people under the positivity bound
    rows: Array
    null: Callable[[np.ndarray], Array]  # draws of the largest statistic among some, if none gains


def residuals_of(study: ex.Study, more: Array, weights: Array) -> Array:
    """The outcome less a regression on `more`, and cubic terms and products of the covariates."""
    firsts, outcomes = study.scores(study.covariates), study.outcomes[:, None]
    centred, rows = firsts - firsts.mean(axis=0), np.arange(len(study))
    products = ex.strong_products(centred, rows, outcomes - outcomes.mean())
    features = np.hstack([study.features(study.covariates), products, more])
    weighted = features.T * weights
    slopes = np.linalg.lstsq(weighted @ features, weighted @ study.outcomes)[0]
    return study.outcomes - features @ slopes


@attrs.define(eq=False)
class RegionScorer(ABC):
    """Scores each candidate as a whole region, on the whole of a study.

    The score is its attributable regional effect, less `caution` standard errors.
    """

    study: ex.Study
    candidates: Candidates
    search: ex.SearchStrategy
    sign: int
    caution: float
    context: ex.Context
    _seen: dict[ex.Region, Array] = attrs.field(factory=dict, init=False)

    @abstractmethod
    def children(self, parent: ex.Region) -> Children: ...

    @abstractmethod
    def effect(self, inside: np.ndarray) -> tuple[float, float]:
        """The signed effect of being among these rows, and its standard error."""

    @abstractmethod
    def spread(self, inside: np.ndarray) -> float:
        """The SD of the outcome among these rows, given the covariates."""

    def overlooked(self, region: ex.Region) -> bool:
        """Whether a closer look shows that a region fails positivity. Scores then allow for it."""
        return False

    def __call__(self, parent: ex.Region, cuts: Sequence[ex.Cut]) -> Array:
        if parent not in self._seen:
            self._seen[parent] = self._score(parent)
        if cuts is self.candidates.cuts:
            return self._seen[parent].copy()
        return self._seen[parent][[self.candidates.places[cut] for cut in cuts]]

    def _possible(self, found: Children, inside: np.ndarray) -> np.ndarray:
        least = self.search.min_size or max(LEAST_SIZE, LEAST_SHARE * len(self.study))
        return (found.rows >= least) & (found.rows < inside.sum()) & (found.below <= MOST_BELOW)

    def ceiling(self, parent: ex.Region) -> float:
        """The best score of a step before the test over all cuts, which is the dear part."""
        return float(self._score(parent, tested=False).max(initial=-np.inf))

    def _score(self, parent: ex.Region, tested: bool = True) -> Array:
        found = self.children(parent)
        inside = parent.contains(self.study.table)
        alpha = self.search.alpha
        effect, error = self.effect(inside) if parent.cuts else (0, 0)
        scores = found.effects - self.caution * found.errors
        possible = self._possible(found, inside)
        allowed = possible & (found.effects > effect)
        allowed &= scores > effect - self.caution * error if parent.cuts else True
        if alpha < 1:
            allowed &= found.statistics > ndtri(1 - alpha / (1 if self.search.familywise else 2))
        if tested and alpha < 1 and self.search.familywise and allowed.any():
            null = np.sort(found.null(possible))
            beyond = len(null) - null.searchsorted(found.statistics - 1e-9)
            allowed &= (beyond + 1) / (len(null) + 1) <= alpha
        return np.where(allowed, scores, -np.inf)

    def null_draws(self) -> int:
        return max(NULL_DRAWS, round(5 / self.search.alpha))

    def settle(self, region: ex.Region) -> ex.Region:
        """Move each threshold to where the outcome changes most clearly, if that is as good.

        Within a step, every part of the best region has the same effect, and a search picks
        whichever part was luckiest. Where the outcome follows a trend instead, the threshold stays.
        """
        for side in [(cut.exposure, cut.above) for cut in region.in_order] * 2:
            (cut,) = (one for one in region.cuts if (one.exposure, one.above) == side)
            parent, own = ex.Region(region.cuts - {cut}), self.candidates.places[cut]
            found, inside = self.children(parent), region.contains(self.study.table)
            noise = self.spread(inside) / self.spread(np.ones_like(inside))
            margins = noise * np.sqrt(np.abs(found.errors**2 - found.errors[own] ** 2))
            good = found.effects >= found.effects[own] - CLEARLY_WORSE * margins
            same = np.array([(one.exposure, one.above) == side for one in self.candidates.cuts])
            within = parent.contains(self.study.table)
            statistics = np.where(
                good & same & self._possible(found, within), found.statistics, -np.inf
            )
            if statistics.max() > _trend(found.statistics[same], found.rows[same] / within.sum()):
                region = parent & self.candidates.cuts[statistics.argmax()]
        return region


def _trend(statistics: Array, shares: Array) -> float:
    """The statistic for a linear trend over the bins between nested cuts, from the cuts' own."""
    order = np.argsort(shares)
    edges, sums = np.r_[0, shares[order], 1], (statistics * np.sqrt(shares * (1 - shares)))[order]
    middles = (edges[1:] + edges[:-1]) / 2
    return float(sums @ np.diff(middles) / np.sqrt(np.diff(edges) @ (middles - 0.5) ** 2 + 1e-300))
