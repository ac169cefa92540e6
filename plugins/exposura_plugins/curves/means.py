"""The population's mean outcome at many settings of the exposures."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

PAIRS = 200_000  # settings x covariate rows, where every pair must be evaluated
FEWEST_ROWS = 100
FACTOR_ROWS = 8192  # whose factors stay in the cache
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
        rows = _sample(study.strata, most or len(study), context.rng("rows"))
        if products is None:
            return _by_prediction(member, rows, settings, context)
        return _by_products(member, products, rows, settings, context)

    return fit.pool(reduce)


def _sample(strata: NDArray[np.intp], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Random rows, with each stratum in its own proportion, so that their weights still hold."""
    order = np.lexsort((rng.random(len(strata)), strata))
    return np.sort(order[((np.arange(count) + 0.5) * len(strata) / count).astype(int)])


def _by_prediction(
    member: ex.Member, rows: NDArray[np.intp], settings: pd.DataFrame, context: ex.Context
) -> tuple[Array, Array]:
    covariates = member.study.table[list(member.study.covariates)]
    blocks = np.array_split(rows, -(-len(rows) // BLOCK_ROWS))

    def means(points: pd.DataFrame, context: ex.Context) -> Array:
        totals = np.zeros(())
        for block in blocks:
            crossed = points.merge(covariates.iloc[block], how="cross")
            drawn = member.surface.predict_versions(crossed, len(points))
            totals = totals + member.sums(drawn, block, np.ones((1, len(block)), bool))
            context.advance(0)
        return (totals[0] / totals[1])[:, 0]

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
    blocks = [slice(start, start + FACTOR_ROWS) for start in range(0, len(rows), FACTOR_ROWS)]
    factors = [products.covariate_factors(table.iloc[rows[block]]) for block in blocks]
    b = products.exposure_factors(settings.merge(filler, how="cross"))

    def means(draw: int) -> Array:
        resampled = member.weights.of(slice(draw, draw + 1), rows)[0]
        weights = np.array([resampled, member.fixed_weights[rows]], np.float32)
        weights /= weights.sum(axis=1, keepdims=True)
        parts = ((weights[:, own], a(draw).T) for own, a in zip(blocks, factors, strict=True))
        right = b(draw)
        if products.linear:
            return products.mean(np.sum([np.dot(w, left) for w, left in parts], axis=0) @ right)
        return np.sum([w @ products.mean(left @ right) for w, left in parts], axis=0)

    resampled, fixed = member.by_draw(means, context, "Curves")
    return resampled, fixed
