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


@ex.savable
@attrs.frozen(eq=False)
class SplineSurface(ex.Surface):
    """Right only on average, so `shifts`, draws x arms, carry the uncertainty of the averages."""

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
        linear = self.coefficients @ matrix.T + self.shifts[:, arms]
        return means_and_slopes(self.centre + (self.spread or 1) * linear, self.spread is None)[0]

    def describe(self) -> str:
        assumed = " Each arm's odds ratio is taken to be the same at all scores."
        return "A penalised spline of the scores." + assumed * (not self.spline.varying)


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
    designs = ex.DESIGNS

    propensity: ex.NuisanceLearner | None = ex.component_field("learner")
    trim: float = trim_field()
    folds: int | None = ex.settings.count(None)
    draws: int | None = ex.settings.count(None, least=20, most=100_000)

    def check(self, study: ex.Study) -> None:
        if len(study.exposures) > 1:
            raise ex.InputError("`gps_spline` takes one exposure. List the others as covariates.")

    def memory(self, study: ex.Study, context: ex.Context) -> float:
        """Several copies of a matrix with about 25 columns, for each arm if effects may vary."""
        arms = 1 if study.binary else len(study.columns[study.exposures[0]].levels)
        return 1600.0 * arms * len(study) * min(context.members, context.workers)

    def fit(self, study: ex.Study, context: ex.Context) -> SplineSurface:
        learner, name = self.propensity or ex.default("propensity"), study.exposures[0]
        propensity = Propensity.of(study, name, learner, self.folds, context)
        propensity = attrs.evolve(propensity, chances=propensity.fitted.predict(study.table))
        spline, (outcomes, centre, spread) = Spline.of(propensity, self.trim), _scaled(propensity)
        matrix = spline.matrix(spline.points(propensity.chances), propensity.arms)
        offset = centre if study.binary else 0.0
        fitted = smooth(
            matrix, outcomes, offset, spline.penalties(), study.binary, study.survey_weights
        )
        averages, covariance = shift_covariance(propensity, spline, fitted, outcomes, offset)
        count, rng = self.draws or max(DRAWS // context.members, FEWEST_DRAWS), context.rng("draws")
        shifts, coefficients = np.zeros((1 + count, len(covariance))), fitted.coefficients[None]
        degrees = study.degrees if study.surveyed else None
        shifts[1:] = ex.normal_draws(covariance, count, rng, degrees).T
        if spline.varying:  # the curves' errors matter for an ATT; the shifts stand for their means
            noise = np.std(outcomes - matrix @ fitted.coefficients)
            errors = noise * rng.normal(size=(1 + count, matrix.shape[1]))
            errors = errors @ np.linalg.cholesky(fitted.inverse).T
            errors[0] = 0
            shifts, coefficients = shifts - errors @ averages.T, coefficients + errors
        column = study.columns[name]
        return SplineSurface(
            column, propensity.fitted, spline, coefficients, shifts, centre, spread
        )


def _scaled(propensity: Propensity) -> tuple[Array, float, float | None]:
    """Standardised outcomes, with their centre and spread; or events, with the logit of their mean.

    An arm with no events, or nothing else, gets half of one, as under Jeffreys' prior.
    """
    outcomes, arms = propensity.study.outcomes, propensity.arms
    if not propensity.study.binary:
        return (outcomes - outcomes.mean()) / outcomes.std(), outcomes.mean(), outcomes.std()
    rows, events = np.bincount(arms)[arms], np.bincount(arms, outcomes)[arms]
    outcomes = np.where(events % rows == 0, (events + 0.5) / (rows + 1), outcomes)
    return outcomes, float(logit(outcomes.mean())), None
