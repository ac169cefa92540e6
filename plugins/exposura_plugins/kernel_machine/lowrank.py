"""The Gaussian process as a regression on its kernel at some knots.

The kernel is exp(-Σ rate_m (z_m - z'_m)²). A pivoted Cholesky factor L of it among the knots picks
as many as these rates need. The process is then K(z, knots) L⁻ᵀ w with independent w, so all that
follows takes one pass over the rows. The coefficients, and the noise of a continuous outcome, are
integrated out whenever rates are compared.
"""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from exposura import Array

TOLERANCE = 1e-5  # of the process' prior variance at a knot that is left out
BLOCK_VALUES = 1 << 18  # small steps would leave threads waiting for the interpreter
FLAT, PROBIT_PRECISION, NOISE_PRIOR = 1e-6, 0.04, 1e-3


@attrs.frozen(eq=False)
class Data:
    """`places` is rows x axes, and `members` is clusters x rows, perhaps of no clusters."""

    places: Array
    knots: Array
    linear: Array
    members: sparse.csc_array
    sizes: Array
    probit: bool

    def blocks(self, rates: Array, knots: Array) -> Iterator[tuple[slice, Array]]:
        """The kernel at the knots and then the linear columns, for some rows at a time."""
        right = np.vstack([2 * (knots * rates).T, -(knots**2) @ rates, -np.ones(len(knots))])
        left = np.column_stack([self.places, np.ones(len(self.places)), self.places**2 @ rates])
        width = len(knots) + self.linear.shape[1]
        for start in range(0, len(left), size := max(BLOCK_VALUES // width, width)):
            own = left[rows := slice(start, start + size)]
            block = np.empty((width, len(own)))
            np.exp(np.matmul(right.T, own.T, out=block[: len(knots)]), out=block[: len(knots)])
            block[len(knots) :] = self.linear[rows].T
            yield rows, block


@attrs.frozen(eq=False)
class Basis:
    """What one set of rates makes of the rows. `whitening` takes coefficients to the raw columns.

    Attributes:
        sums: Clusters x columns.
        score: The columns' products with the target.
        blocks: Kept under the probit link, whose target changes.
    """

    chosen: np.ndarray
    whitening: Array
    gram: Array
    sums: Array
    score: Array
    blocks: list[tuple[slice, Array]]

    @classmethod
    def of(cls, data: Data, rates: Array, target: Array) -> "Basis":
        scaled = data.knots * np.sqrt(rates)
        squares = (scaled**2).sum(axis=1)
        among = np.exp(2 * scaled @ scaled.T - squares - squares[:, None])
        factor, pivots, rank, _ = lapack.dpstrf(among, tol=TOLERANCE, lower=1)
        chosen, whitening = pivots[:rank] - 1, np.eye(rank + data.linear.shape[1])
        whitening[:rank, :rank] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=1)[0]).T
        gram, score, blocks = np.zeros(whitening.shape), np.zeros(len(whitening)), []
        sums = np.zeros((len(data.sizes), len(whitening)))
        for rows, block in data.blocks(rates, data.knots[chosen]):
            gram += np.dot(block, block.T)  # for a small product, @ holds the GIL
            score += np.dot(block, target[rows])
            if len(sums):
                members = data.members[:, rows]
                present = np.unique(members.indices)
                sums[present] += members[present] @ block.T
            blocks += [(rows, block)] * data.probit
        gram = whitening.T @ gram @ whitening
        return cls(chosen, whitening, gram, sums @ whitening, score @ whitening, blocks)

    def facing(self, target: Array) -> "Basis":
        score = sum(np.dot(block, target[rows]) for rows, block in self.blocks)
        return attrs.evolve(self, score=score @ self.whitening)

    def fitted(self, coefficients: Array) -> Array:
        return np.concatenate([coefficients @ block for _, block in self.blocks])


class Posterior(NamedTuple):
    """Of the coefficients: `factor` Lᵀ times them is `solved` plus noise."""

    evidence: float
    factor: Array
    solved: Array
    left: float  # the sum of squares that is not explained


def posterior(data: Data, basis: Basis, target: Array, signal: float, shared: float) -> Posterior:
    """`shared` is the intercepts' variance over the noise's; `signal` the process' over both."""
    rank, pulls = len(basis.chosen), shared / (1 + shared * data.sizes)
    totals = data.members @ target if len(pulls) else pulls
    precision = np.full(len(basis.gram), PROBIT_PRECISION if data.probit else FLAT)
    precision[:rank] = 1 / signal
    curvature = basis.gram + np.diag(precision / (1 + shared))
    if len(pulls):
        curvature -= (basis.sums.T * pulls) @ basis.sums
    try:
        factor = np.linalg.cholesky(curvature)  # unlike scipy's, it frees the GIL
    except np.linalg.LinAlgError:  # only for a signal far beyond the prior's reach
        return Posterior(-np.inf, curvature, precision, 0.0)
    score = basis.score - (pulls * totals) @ basis.sums
    solved = blas.dtrsv(factor.T, score, trans=1)
    left = max(target @ target - pulls @ totals**2 - solved @ solved, 0.0)
    fit = left / 2 if data.probit else noise_shape(data) * np.log(NOISE_PRIOR + left / 2)
    size = rank * np.log(signal) + np.log1p(shared * data.sizes).sum()
    size += (len(precision) if data.probit else rank) * np.log1p(shared)
    return Posterior(-fit - size / 2 - np.log(factor.diagonal()).sum(), factor, solved, left)


def noise_shape(data: Data) -> float:
    return NOISE_PRIOR + (len(data.linear) - data.linear.shape[1]) / 2
