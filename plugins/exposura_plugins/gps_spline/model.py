"""The `gps_spline` model."""

import attrs
import numpy as np
import pandas as pd
from scipy.special import logit

import exposura as ex
from exposura import Array
from exposura_plugins.arms import Propensity, trim_field

from .smoothing import means_and_slopes, smooth
from .spline import Spline, shift_covariance

DRAWS, FEWEST_DRAWS = 1000, 200


@attrs.frozen(eq=False)
class SplineSurface(ex.Surface):
    """Right only on average, so all of its uncertainty is put in `shifts`, draws x arms."""

    exposure: ex.Column
    propensity: ex.Predictor
    spline: Spline
    coefficients: Array
    shifts: Array
    centre: float
    spread: float | None  # None under the logit link
    point_first = True

    def predict(self, rows: pd.DataFrame) -> Array:
        arms = self.exposure.codes(rows[self.exposure.name])
        matrix = self.spline.matrix(self.spline.points(self.propensity.predict(rows)), arms)
        linear = matrix @ self.coefficients + self.shifts[:, arms]
        return means_and_slopes(self.centre + (self.spread or 1) * linear, self.spread is None)[0]

    def describe(self) -> str:
        return f"A penalised spline of the scores, with {len(self.coefficients)} coefficients."


@attrs.frozen(kw_only=True)
class GPSSpline(ex.OutcomeModel):
    """An effect for each arm, plus a penalised spline of the propensity scores (RAMS).

    It gives average effects only.

    Args:
        propensity: The learner of the scores. By default, the analysis' own.
        trim: Set scores beyond this share of either end to that limit; true is 5%.
        folds: For cross-fitting the scores. By default 5, or 1 for a learner that does not overfit.
        draws: For intervals. By default 1,000, shared among the imputations.
    """

    name = "gps_spline"
    exposure_kinds = ("binary", "categorical", "ordered")
    conditional = False
    needs = ("propensity",)

    propensity: ex.NuisanceLearner | None = ex.component_field("learner")
    trim: float = trim_field()
    folds: int | None = ex.settings.count(None)
    draws: int | None = ex.settings.count(None, least=20)

    def check(self, study: ex.Study) -> None:
        if len(study.exposures) > 1:
            raise ex.InputError("`gps_spline` takes one exposure. List the others as covariates.")

    def fit(self, study: ex.Study, context: ex.Context) -> SplineSurface:
        learner, name = self.propensity or ex.default("propensity"), study.exposures[0]
        propensity = Propensity.of(study, name, learner, self.folds, context)
        propensity = attrs.evolve(propensity, chances=propensity.fitted.predict(study.table))
        spline, outcomes = Spline.of(propensity, self.trim), study.outcomes
        centre, spread = outcomes.mean(), outcomes.std()
        offset = float(logit(centre)) if study.binary else 0.0
        outcomes = outcomes if study.binary else (outcomes - centre) / spread
        matrix = spline.matrix(spline.points(propensity.chances), propensity.arms)
        penalties = [np.pad(one, (len(spline.scores), 0)) for one in spline.basis.penalties()]
        fitted = smooth(matrix, outcomes, offset, penalties, study.binary)
        covariance = shift_covariance(propensity, spline, fitted, outcomes, offset)
        draws = self.draws or max(DRAWS // context.members, FEWEST_DRAWS)
        shifts = np.pad(
            ex.normal_draws(covariance, draws, context.rng("draws")).T, ((1, 0), (0, 0))
        )
        link = (offset, None) if study.binary else (centre, spread)
        return SplineSurface(
            study.columns[name], propensity.fitted, spline, fitted.coefficients, shifts, *link
        )
