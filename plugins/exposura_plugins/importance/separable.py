"""Heterogeneity importance without crossing rows, for effects that are additive in covariates.

With τ(x, w) = g(w) + Σ a_k(x) b_k(w) and b centred at the reference, φ = trace(Cov(a) E[b bᵀ]).
A group's part has, in place of Cov(a), the second moments of its own a_k about their conditional
means. This covers all n x n pairs of covariates and exposures in time linear in n.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

import exposura as ex
from exposura import Array

from .blocking import Donors

Floats = NDArray[np.float32]
MOST_DRAWS = 1000  # importance mixes too slowly for more of the same chains to add anything
NEGLIGIBLE = 1e-6  # of a modifier's largest variance: the rounding of float32


def separable_variances(
    member: ex.Member,
    products: ex.Products,
    references: pd.DataFrame,
    groups: Sequence[tuple[Sequence[str], Donors]],
    context: ex.Context,
) -> tuple[Array, Array]:
    """References x (the total, then each group) x draws; resampled and fixed."""
    products = products.interactions()
    table, owners = member.study.table, np.array(products.modifiers, object)
    covariate_factors = products.covariate_factors(table)
    exposure_factors = products.exposure_factors(pd.concat([table, references]))
    blocks = {
        name: np.flatnonzero(owners == name) for name in member.study.covariates if name in owners
    }
    fixed_weights = member.fixed_weights.astype(np.float32)
    smoothers = [_smoother(donors) for _, donors in groups]

    def variances(draw: int) -> list[Array]:
        a, b, names = _compress(covariate_factors(draw), exposure_factors(draw), blocks)
        chosen = [np.flatnonzero(np.isin(names, list(columns))) for columns, _ in groups]
        parts = [
            (k, None if s is None else (s @ a[k].T).T)
            for k, s in zip(chosen, smoothers, strict=True)
        ]
        weights = member.weights.of(slice(draw, draw + 1))[0]
        return [_traces(a, b, parts, w / w.sum()) for w in (weights, fixed_weights)]

    most = max(MOST_DRAWS // context.members, 50)
    unit = np.diff(products.mean(np.arange(2.0)))
    resampled, fixed = member.by_draw(variances, context, "Importance", most) * unit**2
    return resampled, fixed


def _smoother(donors: Donors) -> sparse.csr_array | None:
    """Takes a column to its difference from the donors' mean, scaled for that mean's own error."""
    if donors is None:
        return None
    rows, count = donors.shape
    pairs = np.repeat(np.arange(rows), count), donors.ravel()
    means = sparse.csr_array((np.full(donors.size, 1 / count), pairs), (rows, rows))
    residuals = (sparse.eye_array(rows) - means) * np.sqrt(count / (count + 1))
    return sparse.csr_array(residuals, dtype=np.float32)


def _compress(
    a: Floats, b: Floats, blocks: dict[str, NDArray[np.intp]]
) -> tuple[Floats, Floats, list[str]]:
    """The same products in fewer terms: fifty cosines of a column span a dozen directions."""
    left, right, names = [a[:0]], [b[:0]], []
    for name, block in blocks.items():
        centred = a[block]
        centred -= centred.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(centred @ centred.T)
        axes = axes[:, variances > NEGLIGIBLE * variances[-1]].T
        left.append(axes @ centred)
        right.append(axes @ b[block])
        names += [name] * len(axes)
    return np.vstack(left), np.vstack(right), names


def _traces(
    a: Floats, b: Floats, parts: Sequence[tuple[NDArray[np.intp], Floats | None]], weights: Floats
) -> Array:
    """`b` has the references' columns after the rows'. A part is its factors and residuals."""

    def moments(values: Floats) -> Floats:
        weighted = values * np.sqrt(weights)
        return weighted @ weighted.T

    b, references = b[:, : len(weights)], b[:, len(weights) :]
    of_a, mean_b = moments(a - (a @ weights)[:, None]), b @ weights
    of_b, everything = moments(b - mean_b[:, None]), np.arange(len(a))
    own = [(everything, of_a)]
    own += [(k, of_a[np.ix_(k, k)] if left is None else moments(left)) for k, left in parts]
    offsets = references.T - mean_b
    traces = [
        (m * of_b[np.ix_(k, k)]).sum() + (offsets[:, k] @ m * offsets[:, k]).sum(axis=1)
        for k, m in own
    ]
    return np.transpose(traces).astype(float).clip(0)
