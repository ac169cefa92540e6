"""The `factors` mapping."""

import itertools

import attrs
import numpy as np

import exposura as ex
from exposura import Array

from .gibbs import Chain, best_fit, misfit
from .patterns import Patterns, Scoring
from .preparing import Preparation, near_collinear
from .rotation import align, orient, rotate_each

CHAINS, WARMUP, DRAWS, THIN = 4, 100, 250, 5
MOST_FACTORS = 15
FEWEST_COLUMNS = 3


@attrs.frozen(kw_only=True)
class Factors(ex.ExposureMapping):
    """A few patterns in place of many correlated exposures, such as nutrients.

    The new exposures are `factor_1`, `factor_2`, and so on, by the variance that they explain.

    Args:
        factors: How many. By default, those that explain over `least_share` of the variance and
            are more than noise.
        levels: Cut each score into so many levels of equal size; 0 leaves it continuous.
        log: Take logs first. A column with zeros gets a tenth of its median positive value added.
        energy: An exposure or covariate to regress out of the exposures, such as energy intake.
        versions: Draws of the loadings that the analysis is pooled over; 1 takes them as known.
    """

    name = "factors"
    exposure_kinds = ("continuous",)

    factors: int | None = ex.settings.count(None)
    least_share: float = ex.settings.number(0.05, 0, 1)
    levels: int = ex.settings.count(3, least=0, most=256)
    log: bool = ex.settings.flag(False)
    energy: str | None = ex.settings.text()
    versions: int = ex.settings.count(5, most=1000)

    def __attrs_post_init__(self) -> None:
        if self.levels == 1:
            raise ex.InputError("`levels` must be at least 2, or 0 for continuous scores.")

    def check(self, study: ex.Study) -> None:
        numeric = [name for name in study.predictors if study.columns[name].kind == "continuous"]
        ex.require_known([self.energy] if self.energy else [], numeric, "column for `energy`:")
        names = [name for name in study.exposures if name != self.energy]
        if len(names) < max(FEWEST_COLUMNS, (self.factors or 0) + 1):
            raise ex.InputError(
                f"`factors` needs at least {FEWEST_COLUMNS} exposures, and more than there are "
                f"factors, but has {len(names)}."
            )
        used = [*names, *filter(None, [self.energy])] if self.log else []
        if negative := [name for name in used if study.table[name].min() < 0]:
            raise ex.InputError(f"Cannot take the log of {ex.listing(negative)}: it is negative.")

    def fit(self, study: ex.Study, context: ex.Context) -> Patterns:
        preparation, weights = Preparation.of(study, self.log, self.energy), study.weights
        values = preparation.standardise(study.table)
        correlations = (values.T * weights) @ values / len(study)
        rows = round(_effective_rows(study, values)) - 1
        shares = _principal_shares(correlations, rows, context.child("count"))
        large = int((shares > self.least_share).sum())
        if not (count := self.factors or _beyond_noise(correlations, rows, large)):
            raise ex.InputError(
                f"The exposures share no factor that explains {self.least_share:.0%} of their "
                "variance and is more than noise. Analyse them as they are, or set `factors`."
            )
        start = best_fit(correlations, rows, count)
        loadings, noise = _sample(correlations, rows, start, CHAINS, THIN, context)
        pivot = orient(start[0])
        centre, drawn = align(loadings, pivot).mean(axis=0), rotate_each(loadings, pivot)

        def scoring(loadings: Array, noise: Array) -> Scoring:
            return Scoring.of(preparation, loadings, noise, self.levels, study)

        chosen = np.linspace(0, len(drawn) - 1, self.versions).astype(int)
        versions = [scoring(drawn[k], noise[k]) for k in chosen] if self.versions > 1 else []
        collinear = near_collinear(correlations, preparation.names, rows)
        draws = np.moveaxis(drawn, 0, -1)[..., None, :]
        return Patterns(
            scoring(centre, noise.mean(axis=0)),
            versions,
            ex.Draws(draws, draws, CHAINS),
            shares,
            collinear,
            study,
        )


def _effective_rows(study: ex.Study, values: Array) -> float:
    """Kish's size; or less, if clusters make the products of the exposures less certain."""
    weights, size = study.weights, study.effective_size
    if study.clusters is None:
        return size
    products = values * np.roll(values, 1, axis=1)
    influence = weights[:, None] * (products - np.average(products, 0, weights))
    return float(size / max(study.covariance(influence).trace() / np.sum(influence**2), 1))


def _sample(
    correlations: Array,
    rows: int,
    start: tuple[Array, Array],
    chains: int,
    thin: int,
    context: ex.Context,
) -> tuple[Array, Array]:
    """Draws of the loadings and of the noise variances, chain after chain."""
    kept = []
    with context.task("Sampling the factors", chains * DRAWS) as counted:
        for number in range(chains):  # small arrays hold the interpreter, so threads would not help
            chain = Chain.at(correlations, rows, start, context.rng(number))
            for draw in itertools.islice(chain, WARMUP, WARMUP + DRAWS * thin, thin):
                kept.append(draw)
                counted.advance()
    loadings, noise = zip(*kept, strict=True)
    return np.array(loadings), np.array(noise)


def _beyond_noise(correlations: Array, rows: int, count: int) -> int:
    """So many factors, less any last ones that the BIC rejects.

    Among few exposures, a spare factor can reach a large share by taking over one of them.
    """

    def criterion(factors: int) -> float:
        size = len(correlations) * factors - factors * (factors - 1) / 2
        fitted = best_fit(correlations, rows, factors, starts=1)
        return rows * misfit(correlations, *fitted) + size * np.log(rows)

    while count and criterion(count - 1) < criterion(count):
        count -= 1
    return count


def _principal_shares(correlations: Array, rows: int, context: ex.Context) -> Array:
    """Of the total variance, along the principal axes of a fit with factors to spare."""
    count = len(correlations)
    identified = int((2 * count + 1 - np.sqrt(8 * count + 1)) / 2)  # Ledermann's bound
    start = best_fit(
        correlations, rows, min(max(identified, count // 2), MOST_FACTORS, rows - 1), starts=1
    )
    loadings = _sample(correlations, rows, start, 1, 1, context)[0]
    return np.linalg.svd(loadings, compute_uv=False).mean(axis=0) ** 2 / count
