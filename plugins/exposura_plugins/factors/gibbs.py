"""The factor model z = Λ l + ε with Bhattacharya and Dunson's multiplicative gamma prior (2011).

The data enter only through their correlations. The scores l are never drawn: the two
cross-products that the other updates need of them are, exactly, so a sweep costs nothing per row.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from exposura import Array

LOCAL, FIRST, LATER = 3.0, 2.1, 3.1  # ν, a₁ and a₂
NOISE_SHAPE, NOISE_RATE = 1.0, 0.3
STARTS, ROUNDS = 6, 300


def score_weights(loadings: Array, noise: Array) -> tuple[Array, Array]:
    """The matrix that gives the scores' conditional mean from z, and their covariance about it."""
    scaled = loadings / noise[:, None]
    covariance = np.linalg.inv(np.eye(loadings.shape[1]) + loadings.T @ scaled)
    return scaled @ covariance, covariance


def misfit(correlations: Array, loadings: Array, noise: Array) -> float:
    """Minus twice the log likelihood of one row, but for a constant."""
    implied = loadings @ loadings.T + np.diag(noise)
    return np.linalg.slogdet(implied)[1] + np.trace(np.linalg.solve(implied, correlations))


def best_fit(
    correlations: Array, rows: int, factors: int, starts: int = STARTS
) -> tuple[Array, Array]:
    """The highest mode that alternating maximisation finds from fixed starts.

    Real intakes give several. A chain stays by the one where it starts, so that must not depend on
    the seed.
    """
    rng, count, found = np.random.default_rng(0), len(correlations), []
    prior = 2 * NOISE_RATE / rows
    for start in range(starts):
        noise = rng.uniform(0.1, 0.9, count) if start else np.full(count, 0.5)
        for _ in range(ROUNDS):
            root = np.sqrt(noise)
            values, axes = np.linalg.eigh(correlations / np.outer(root, root))
            values = values[: -factors - 1 : -1].clip(1 + 1e-6)
            loadings = root[:, None] * axes[:, : -factors - 1 : -1] * np.sqrt(values - 1)
            before, noise = noise, (1 - (loadings**2).sum(axis=1)).clip(0) + prior
            if np.abs(np.log(noise / before)).max() < 1e-3:
                break
        score = misfit(correlations, loadings, noise) + prior * (1 / noise).sum()
        found.append((round(score, 2), start, loadings, noise))
    return min(found)[2:]


@attrs.define(eq=False)
class Chain:
    """`root` is any matrix with rootᵀ root = ZᵀZ, and no more rows than Z."""

    root: Array
    rows: int
    loadings: Array
    noise: Array
    rng: np.random.Generator
    steps: Array = attrs.Factory(lambda self: np.ones(self.loadings.shape[1]), takes_self=True)

    @classmethod
    def at(
        cls, correlations: Array, rows: int, start: tuple[Array, Array], rng: np.random.Generator
    ) -> "Chain":
        values, axes = (part[..., -rows:] for part in np.linalg.eigh(correlations))
        return cls((axes * np.sqrt(rows * values.clip(0))).T, rows, *start, rng)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        while True:
            precisions = self._shrinkage()
            across, within = self._products()
            across, within = self._stretch(across, within, precisions)
            self._regress(across, within, precisions)
            yield self.loadings, self.noise

    def _wishart_root(self, degrees: int) -> Array:
        """T with TᵀT a standard Wishart draw, by Bartlett's decomposition."""
        factors = len(self.steps)
        if degrees < factors:
            return self.rng.normal(size=(degrees, factors))
        diagonal = np.sqrt(self.rng.chisquare(degrees - np.arange(factors)))
        return np.triu(self.rng.normal(size=(factors, factors)), 1) + np.diag(diagonal)

    def _products(self) -> tuple[Array, Array]:
        """ZᵀL and LᵀL, for scores L drawn given everything else."""
        weights, covariance = score_weights(self.loadings, self.noise)
        spread = np.linalg.cholesky(covariance).T
        seen = self.root @ weights + self.rng.normal(size=(len(self.root), len(spread))) @ spread
        unseen = self._wishart_root(self.rows - len(self.root)) @ spread
        return self.root.T @ seen, seen.T @ seen + unseen.T @ unseen

    def _stretch(self, across: Array, within: Array, precisions: Array) -> tuple[Array, Array]:
        """Offer to move scores and loadings inversely, which one at a time they do very slowly."""
        if (degrees := self.rows - len(self.noise)) <= 2 * len(within):
            return across, within
        move = np.linalg.solve(np.linalg.cholesky(within).T, self._wishart_root(degrees))
        loadings = np.linalg.solve(move, self.loadings.T).T
        if (precisions * (loadings**2 - self.loadings**2)).sum() / 2 > self.rng.exponential():
            return across, within
        self.loadings = loadings
        return across @ move, move.T @ within @ move

    def _regress(self, across: Array, within: Array, precisions: Array) -> None:
        """Each column's loadings, and then its noise, given the scores."""
        curvature = within / self.noise[:, None, None] + precisions[:, None] * np.eye(len(within))
        kicks = np.linalg.cholesky(curvature) @ self.rng.normal(size=(*across.shape, 1))
        loadings = np.linalg.solve(curvature, (across / self.noise[:, None])[..., None] + kicks)[
            ..., 0
        ]
        left = (self.root**2).sum(axis=0) + (loadings * (loadings @ within - 2 * across)).sum(
            axis=1
        )
        drawn = self.rng.standard_gamma(NOISE_SHAPE + self.rows / 2, len(left))
        self.loadings, self.noise = loadings, (NOISE_RATE + left.clip(0) / 2) / drawn

    def _shrinkage(self) -> Array:
        """Each loading's prior precision: a local part, times a product that grows by factor."""
        squares, (count, factors) = self.loadings**2, self.loadings.shape
        local = self.rng.gamma((LOCAL + 1) / 2, 2 / (LOCAL + self.steps.cumprod() * squares))
        sums = (local * squares).sum(axis=0)
        for k in range(factors):
            shape = (LATER if k else FIRST) + count * (factors - k) / 2
            rate = (
                1 + (self.steps.cumprod() @ (sums * (np.arange(factors) >= k))) / self.steps[k] / 2
            )
            self.steps[k] = self.rng.standard_gamma(shape) / rate
        return local * self.steps.cumprod()
