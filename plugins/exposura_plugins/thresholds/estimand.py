"""The `regional_effect` estimand."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from . import reporting
from .candidates import Candidates, placed
from .cells import MOST_CELLS, share_excluded
from .effects import Applied, apply_rule, share_below
from .rules import DEPTH_FOLDS, Finder
from .scoring import MOST_BELOW, NULL_DRAWS

MOST_WORK = 1.5e12  # sums of single values: about an hour
LEARNER_WORK = 5000  # of those, for one row of one fit
LEAST_INSIDE = 5


def _as_region(given: Any) -> ex.Region | None:
    return None if given is None else ex.Region.of(given)


def _as_cuts(given: Any) -> Any:
    counted = isinstance(given, int) and not isinstance(given, bool) and given > 0
    if isinstance(given, Mapping):
        given = {name: np.atleast_1d(np.array(at, object)).tolist() for name, at in given.items()}
    if not (counted or given == "all" or isinstance(given, dict) and given and all(given.values())):
        raise ex.InputError(
            f'`cuts` must be a number, "all", or limits such as {{ lead = [2, 5] }}; not {given!r}.'
        )
    return given


@attrs.frozen(kw_only=True)
class RegionalEffect(ex.Estimand):
    """The change in mean outcome if everyone's exposures lay in a region: a given one, or the best.

    Args:
        region: A rule such as "lead <= 5 and zinc > 2". By default, one is searched for.
        objective: Whether that should make the outcome least ("min") or greatest ("max").
        cuts: The candidates: at most so many quantiles of each exposure, "all" of its values, or
            limits for each of some exposures.
        folds: For cross-estimation. A given region may have 1, which fits its learners to all rows.
        widen: The interval, by as much as the folds' rules differ. The paper does not.
        caution: A region scores its effect less so many standard errors.
        settle: Move each threshold to where the outcome changes most clearly, if that is as good.
        choose_depth: By cross-validation, up to the search's `max_depth`.
        scorer: A learner to fit for every candidate, in place of the quick smoother.
    """

    name = "regional_effect"
    needs = ("propensity", "regression", "search")
    exposure_kinds = ("continuous", "binary", "ordered")
    designs = ex.DESIGNS

    region: ex.Region | None = attrs.field(default=None, converter=_as_region)
    objective: str = ex.settings.choice("min", "max")
    cuts: int | str | Mapping[str, Any] = attrs.field(default=64, converter=_as_cuts)
    folds: int = ex.settings.count(10)
    widen: bool = ex.settings.flag(True)
    caution: float = ex.settings.number(2.0, or_equal=True)
    settle: bool = ex.settings.flag(True)
    choose_depth: bool = ex.settings.flag(False)
    scorer: ex.NuisanceLearner | None = ex.component_field("learner")

    def _given(self, study: ex.Study) -> ex.Region | None:
        return self.region and ex.Region(placed(cut, study) for cut in self.region.cuts)

    def check_fit(self, fit: ex.Fit) -> None:
        study = fit.study
        if len(study) < LEAST_INSIDE * self.folds:
            raise ex.InputError(f"{len(study)} rows are too few for {self.folds} `folds`.")
        if (count := study.cluster_count) < self.folds:
            raise ex.InputError(f"{count} clusters are too few for {self.folds} `folds`.")
        if region := self._given(study):
            _check_region(region, study, fit.search.positivity)
            return
        if self.folds == 1:
            raise ex.InputError(
                "A search needs at least 2 `folds`: one to find a rule, one to try it."
            )
        candidates = Candidates.of(study, self.cuts)
        searches = 1 + self.choose_depth * DEPTH_FOLDS * fit.search.max_depth
        cuts, steps = len(candidates.cuts), fit.search.size(len(candidates.cuts))
        quick = NULL_DRAWS * (len(study) * len(candidates.thresholds) + cuts * MOST_CELLS) / 2
        work = (
            steps
            * self.folds
            * searches
            * (cuts * len(study) * LEARNER_WORK if self.scorer else quick)
        )
        if work > MOST_WORK:
            raise ex.InputError(
                f"This search could score {steps * cuts:,} regions in each fold: {cuts:,} cuts, "
                f"to depth {fit.search.max_depth}, on {len(study):,} rows. Lower `max_depth` or "
                f"`cuts`, or use {'no `scorer`' if self.scorer else 'the `greedy` search'}."
            )

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        study, given = _mixed(fit), self._given(fit.study)
        labels = [study.outcomes * study.binary, *([given.contains(study.table)] if given else [])]
        folds = ex.make_folds(self.folds, context.rng("folds"), *labels, clusters=study.clusters)
        training = [
            study.take(np.flatnonzero((folds != fold) | (self.folds == 1)))
            for fold in range(self.folds)
        ]
        rules: list[Any] = [given] * self.folds
        if not given:
            find = self._finder(fit).find
            rules = list(context.child("search").map(find, training, "Searching", remote=True))
            if not all(rules):
                return reporting.no_region(
                    rules, f"{sum(map(bool, rules))} of {self.folds} folds found one"
                )

        bare = fit.without_surfaces()

        def apply(fold: int, context: ex.Context) -> Applied:
            return apply_rule(
                bare, training[fold], rules[fold], np.flatnonzero(folds == fold), context
            )

        effects = context.map(apply, range(self.folds), "Estimating the effect", remote=True)
        applied = dict(enumerate(effects))
        if given:
            bound = fit.search.positivity
            _check_positivity(given, share_below(fit, applied, bound), bound)
        return reporting.findings(fit, applied, context, self.widen, searched=not given)

    def _finder(self, fit: ex.Fit) -> Finder:
        candidates, sign = Candidates.of(fit.study, self.cuts), 1 if self.objective == "max" else -1
        how = self.caution, self.settle, self.choose_depth, self.scorer
        return Finder(candidates, fit.search, sign, *how)


def _mixed(fit: ex.Fit) -> ex.Study:
    """Each row from the members in turn, so that one search and one fit speak for them all."""
    count, own = len(fit.members), np.arange(len(fit.study))
    stacked = pd.concat([member.study.table for member in fit.members])
    return fit.study.with_table(stacked.iloc[own % count * len(own) + own])


def _check_region(region: ex.Region, study: ex.Study, bound: float) -> None:
    inside = region.contains(study.table)
    if min(inside.sum(), (~inside).sum()) < LEAST_INSIDE:
        raise ex.InputError(
            f"The region {region} holds {inside.sum():,} of {len(study):,} rows. At least "
            f"{LEAST_INSIDE} must be inside it, and as many outside."
        )
    _check_positivity(region, share_excluded(study, region, bound), bound)


def _check_positivity(region: ex.Region, below: float, bound: float) -> None:
    if below > MOST_BELOW:
        raise ex.InputError(
            f"The region {region} fails positivity: given their covariates, {below:.0%} of people "
            f"have under a {100 * bound:g}% chance of being in it. Widen it, or restrict the study."
        )
