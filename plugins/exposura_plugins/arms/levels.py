"""The `level_effects` estimand."""

from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array
from exposura_plugins.effects import held
from exposura_plugins.learners import Regression

from .base import ArmEffects
from .overlap import lacking_overlap, overlap_table
from .propensity import Propensity

OVERLAP = Regression(splines=True, penalty=1.0)


@attrs.frozen(kw_only=True)
class LevelEffects(ArmEffects):
    """The model's mean outcome with everyone in each arm, and the contrasts between arms.

    Args:
        exposures: Whose levels to compare. By default, all that have levels.
        others: Hold the other exposures at this level, or at a level for each of some.
        discard: Leave out those whose outcome in another arm is less certain than that of anyone
            in their own. The table `discarded` lists them.
    """

    name = "level_effects"
    exposure_kinds = ex.Estimand.exposure_kinds
    steers = relative = True

    exposures: tuple[str, ...] | None = ex.settings.names()
    others: Any = None
    discard: bool = ex.settings.flag(False)

    def names(self, study: ex.Study) -> tuple[str, ...]:
        return self.exposures or tuple(n for n in study.exposures if study.columns[n].levels)

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.exposures or (), study.exposures, "exposure in `exposures`:")
        names = self.names(study) or study.exposures
        if continuous := [name for name in names if not study.columns[name].levels]:
            raise ex.InputError(
                f"'level_effects' compares arms, but {ex.listing(continuous)} is continuous. Use "
                "'average_effect', list it under `categorical`, or cut it with a mapping."
            )
        ArmEffects.check(self, study)
        for name in names:
            self._held(study, name).apply(study.table[:1], study)

    def check_model(self, model: ex.OutcomeModel, study: ex.Study) -> None:
        if self.discard and not model.conditional:
            raise ex.InputError(
                f"The model {model.name!r} has no uncertainty by row to `discard` by."
            )

    def _held(self, study: ex.Study, name: str) -> ex.Intervention:
        levels = held(self.others, study, name)
        return ex.Set(levels) if levels else ex.Observed()

    def _means(self, study: ex.Study, name: str, member: ex.Member, rows: pd.DataFrame) -> Array:
        """Levels x draws x rows. A level that no one can be given stays as observed."""
        rows, column = self._held(study, name).apply(rows, study), study.columns[name]
        arms = (ex.Set({name: v}) if v in column.targets else ex.Observed() for v in column.levels)
        return member.predict_each([arm.apply(rows, study) for arm in arms])

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        found = [self._compare(fit, name, context) for name in self.names(fit.study)]
        estimates = [one for own, _ in found for one in own]
        findings = self.findings(fit.study, estimates, [tables for _, tables in found])
        return attrs.evolve(findings, target=attrs.evolve(self, discard=False))

    def _compare(
        self, fit: ex.Fit, name: str, context: ex.Context
    ) -> tuple[list[ex.Estimate], dict[str, pd.DataFrame]]:
        study = fit.study
        aim, values = self.aim(study, name), partial(self._means, study, name)
        scores = fit.once(("overlap", name), partial(Propensity.of, study, name, OVERLAP, 1))
        levels, kept = len(study.columns[name].levels), np.ones(len(study), bool)
        tables, rest = {"overlap": overlap_table(scores)}, self._held(study, name)
        notes = [] if rest == ex.Observed() else [f"With {rest.describe(study)}."]
        if self.discard:
            spreads = fit.per_row(values, context, quantities=levels)["se"].to_numpy()
            kept = within_support(spreads.reshape(levels, -1).T, scores.arms)
            dropped = ~kept & (aim is None or scores.arms == aim)
            tables["discarded"] = tables["overlap"][: len(study)].iloc[dropped, :3]
            counts = tables["discarded"]["arm"].value_counts().items()
            where = ", ".join(f"{count:,} of {arm}" for arm, count in counts)
            notes.append(
                f"Discarded {where}: the population changes." if where else "Discarded no one."
            )

        def whom(member: ex.Member) -> NDArray[np.bool_]:
            arms = study.columns[name].codes(member.study.table[name])
            return (kept & (aim is None or arms == aim))[None]

        means = fit.average(values, context, whom, levels)[0]
        lacking = lacking_overlap(scores, aim, kept) | _never_together(fit, name, rest)
        subgroup = "not discarded" * (not kept.all())
        return self.estimates(fit, name, means, lacking, tuple(notes), subgroup=subgroup), tables


def _never_together(fit: ex.Fit, name: str, rest: ex.Intervention) -> dict[int, str]:
    """The arms that lie outside the data when the other exposures are held."""
    column = fit.study.columns[name]
    return {
        column.levels.index(
            arm
        ): f"With {name} = {ex.show(arm)}, these levels are outside the data."
        for arm in (() if rest == ex.Observed() else column.targets)
        if not fit.describe(rest & ex.Set({name: arm}))["supported"]
    }


def within_support(spreads: Array, arms: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Hu and others' rule (2020), from rows x arms of posterior SDs."""
    largest = pd.Series(spreads[np.arange(len(arms)), arms]).groupby(arms).transform("max")
    return spreads.max(axis=1) <= largest.to_numpy()
