"""The population's mean outcome at many settings of the exposures."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex

Array = NDArray[np.float64]
PAIRS = 200_000  # settings x covariate rows, where every pair must be evaluated
FEWEST_ROWS = 100
BATCH, BLOCK_ROWS = 8, 256  # the settings and rows that are crossed at a time


def affordable_rows(fit: ex.Fit, settings: pd.DataFrame) -> int:
    """All rows for a surface that is linear in its products; else as many as the pairs allow."""
    products = fit.members[0].surface.products(fit.study.exposures)
    most = len(fit.study) if products and products.linear else PAIRS // len(settings)
    return min(max(most, FEWEST_ROWS), len(fit.study))


def means_at(
    fit: ex.Fit, settings: pd.DataFrame, context: ex.Context, most: int | None = None
) -> ex.Draws:
    """One mean per row of `settings`, which holds a value for every exposure.

    Averaging over a random `most` of the rows widens the intervals accordingly.
    """

    def reduce(member: ex.Member) -> tuple[Array, Array]:
        study, products = member.study, member.surface.products(member.study.exposures)
        rows = np.sort(context.rng("rows").permutation(len(study))[:most])
        if products is None:
            return _by_prediction(member, rows, settings, context)
        return _by_products(member, products, rows, settings, context)

    return fit.pool(reduce)


def _by_prediction(
    member: ex.Member, rows: NDArray[np.intp], settings: pd.DataFrame, context: ex.Context
) -> tuple[Array, Array]:
    covariates = member.study.table[list(member.study.covariates)]
    blocks = np.array_split(rows, -(-len(rows) // BLOCK_ROWS))

    def means(points: pd.DataFrame, context: ex.Context) -> Array:
        totals, weight = np.zeros((member.draws, len(points), 2)), np.zeros((member.draws, 1, 2))
        for block in blocks:
            drawn = member.surface.predict(points.merge(covariates.iloc[block], how="cross"))
            weights = member.weights.of(rows=block).astype(float)
            both = np.stack([weights, np.ones_like(weights)], axis=-1)
            totals += drawn.reshape(member.draws, len(points), -1) @ both
            weight += both.sum(axis=1, keepdims=True)
            context.advance(0)
        return (totals / weight).T

    batches = [settings.iloc[start : start + BATCH] for start in range(0, len(settings), BATCH)]
    resampled, fixed = np.concatenate(list(context.map(means, batches, "Curves")), axis=1)
    return resampled, fixed


def _by_products(
    member: ex.Member,
    products: ex.Products,
    rows: NDArray[np.intp],
    settings: pd.DataFrame,
    context: ex.Context,
) -> tuple[Array, Array]:
    table = member.study.table
    filler = table[list(member.study.covariates)].iloc[:1]
    a = products.covariate_factors(table.iloc[rows])
    b = products.exposure_factors(settings.merge(filler, how="cross"))

    def means(draw: int) -> Array:
        weights = np.ones((2, len(rows)), np.float32)
        weights[0] = member.weights.of(slice(draw, draw + 1), rows)[0]
        weights /= weights.sum(axis=1, keepdims=True)
        if products.linear:
            return products.mean(weights @ a(draw).T @ b(draw))
        return weights @ products.mean(a(draw).T @ b(draw))

    resampled, fixed = member.by_draw(means, context, "Curves")
    return resampled, fixed
