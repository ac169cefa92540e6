"""A fitted kernel machine."""

from collections.abc import Callable, Collection

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import exposura as ex
from exposura import Array
from exposura_plugins.regression import Design

from .chain import Chain, Kept, Problem
from .space import Space

BLOCK_DRAWS, BLOCK_VALUES = 128, 1 << 16
ENOUGH = 0.95
MOST_THIN = 16  # times what it was at first


def sample(
    problem: Problem, chains: list[Chain], warmup: int, draws: int, thin: int, context: ex.Context
) -> tuple[list[Chain], list[Kept]]:
    def run(chain: Chain, context: ex.Context) -> tuple[Chain, Kept]:
        return chain.run(problem, warmup, draws, thin, context.advance)

    with context.task("Sampling", len(chains) * (warmup + draws * thin)) as counted:
        later, kept = zip(*counted.map(run, chains, remote=True), strict=True)
    return list(later), list(kept)


def joined(parts: list[Kept]) -> Kept:
    return Kept(*map(np.concatenate, zip(*parts, strict=True)))


@ex.savable
@attrs.frozen(eq=False)
class KernelSurface(ex.Surface):
    """The draws model (outcome - `centre`) / `spread`, or without a spread the probit of the risk.

    Attributes:
        running: The rows and the chains, if they may be sampled on. They are not saved.
    """

    space: Space
    knots: Array
    design: Design
    centre: float
    spread: float | None
    kept: Kept
    count: int
    warmup: int
    thins: tuple[int, int]  # at first, and now
    running: tuple[Problem, list[Chain]] | None

    def for_saving(self) -> "KernelSurface":
        return attrs.evolve(self, running=None)

    @property
    def chains(self) -> int:
        return self.count

    def process(self, rows: pd.DataFrame) -> Array:
        """Draws x rows of the Gaussian process. An intervention often makes all rows alike."""
        places, copies = np.unique(self.space.place(rows), axis=0, return_inverse=True)
        rates, weights = -self.kept.rates[:, self.space.owners], self.kept.weights[..., None]
        values = np.empty((len(rates), len(places)))
        size = 1 + BLOCK_VALUES // BLOCK_DRAWS // len(self.knots)
        for start in range(0, len(places), size):
            own = places[start : start + size]
            squares = (own.T[:, :, None] - self.knots.T[:, None]).reshape(own.shape[1], -1) ** 2
            for first in range(0, len(rates), BLOCK_DRAWS):
                kernel = rates[draws := slice(first, first + BLOCK_DRAWS)] @ squares
                kernel = np.exp(kernel, out=kernel).reshape(len(kernel), len(own), -1)
                values[draws, start : start + size] = (kernel @ weights[draws])[..., 0]
        return values[:, copies.ravel()]

    def mean(self, total: Array) -> Array:
        return ndtr(total) if self.spread is None else self.centre + self.spread * total

    def predict(self, rows: pd.DataFrame) -> Array:
        return self.mean(self.process(rows) + self.kept.slopes @ self.design.matrix(rows).T)

    def products(self, exposures: Collection[str]) -> ex.Products | None:
        return KernelProducts(self) if set(self.space.rulers) == set(exposures) else None

    def extend(self, growth: float, context: ex.Context) -> "KernelSurface | None":
        """Twice as long, keeping every second draw."""
        (first, thin), draws = self.thins, len(self.kept.rates) // self.count
        if self.running is None or thin >= MOST_THIN * first:
            return None
        problem, chains = self.running
        chains, new = sample(problem, chains, 0, draws // 2, 2 * thin, context)
        starts = np.arange(self.count) * draws + 1
        old = [
            Kept(*(part[start : start + draws - 1 : 2] for part in self.kept)) for start in starts
        ]
        kept = joined([part for pair in zip(old, new, strict=True) for part in pair])
        return attrs.evolve(self, kept=kept, thins=(first, 2 * thin), running=(problem, chains))

    def describe(self) -> str:
        draws, reached = len(self.kept.rates) // self.count, self.kept.reached.mean()
        length = self.warmup + draws * self.thins[1]
        advice = " The surface is smoother than it should be: raise `knots`." * bool(
            reached < ENOUGH
        )
        return (
            f"{self.count} chain{'s' * (self.count > 1)} of {length:,} iterations; {draws:,} draws "
            f"kept from each after {self.warmup:,} of warm-up. {len(self.knots)} knots keep "
            f"{100 * reached:.1f}% of the kernel's variance.{advice}"
        )


@attrs.frozen(eq=False)
class KernelProducts(ex.Products):
    """(linear terms) x 1 + 1 x (the process)."""

    surface: KernelSurface

    @property
    def linear(self) -> bool:
        return self.surface.spread is not None

    def mean(self, total: Array) -> Array:
        return self.surface.mean(total)

    def covariate_factors(self, rows: pd.DataFrame) -> Callable[[int], Array]:
        matrix, slopes = self.surface.design.matrix(rows), self.surface.kept.slopes
        return lambda draw: np.array([matrix @ slopes[draw], np.ones(len(rows))])

    def exposure_factors(self, rows: pd.DataFrame) -> Callable[[int], Array]:
        process = self.surface.process(rows)
        return lambda draw: np.array([np.ones(len(rows)), process[draw]])
