"""Each draw's averaging weights, and replicates for a model that gives only a point fit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .context import Context
from .errors import InputError
from .interfaces.model import OutcomeModel, Surface
from .state import savable
from .study import Study
from .study.survey import LOG_WEIGHT, UNIT

REPLICATES, FEWEST_REPLICATES = 400, 60  # over all members, and for each
BLOCK_ROWS = 1024
WINDOWS = 1 << 20
UNIT_COUNTS, FEWEST_SETS = 20_000_000, 200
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

    _counts: NDArray[np.uint8]

    def counts(self, draws: Positions, rows: Positions = slice(None)) -> NDArray[np.uint8]:
        return self._counts[draws][:, rows]

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self.counts(draws, rows).astype(np.float32)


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


@attrs.frozen(eq=False)
class Scaled(Weights):
    """Weights times a factor for each row."""

    whole: Weights
    factors: NDArray[Any]

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        return self.whole.of(draws, rows) * self.factors[rows].astype(np.float32)


class RaoWu(Weights):
    """Each draw takes all but one of the units of each stratum, with replacement.

    The Bayesian bootstrap would give a third of the variance where a stratum has two units. Among
    very many units, draws take turns with fewer sets of counts.
    """

    def __init__(
        self, draws: int, study: Study, point_first: bool, rng: np.random.Generator
    ) -> None:
        sizes, self._units = study.survey.units, study.table[UNIT].to_numpy()
        sets, firsts = min(draws, max(UNIT_COUNTS // sizes.sum(), FEWEST_SETS)), sizes.cumsum()
        starts, widths = (np.repeat(part, sizes - 1) for part in (firsts - sizes, sizes))
        self._counts = np.ones((sets + 1, sizes.sum()), np.uint8)
        for counts in self._counts[1:]:
            drawn = starts + (rng.random(len(starts)) * widths).astype(np.intp)
            counts[:] = np.bincount(drawn, minlength=len(counts))
        self._sets = 1 + np.arange(draws) % sets
        self._sets[0] *= not point_first
        self._factors = (sizes / (sizes - 1))[study.strata].astype(np.float32)

    def counts(self, draws: Positions, rows: Positions = slice(None)) -> NDArray[np.uint8]:
        return self._counts[self._sets[draws, None], self._units[rows]]

    def of(
        self, draws: Positions = slice(None), rows: Positions = slice(None)
    ) -> NDArray[np.float32]:
        weights = self.counts(draws, rows) * self._factors[rows]
        weights[self._sets[draws] == 0] = 1
        return weights


def averaging_weights(
    surface: Surface, draws: int, study: Study, counted: NDArray[np.bool_] | None, context: Context
) -> Weights:
    """Resampling and the sampling design together. The same context gives the same weights."""
    weights: Weights
    if isinstance(getattr(surface, "sample", surface), Replicates):
        weights = _resamples(draws, study, context.child("replicates"))
    elif UNIT in study.table:
        weights = RaoWu(draws, study, surface.point_first, context.rng("weights"))
    else:
        weights = BayesianBootstrap(draws, len(study), surface.point_first, context.rng("weights"))
    weights = weights if counted is None else Scaled(weights, counted)
    if study.design == "case_control":
        return Stratified(weights, study)
    return Scaled(weights, study.weights) if study.weighted else weights


def _resamples(draws: int, study: Study, context: Context) -> Counts | RaoWu:
    """The whole study, and then bootstrap samples that are drawn as it was."""
    if UNIT in study.table:
        return RaoWu(draws, study, True, context.rng("rows"))
    parts = [np.flatnonzero(study.strata == stratum) for stratum in np.unique(study.strata)]
    counts = np.ones((draws, len(study)), np.uint8)
    for number, own in enumerate(counts[1:]):
        rng = context.child(number).rng("rows")
        rows = np.concatenate([rng.choice(part, len(part)) for part in parts])
        own[:] = np.bincount(rows, minlength=len(study))
    return Counts(counts)


@savable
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


def replicate(model: OutcomeModel, point: Surface, study: Study, context: Context) -> Replicates:
    """Refit to bootstrap samples. Each refit is later averaged over its own sample."""
    replicates = max(REPLICATES // context.members, FEWEST_REPLICATES)
    context = context.child("replicates")
    samples = _resamples(1 + replicates, study, context)

    def refit(draw: int, context: Context) -> Surface | Exception:
        counts = samples.counts(slice(draw, draw + 1))[0]
        sample = study.take(np.repeat(np.arange(len(study)), counts))
        if sample.weighted and UNIT in sample.table and not model.adjusts_for_weights:
            sizes = sample.survey.units[sample.strata]
            logs = sample.table[LOG_WEIGHT].to_numpy() + np.log(sizes / (sizes - 1))
            sample = sample.with_table(sample.table.assign(**{LOG_WEIGHT: logs}))
        try:
            return model.fit(sample, context)
        except (ValueError, ArithmeticError) as error:  # a sample can lack a rare level or event
            return error

    refits = list(context.map(refit, range(1, 1 + replicates), "Refitting to bootstrap samples"))
    errors = [refit for refit in refits if isinstance(refit, Exception)]
    if len(errors) > MOST_FAILURES * replicates:
        raise InputError(
            f"Model {model.name!r} failed on {len(errors)} of {replicates} bootstrap samples, so "
            f"it has no interval: {errors[0]}"
        ) from errors[0]
    return Replicates([point, *(None if isinstance(one, Exception) else one for one in refits)])
