"""The `heterogeneity_importance` and `exposure_importance` estimands."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

from . import figures
from .blocking import ROUNDING, Question, blocked_variances, varies_clearly
from .donors import find_donors
from .levels import across_levels
from .separable import separable_variances

MOST_FOR_KERNEL = 8


@attrs.frozen(kw_only=True)
class Importance(ex.Estimand):
    """A variance, and the share of it that cannot be explained without each column or group."""

    conditional = True
    what: ClassVar[str]
    unclear: ClassVar[str]

    groups: Mapping[str, tuple[str, ...]] = ex.settings.groups()
    method: str = ex.settings.choice("regression", "independence", "kernel")

    @abstractmethod
    def questions(self, study: ex.Study) -> list[Question]: ...

    def singles(self, fit: ex.Fit) -> Sequence[str]:
        return self.questions(fit.study)[0].varied

    def check(self, study: ex.Study) -> None:
        varied = self.questions(study)[0].varied
        if self.method == "kernel" and len(varied) > MOST_FOR_KERNEL:
            raise ex.InputError(
                f'Among {len(varied)} columns no rows are near enough for "kernel", which '
                f'takes at most {MOST_FOR_KERNEL}. Use "regression".'
            )
        ex.settings.check_groups(self.groups, varied)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        flags, singles = fit.study.indicators, self.singles(fit)
        paired = {flags[name] for name in singles if name in flags}
        groups = {name: (name,) for name in singles if name not in paired} | dict(self.groups)
        for name, columns in groups.items():  # a column and the flag of its gaps go together
            groups[name] = (*columns, *(flags[n] for n in columns if flags.get(n) in singles))
        pooled = attrs.evolve(context, members=len(fit.members))
        variances = fit.pool(lambda member: self._variances(fit, member, groups, pooled))
        estimates, tests, negligible = [], [], ROUNDING * fit.study.outcomes.var()
        for number, question in enumerate(self.questions(fit.study)):
            about = self._about(fit, question, clear := varies_clearly(fit, question, context))
            total = variances[number, 0].map(lambda v: np.where(v > negligible, v, np.nan))
            shares = np.minimum(variances[number, 1:] / total, 1)
            estimates.append(fit.estimate(variances[number, 0], scale="variance", **about))
            estimates += [
                fit.estimate(shares[position], scale="share", variable=name, **about)
                for position, name in enumerate(groups)
            ]
            pairs = _pairwise(shares, list(groups), fit.level, clear)
            tests.append(pairs.assign(reference=about["reference"]))
        rows = pd.DataFrame([estimate.row() for estimate in estimates])
        tables = {
            "shares": rows.drop(columns=["subgroup", "intervention"]),
            "tests": pd.concat(tests, ignore_index=True),
        }
        drawing = partial(figures.shares, what=self.what, study=fit.study)
        return ex.Findings(estimates, tables, {"shares": drawing})

    def across(self, levels: Mapping[str, ex.Findings], fit: ex.Fit) -> ex.Findings:
        return across_levels(levels, fit, self.what)

    def _about(self, fit: ex.Fit, question: Question, clear: bool) -> dict[str, Any]:
        about = {"reference": ""} | fit.describe(reference=question.reference)
        return about | {"note": f"{about['note']} {'' if clear else self.unclear}".strip()}

    def _variances(
        self,
        fit: ex.Fit,
        member: ex.Member,
        groups: Mapping[str, Sequence[str]],
        context: ex.Context,
    ) -> tuple[Array, Array]:
        questions, study = self.questions(fit.study), member.study

        def with_donors(columns: Sequence[str], context: ex.Context) -> tuple[Sequence[str], Any]:
            others = [name for name in questions[0].varied if name not in columns]
            return columns, find_donors(study, columns, others, self.method, context.rng())

        donors = list(context.map(with_donors, groups.values(), "Matching rows"))
        products = member.surface.products(study.exposures)
        references = [
            q.reference.apply(study.table[:1], fit.study) for q in questions if q.reference
        ]
        if references and products and products.linear and products.modifiers:
            return separable_variances(member, products, pd.concat(references), donors, context)
        resampled, fixed = zip(
            *(blocked_variances(member, q, donors, context) for q in questions), strict=True
        )
        return np.array(resampled), np.array(fixed)


def _pairwise(shares: ex.Draws, names: list[str], level: float, clear: bool) -> pd.DataFrame:
    """The difference of every two shares. None counts as differing if the total may be zero."""
    first, second = np.triu_indices(len(names), k=1)
    if not len(first):
        return pd.DataFrame(columns=["first", "second", "differs"])
    table = (shares[first] - shares[second]).summary(level)
    table.insert(0, "first", np.take(names, first))
    table.insert(1, "second", np.take(names, second))
    return table.assign(differs=clear & ((table["lower"] > 0) | (table["upper"] < 0)))


def _as_references(given: Any) -> tuple[ex.Intervention, ...]:
    several = given if isinstance(given, list | tuple) and given else [given]
    return tuple(map(ex.as_intervention, several))


@attrs.frozen(kw_only=True)
class HeterogeneityImportance(Importance):
    """How much the effect varies between people (φ), and each covariate's share of that (ψ).

    Args:
        reference: The exposures that effects are taken against, or a list of several.
        groups: Named sets of covariates, reported beside the single ones.
        method: How a covariate depends on the rest: "regression", "independence" or "kernel".
    """

    name = "heterogeneity_importance"
    what = "Variance of the effect between people"
    unclear = "No clear heterogeneity: the shares divide noise and should not be ranked."

    reference: tuple[ex.Intervention, ...] = attrs.field(
        default=ex.Quantile(0.25), converter=_as_references
    )

    def questions(self, study: ex.Study) -> list[Question]:
        return [Question(study.covariates, reference, study) for reference in self.reference]

    def singles(self, fit: ex.Fit) -> Sequence[str]:
        """A risk difference varies with whatever changes the risk, whether a modifier or not."""
        study = fit.study
        return study.covariates if study.binary else list(fit.model.effect_modifiers(study))

    def check(self, study: ex.Study) -> None:
        Importance.check(self, study)
        for reference in self.reference:
            rows = reference.apply(study.table, study)
            if free := [name for name in study.exposures if rows[name].nunique() > 1]:
                raise ex.InputError(
                    f"`reference` must fix every exposure, but leaves {ex.listing(free)} free."
                )

    def check_model(self, model: ex.OutcomeModel, study: ex.Study) -> None:
        if not (study.covariates if study.binary else model.effect_modifiers(study)):
            raise ex.InputError(
                f"The model {model.name!r} lets the effect vary with no covariate, so it has no "
                "heterogeneity to divide. Give the study covariates and the model `modifiers`."
            )


@attrs.frozen(kw_only=True)
class ExposureImportance(Importance):
    """How much the mean outcome varies with the exposures, and each exposure's share of that.

    Args:
        groups: Named sets of exposures, reported beside the single ones.
        method: How an exposure depends on the rest: "regression", "independence" or "kernel".
    """

    name = "exposure_importance"
    what = "Variance of the mean outcome over exposures"
    unclear = "No clear effect of the exposures: the shares divide noise and should not be ranked."

    def questions(self, study: ex.Study) -> list[Question]:
        return [Question(study.exposures, None, study)]
