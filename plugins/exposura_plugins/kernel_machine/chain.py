"""One Markov chain over the kernel's rates, with spike-and-slab selection (Bobb et al., 2015).

A group of columns is in or out, with a uniform prior on the chance of being in, and holds one of
its columns. That column's 1 / rate is uniform up to 100. The process' variance over the noise's is
exponential with mean 10. Any clusters' share of the noise is uniform.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy.linalg import blas

import exposura as ex
from exposura import Array
from exposura_plugins.regression.horseshoe import draw_latents

from .lowrank import NOISE_PRIOR, Basis, Data, noise_shape, posterior

LEAST_RATE, FEW_GROUPS, TYPICAL_VARIANCE = 0.01, 7, 10.0
SPAN = 1000.0  # half of all fresh rates come from the prior, and half log-uniformly from this span
MOST_SHARED = 99.0  # under the probit link, whose latents would otherwise freeze


def _favour(multiple: float) -> float:
    """The log of the prior's density over that of fresh rates, at a multiple of the least rate."""
    return -np.log((1 + multiple * (multiple < SPAN) / np.log(SPAN)) / 2)


def _prior(variances: Array, probit: bool) -> float:
    signal, shared = variances
    beyond = probit and shared > MOST_SHARED
    return -np.inf if beyond else -signal / TYPICAL_VARIANCE - 2 * np.log1p(shared)


@ex.savable
class Kept(NamedTuple):
    """By draw. `reached` is the share of the process' prior variance that the knots keep."""

    rates: Array
    weights: Array
    slopes: Array
    reached: Array


@attrs.frozen(eq=False)
class Problem:
    """`owners` gives each axis' column, and `groups` each group's columns."""

    data: Data
    outcomes: Array
    owners: np.ndarray
    groups: Sequence[Sequence[int]]
    selection: bool

    @property
    def least_rate(self) -> float:
        """Among many exposures the usual floor would bend even a plane."""
        return LEAST_RATE * min(FEW_GROUPS / len(self.groups), 1) ** 2


@attrs.define(eq=False)
class Chain:
    """`target` is the standardised outcome, or the probit's latent."""

    rates: Array
    variances: Array
    target: Array
    rng: np.random.Generator

    @classmethod
    def start(cls, problem: Problem, rng: np.random.Generator) -> "Chain":
        rates = np.zeros(problem.owners[-1] + 1)
        for group in problem.groups:
            rates[rng.choice(group)] = problem.least_rate * 30 ** rng.random()
        target = 1.6 * problem.outcomes - 0.8 if problem.data.probit else problem.outcomes
        return cls(rates, np.array([5.0, 0.1 * bool(len(problem.data.sizes))]), target, rng)

    def run(
        self, problem: Problem, warmup: int, draws: int, thin: int, tick: Callable[[], None]
    ) -> tuple["Chain", Kept]:
        chain, kept = copy.deepcopy(self), []
        basis = Basis.of(problem.data, chain.rates[problem.owners], chain.target)
        for iteration in range(1 - warmup, draws * thin + 1):
            basis, coefficients = chain._step(problem, basis)
            if iteration > 0 and iteration % thin == 0:
                kept.append(chain._draw(problem, basis, coefficients))
            tick()
        return chain, Kept(*map(np.array, zip(*kept, strict=True)))

    def _step(self, problem: Problem, basis: Basis) -> tuple[Basis, Array]:
        data, rng = problem.data, self.rng
        standing = posterior(data, basis, self.target, *self.variances)
        rates, log_odds = self._propose(problem)
        if log_odds > -np.inf:
            other = Basis.of(data, rates[problem.owners], self.target)
            rival = posterior(data, other, self.target, *self.variances)
            if standing.evidence - rival.evidence - log_odds < rng.exponential():
                self.rates, basis, standing = rates, other, rival
        for which in np.flatnonzero(self.variances):
            variances, step = self.variances.copy(), rng.normal(0, 0.1 ** (which * rng.random()))
            variances[which] *= np.exp(step)
            log_odds = step + _prior(variances, data.probit) - _prior(self.variances, data.probit)
            rival = posterior(data, basis, self.target, *variances)
            if standing.evidence - rival.evidence - log_odds < rng.exponential():
                self.variances, standing = variances, rival
        noise = (
            1 if data.probit else (NOISE_PRIOR + standing.left / 2) / rng.gamma(noise_shape(data))
        )
        drawn = rng.normal(standing.solved, np.sqrt(noise))
        coefficients = basis.whitening @ blas.dtrsv(standing.factor.T, drawn)
        if data.probit:
            self._redraw_latents(problem, basis.fitted(coefficients))
            basis = basis.facing(self.target)
        return basis, coefficients

    def _propose(self, problem: Problem) -> tuple[Array, float]:
        """New rates, and their log odds by the prior and the proposal."""
        rng, rates, groups, least = self.rng, self.rates.copy(), problem.groups, problem.least_rate
        inside = [group for group in groups if rates[group].any()]
        fresh = least * (1 / (1 - rng.random()) if rng.random() < 0.5 else SPAN ** rng.random())
        if problem.selection and rng.random() < 0.3:
            group, count = groups[int(rng.integers(len(groups)))], len(inside)
            if old := rates[group].max():
                rates[group] = 0
                return rates, np.log((len(groups) - count + 1) / count) - _favour(old / least)
            rates[rng.choice(group)] = fresh
            return rates, np.log((count + 1) / (len(groups) - count)) + _favour(fresh / least)
        if not inside:
            return rates, -np.inf
        group = inside[rng.integers(len(inside))]
        old, choice = rates[group].max(), rng.random()
        if len(group) > 1 and choice < 0.6:
            rates[group] = np.roll(rates[group], rng.integers(1, len(group)))
            if choice < 0.3:
                return rates, 0.0
            rates[group] *= fresh / old
            return rates, _favour(fresh / least) - _favour(old / least)
        rates[group] *= np.exp(step := rng.normal(0, 0.8))
        return rates, -step if rates[group].max() >= least else -np.inf

    def _redraw_latents(self, problem: Problem, means: Array) -> None:
        data, shared = problem.data, self.variances[1]
        shares = shared / (1 + shared * data.sizes)
        intercepts = self.rng.normal(
            shares * (data.members @ (self.target - means)), np.sqrt(shares)
        )
        self.target = draw_latents(means + data.members.T @ intercepts, problem.outcomes, self.rng)

    def _draw(self, problem: Problem, basis: Basis, coefficients: Array) -> tuple[Array, ...]:
        """Under the probit link, averaging over the intercepts flattens the rest."""
        coefficients = coefficients / np.sqrt(1 + problem.data.probit * self.variances[1])
        weights = np.zeros(len(problem.data.knots))
        weights[basis.chosen] = coefficients[: len(basis.chosen)]
        reached = basis.gram.diagonal()[: len(basis.chosen)].sum() / len(self.target)
        return self.rates, weights, coefficients[len(basis.chosen) :], reached
