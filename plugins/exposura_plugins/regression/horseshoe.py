"""The `horseshoe` model (Carvalho, Polson and Scott, 2010)."""

from collections.abc import Collection, Iterator
from itertools import islice

import attrs
import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, ndtri_exp

import exposura as ex
from exposura import Array

from .design import Design

CHAINS, WARMUP = 4, 200
DRAWS, FEWEST_DRAWS = 400, 50  # for each chain
MOST_THIN = 32
BLOCK = 80  # coefficients that are drawn together, where all at once would take their cube
FLAT = 1e-4  # the intercept's prior precision
LEAST_PRECISION = 0.01  # of a probit coefficient, which keeps a separated fit finite


@ex.savable
@attrs.frozen(eq=False)
class HorseshoeSurface(ex.Surface):
    model: "Horseshoe"
    study: ex.Study
    design: Design
    coefficients: Array
    thin: int

    @property
    def chains(self) -> int:
        return CHAINS

    def predict(self, rows: pd.DataFrame) -> Array:
        linear = self.coefficients @ self.design.matrix(rows).T
        return ndtr(linear, out=linear) if self.study.binary else linear

    def extend(self, growth: float, context: ex.Context) -> ex.Surface | None:
        if self.model.draws or self.thin >= MOST_THIN:
            return None
        return self.model.sample(self.study, 2 * self.thin, context)

    def describe(self) -> str:
        kind = "Probit" if self.study.binary else "Linear"
        return f"{kind} regression with {self.coefficients.shape[1]} coefficients."


@attrs.frozen(kw_only=True)
class Horseshoe(ex.OutcomeModel):
    """Linear or probit regression whose horseshoe prior shrinks the small coefficients.

    Args:
        modifiers: Covariates that interact with every exposure. By default, all.
        interactions: Add the product of each pair of exposures.
        draws: Keep exactly so many from each of four chains. By default, sample until converged.
    """

    name = "horseshoe"

    modifiers: tuple[str, ...] | None = ex.settings.names()
    interactions: bool = ex.settings.flag(False)
    draws: int | None = ex.settings.count(None, least=2)

    def effect_modifiers(self, study: ex.Study) -> Collection[str]:
        return study.modifiers(self.modifiers)

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.modifiers or (), study.covariates, "covariate among `modifiers`:")

    def _design(self, study: ex.Study) -> Design:
        return Design.of(study, 1, list(self.effect_modifiers(study)), self.interactions)

    def memory(self, study: ex.Study, context: ex.Context) -> float:
        return self._design(study).memory(study, CHAINS * (self.draws or DRAWS), context)

    def fit(self, study: ex.Study, context: ex.Context) -> HorseshoeSurface:
        return self.sample(study, 1, context)

    def sample(self, study: ex.Study, thin: int, context: ex.Context) -> HorseshoeSurface:
        design = self._design(study)
        outcomes, draws = study.outcomes, self.draws or max(DRAWS // context.members, FEWEST_DRAWS)
        centre, spread = (0, 1) if study.binary else (outcomes.mean(), outcomes.std())
        chains = gibbs(
            design.matrix(study.table), (outcomes - centre) / spread, study.binary, context.rng()
        )
        kept = []
        with context.task("Sampling", WARMUP + draws) as counted:
            for current in islice(chains, 0, (WARMUP + draws) * thin, thin):
                kept.append(current * spread)
                counted.advance()
        coefficients = np.hstack(kept[WARMUP:]).reshape(CHAINS * draws, -1)
        coefficients[:, 0] += centre
        return HorseshoeSurface(self, study, design, coefficients, thin)


def draw_latents(means: Array, outcomes: Array, rng: np.random.Generator) -> Array:
    """The probit link's normals, each on its outcome's side of zero."""
    signs = 2 * outcomes - 1
    return means - signs * ndtri_exp(log_ndtr(signs * means) - rng.exponential(size=means.shape))


def gibbs(
    matrix: Array, outcomes: Array, probit: bool, rng: np.random.Generator
) -> Iterator[Array]:
    """Chains x coefficients, sweep after sweep, by Makalic and Schmidt's (2016) inverse gammas."""
    (rows, width), gram = matrix.shape, matrix.T @ matrix
    score, coefficients = outcomes @ matrix, np.zeros((CHAINS, width))
    local, overall, noise = np.ones((CHAINS, width - 1)), np.ones((CHAINS, 1)), np.ones((CHAINS, 1))
    size = width if width <= 2 * BLOCK else BLOCK
    blocks = [slice(start, start + size) for start in range(0, width, size)]
    while True:  # `local` and `overall` are precisions
        if probit:
            score = draw_latents(coefficients @ matrix.T, outcomes, rng) @ matrix
        prior = np.column_stack([np.full(CHAINS, FLAT), local * overall])
        coefficients, ridge = coefficients.copy(), prior + probit * LEAST_PRECISION + 1e-8
        for block in blocks:
            coefficients[:, block] = 0
            left = score[..., block] - coefficients @ gram[:, block]
            coefficients[:, block] = _draw(gram[block, block], ridge[:, block], left, noise, rng)
        if not probit:
            fitted = coefficients @ gram + prior * coefficients - 2 * score
            left = outcomes @ outcomes + (coefficients * fitted).sum(axis=1, keepdims=True)
            noise = left.clip(1e-12) / rng.chisquare(rows + width, (CHAINS, 1))
        halves = coefficients[:, 1:] ** 2 / noise / 2
        local = rng.exponential(1 / (rng.exponential(1 / (1 + local)) + halves * overall))
        rate = rng.exponential(1 / (1 + overall)) + (halves * local).sum(axis=1, keepdims=True)
        overall = rng.gamma(width / 2, 1 / rate)
        yield coefficients


def _draw(gram: Array, ridge: Array, score: Array, noise: Array, rng: np.random.Generator) -> Array:
    """Each chain's coefficients, from their normal conditional."""
    curvature = gram + ridge[:, None] * np.eye(len(gram))
    kicks = (np.linalg.cholesky(curvature) @ rng.normal(size=(*ridge.shape, 1)))[..., 0]
    return np.linalg.solve(curvature, (score + np.sqrt(noise) * kicks)[..., None])[..., 0]
