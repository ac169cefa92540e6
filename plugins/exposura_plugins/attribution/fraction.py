"""The `attributable_fraction` estimand."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from . import figures
from .base import RiskFactors, as_shares
from .profile import Profile, lowest_risk, split_rows

FEWEST_CASES = 5  # in each part of a split
MOST_CORRECTED = 0.2  # of a risk ratio
SENSITIVITY = (0.25, 0.5, 1, 2, 4)  # times the odds of the prevalence


@attrs.frozen(kw_only=True)
class AgainstProfile(RiskFactors):
    """A base for estimands that compare everyone's exposures with a low-risk profile.

    Args:
        profile: A value for each of some exposures, or any intervention. By default it is
            constructed: each exposure gets its high or low value, or the level, of least risk.
        split: The share of rows that constructs it. The model is fitted to the rest for the
            estimate, which the choice would otherwise inflate. 0 uses all rows for both.
    """

    profile: ex.Intervention | Mapping[str, Any] | None = attrs.field(
        default=None,
        validator=attrs.validators.optional(
            attrs.validators.instance_of((ex.Intervention, Mapping))
        ),
    )
    split: float = ex.settings.number(1 / 3, 0, 1, or_equal=True)

    def check(self, study: ex.Study) -> None:
        if self.profile is not None:
            Profile.of(self.profile, study).apply(study.table, study)
            return
        fewer = min(study.outcomes.sum(), len(study) - study.outcomes.sum())
        if self.split and fewer * min(self.split, 1 - self.split) < FEWEST_CASES:
            raise ex.InputError(
                f"With only {fewer:.0f} rows in one outcome, none can be spared to construct a "
                "low-risk profile. Give one as `profile`."
            )

    def settle(self, fit: ex.Fit, context: ex.Context) -> tuple[ex.Fit, Profile, str]:
        """The fit to estimate from, the profile, and a note of where that came from."""
        if self.profile is not None:
            return fit, Profile.of(self.profile, fit.study), ""
        candidates = {name: self.values_of(fit.study, name) for name in fit.study.exposures}
        if not self.split:
            note = "The profile was chosen on the same rows, which inflates the fraction."
            return fit, Profile(ex.Set(lowest_risk(fit, candidates, context))), note

        def choose_and_refit(context: ex.Context) -> tuple[ex.Fit, Profile]:
            first = split_rows(fit.study, self.split, context.rng("split"))
            chooser = ex.fit_to_part(fit, first, context.child("choose"))
            chosen = lowest_risk(chooser, candidates, context)
            usual = AttributableFraction(prevalences=(), converge=self.converge)
            until = attrs.evolve(self if self.converge else usual, profile=ex.Set(chosen))
            rest = ex.fit_to_part(fit, ~first, context.child("estimate"), until)
            return rest, Profile(ex.Set(chosen))

        waited = self.converge and repr(self)
        rest, profile = fit.once(("profile", self.split, self.quantiles), choose_and_refit, waited)
        note = f"The profile was chosen on {self.split:.0%} of the rows, and the rest estimate it."
        return rest, profile, note

    def among_cases(self, risks: Array, rows: pd.DataFrame, study: ex.Study) -> Array:
        """Weights that turn an average over the population into one over its cases."""
        if not self.approximation:
            return risks
        return np.broadcast_to(rows[study.outcome].to_numpy() / study.weights_of(rows), risks.shape)

    def unbiased(self, parts: ex.Draws) -> ex.Draws:
        """Parts of a constructed profile's fraction, less the bias of a point fit.

        With every exposure at an extreme, the risk ratio is so noisy that it is too high on
        average. Its replicates are too high by the same factor.
        """
        if self.profile is not None or not parts.point_first:
            return parts
        values = parts.resampled.copy()
        excess = np.nanmean(values[..., 1:], axis=-1) - values[..., 0]
        ratio = 1 - values[..., 0].sum(axis=0)
        share = ratio / (ratio - excess.sum(axis=0))
        values[..., 0] -= excess * share * MOST_CORRECTED / np.maximum(1 - share, MOST_CORRECTED)
        return attrs.evolve(parts, resampled=values)

    def findings(self, profile: Profile, *parts: Any) -> ex.Findings:
        final = self.profile is None and self.split > 0
        target = attrs.evolve(self, profile=profile.change)
        return attrs.evolve(ex.Findings(*parts), final=final, target=target)


@attrs.frozen(kw_only=True)
class AttributableFraction(AgainstProfile):
    """The share of cases, and of each person's risk, that a low-risk profile would avert.

    Args:
        prevalences: In a case-control study, those to repeat the estimate at. By default, from a
            quarter to four times the study's own.
    """

    name = "attributable_fraction"
    outcome_kinds = ("binary",)
    steers = True

    prevalences: tuple[float, ...] | None = attrs.field(
        default=None, converter=attrs.converters.optional(as_shares)
    )

    def check(self, study: ex.Study) -> None:
        AgainstProfile.check(self, study)
        if self.prevalences and (study.design == "cohort" or self.approximation):
            raise ex.InputError(
                "`prevalences` is for the exact fraction of a case-control study; no other "
                "depends on an assumed prevalence."
            )

    def _prevalences(self, study: ex.Study) -> list[float]:
        if self.prevalences is not None or self.approximation or not study.prevalence:
            return sorted(self.prevalences or ())
        return [float(ex.scale_odds(np.array([study.prevalence]), k)[0]) for k in SENSITIVITY]

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        fit, profile, note = self.settle(fit, context)
        study, prevalences = fit.study, self._prevalences(fit.study)

        def risks(member: ex.Member, rows: pd.DataFrame) -> Array:
            return member.predict_each([rows, profile.apply(rows, study)])

        def averaged(member: ex.Member, rows: pd.DataFrame) -> Array:
            observed, low = both = risks(member, rows)
            weights = self.among_cases(observed, rows, study)
            others = [_at_prevalence(both, rows, study, other) for other in prevalences]
            return np.array([[weights, weights * self.ratio(low, observed)], *others])

        def fractions(member: ex.Member, rows: pd.DataFrame) -> Array:
            return 1 - self.ratio(*risks(member, rows)[::-1])

        means = fit.average(averaged, context, quantities=2 + 2 * len(prevalences))
        shares = ex.Draws.stack([self.unbiased(1 - m[1:] / m[0])[0] for m in means])
        about = self.noted(fit.describe(ex.Observed(), profile), study, note)
        found = fit.estimate(shares[0], scale="share", **about)
        columns = {"scale": "share", "case": study.outcomes == 1, "population": found.estimate}
        tables: dict[str, Any] = {"rows": lambda: fit.per_row(fractions, context).assign(**columns)}
        drawings: dict[str, ex.Drawing] = {"rows": partial(figures.fractions, study=study)}
        if prevalences:
            summary = shares[1:].summary(fit.level)
            tables["sensitivity"] = pd.DataFrame({"prevalence": prevalences}).join(summary)
            drawings["sensitivity"] = figures.sensitivity
        return self.findings(profile, [found], tables, drawings)


def _at_prevalence(risks: Array, rows: pd.DataFrame, study: ex.Study, prevalence: float) -> Array:
    """Risks whose usual average is the one in a population with another prevalence."""
    control, case = change = study.stratum_weights(prevalence) / study.stratum_weights()
    return ex.scale_odds(risks, case / control) * change[rows[study.outcome].to_numpy(int)]
