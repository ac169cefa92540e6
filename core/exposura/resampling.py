"""Each draw's averaging weights, and replicates for a model that gives only a point fit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .errors import InputError
from .interfaces.model import OutcomeModel, Surface
from .study import Study

REPLICATES, FEWEST_REPLICATES = 400, 60  # over all members, and for each
BLOCK_ROWS = 1024
WINDOWS = 1 << 20
MOST_FAILURES = 0.1

Positions: TypeAlias = slice | NDArray[np.intp]


class Weights(ABC):
    """Weights over the study's rows, one set per draw, given a block at a time."""

    @abstractmethod
    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        """Draws x rows. Only ratios within a draw matter."""


class BayesianBootstrap(Weights):
    """Independent exponential weights, which carry the uncertainty of the covariate distribution.

    Each draw reads its own window of one long stream, through a shuffle of the rows. Any block can
    then be had at any time, always the same, without holding draws x rows.
    """

    def __init__(self, draws: int, rows: int, point_first: bool, rng: np.random.Generator) -> None:
        stream = rng.standard_exponential(WINDOWS + rows, np.float32)
        self._stream = np.concatenate([stream, np.ones(rows, np.float32)])
        self._shuffle, self._starts = rng.permutation(rows), rng.integers(WINDOWS, size=draws)
        if point_first:
            self._starts[0] = len(stream)

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self._stream.take(self._starts[draws, None] + self._shuffle[rows])


@attrs.frozen(eq=False)
class Counts(Weights):
    """How often each row is in each bootstrap sample."""

    counts: NDArray[np.uint8]

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self.counts[draws][:, rows].astype(np.float32)


@attrs.frozen(eq=False)
class Restricted(Weights):
    """Weights that are zero outside some of the rows."""

    whole: Weights
    counted: NDArray[np.bool_]

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self.whole.of(draws, rows) * self.counted[rows]


class Stratified(Weights):
    """Weights that give each stratum its share of the population, in every draw."""

    def __init__(self, within: Weights, study: Study) -> None:
        self._within, self._strata = within, study.strata
        inside = np.eye(self._strata.max() + 1, dtype=np.float32)[self._strata]
        blocks = (slice(start, start + BLOCK_ROWS) for start in range(0, len(study), BLOCK_ROWS))
        drawn = sum(within.of(rows=block) @ inside[block] for block in blocks)
        self._scales = (study.weights @ inside / drawn).astype(np.float32)

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self._within.of(draws, rows) * self._scales[draws][:, self._strata[rows]]


def by_design(weights: Weights, study: Study) -> Weights:
    """Resampling weights and the sampling design together."""
    return Stratified(weights, study) if study.strata.any() else weights


def bootstrap_rows(strata: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """A sample with replacement, of the same size in each stratum."""
    parts = (np.flatnonzero(strata == stratum) for stratum in np.unique(strata))
    return np.sort(np.concatenate([rng.choice(rows, len(rows)) for rows in parts]))


@attrs.frozen
class Replicates(Surface):
    """A point fit, and its refits to bootstrap samples. A refit that failed is None."""

    fits: Sequence[Surface | None]
    point_first = True

    def predict(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        values = np.full((len(self.fits), len(rows)), np.nan)
        for draw, fit in enumerate(self.fits):
            if fit is not None:
                values[draw] = fit.predict(rows)
        return values


def replicate(
    model: OutcomeModel, point: Surface, study: Study, context: Context
) -> tuple[Replicates, Counts]:
    """Refit to bootstrap samples. Each refit is later averaged over its own sample."""
    replicates, strata = max(REPLICATES // context.members, FEWEST_REPLICATES), study.strata
    counts, errors = np.ones((1 + replicates, len(study)), np.uint8), []

    def refit(draw: int, context: Context) -> Surface | None:
        rows = bootstrap_rows(strata, context.rng("rows"))
        counts[draw] = np.bincount(rows, minlength=len(study))
        try:
            return model.fit(study.take(rows), context)
        except (ValueError, ArithmeticError) as error:  # a sample can lack a rare level or event
            errors.append(error)
            return None

    refits = list(context.map(refit, range(1, 1 + replicates), "Refitting to bootstrap samples"))
    if len(errors) > MOST_FAILURES * replicates:
        raise InputError(
            f"Model {model.name!r} failed on {len(errors)} of {replicates} bootstrap samples, so "
            f"it has no interval: {errors[0]}"
        ) from errors[0]
    return Replicates([point, *refits]), Counts(counts)
