"""The `glm` model."""

from collections.abc import Collection

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit

import exposura as ex
from exposura import Array

from .design import Design
from .logistic import sample_logistic

DRAWS, FEWEST_DRAWS = 2000, 100
PRIOR_SD = 1000.0  # in outcome SDs per SD of a column: it matters only if columns are collinear


@ex.savable
@attrs.frozen(eq=False)
class LinearSurface(ex.Surface):
    """`coefficients` is draws x design columns, with the best fit first."""

    design: Design
    coefficients: Array
    logistic: bool
    point_first = True

    def predict(self, rows: pd.DataFrame) -> Array:
        linear = self.coefficients @ self.design.matrix(rows).T
        return expit(linear, out=linear) if self.logistic else linear

    def describe(self) -> str:
        kind = "Logistic" if self.logistic else "Linear"
        return f"{kind} regression with {self.coefficients.shape[1]} coefficients."


@attrs.frozen(kw_only=True)
class GLM(ex.OutcomeModel):
    """Linear regression, or logistic regression for a binary outcome.

    Args:
        modifiers: Covariates that interact with every exposure.
        interactions: Add the product of each pair of exposures.
        degree: Of the polynomial in each continuous exposure.
        draws: Of the coefficients, for intervals. By default 2,000, shared among the imputations.
    """

    name = "glm"
    designs = ex.DESIGNS

    modifiers: tuple[str, ...] = ex.settings.names(())
    interactions: bool = ex.settings.flag(False)
    degree: int = ex.settings.count(1)
    draws: int | None = ex.settings.count(None, least=2)

    def effect_modifiers(self, study: ex.Study) -> Collection[str]:
        return self.modifiers

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.modifiers, study.covariates, "covariate among `modifiers`:")
        if (width := self._design(study).width(study)) >= len(study):
            raise ex.InputError(
                f"`glm` would have {width} coefficients for only {len(study)} rows."
            )

    def _design(self, study: ex.Study) -> Design:
        return Design.of(study, self.degree, self.modifiers, self.interactions)

    def _draws(self, context: ex.Context) -> int:
        return self.draws or max(DRAWS // context.members, FEWEST_DRAWS)

    def memory(self, study: ex.Study, context: ex.Context) -> float:
        return self._design(study).memory(study, self._draws(context), context)

    def fit(self, study: ex.Study, context: ex.Context) -> LinearSurface:
        design, solve = self._design(study), sample_logistic if study.binary else _linear
        draws = solve(design.matrix(study.table), study, self._draws(context), context)
        return LinearSurface(design, draws, study.binary)


def _linear(matrix: Array, study: ex.Study, draws: int, context: ex.Context) -> Array:
    """Least squares, with Student draws from a covariance that allows unequal noise (HC3).

    In a survey it is the fit to the population, and the covariance is the design's.
    """
    (rows, width), outcome, centre = matrix.shape, study.outcomes, study.outcomes.mean()
    weighted = matrix * study.weights[:, None] if study.weighted else matrix
    ridge = np.eye(width) / PRIOR_SD**2
    inverse = np.linalg.inv(weighted.T @ matrix + ridge)
    influence = weighted @ inverse
    best = (outcome - centre) @ influence
    residual, left = outcome - centre - matrix @ best, 1 - (influence * matrix).sum(axis=1)
    # A row that is fitted exactly, such as a level's only one, has no residual to speak for it.
    noise = np.sqrt(residual @ residual / max(rows - width, 1))
    influence *= np.where(left > 1e-4, residual / np.maximum(left, 1e-4), noise)[:, None]
    sampling = study.covariance(influence) if study.surveyed else influence.T @ influence
    covariance = sampling + noise**2 * inverse @ ridge @ inverse
    best[0] += centre
    (variances, axes), rng = np.linalg.eigh(covariance), context.rng()
    normal = rng.standard_normal((draws, width)) * np.sqrt(variances.clip(0)) @ axes.T
    degrees = max(min(rows - width, study.degrees), 1)
    return np.vstack([best, best + normal / np.sqrt(rng.chisquare(degrees, (draws, 1)) / degrees)])
