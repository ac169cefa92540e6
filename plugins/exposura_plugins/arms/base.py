"""What the comparisons of arms share: which pairs, for whom, and how they are reported."""

import itertools
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from . import figures

MOST_ARMS = 12
FEW_EVENTS, FEW_ROWS = 10, 30


@attrs.frozen(kw_only=True)
class ArmEffects(ex.Estimand):
    """A base for estimands that give each arm's mean, and compare every two.

    Each exposure is taken in turn, with the others as observed.

    Args:
        target: Average over those who had this arm (the ATT), instead of everyone (the ATE).
        reference: The arm that goes second in its comparisons. By default, earlier levels do.
    """

    exposure_kinds: ClassVar[Collection[str]] = ("binary", "categorical", "ordered")

    target: Any = None
    reference: Any = None

    def names(self, study: ex.Study) -> tuple[str, ...]:
        """The exposures whose arms are compared."""
        return study.exposures

    def check(self, study: ex.Study) -> None:
        for name in self.names(study):
            arms = study.columns[name].targets
            if not 2 <= len(arms) <= MOST_ARMS:
                raise ex.InputError(
                    f"{self.name!r} compares 2 to {MOST_ARMS} arms, but {name!r} has {len(arms)}."
                )
            for setting in ("target", "reference"):
                if (arm := getattr(self, setting)) is not None:
                    ex.require_known([arm], arms, f"`{setting}` arm of {name!r}")

    def aim(self, study: ex.Study, name: str) -> int | None:
        """The number of the target's level."""
        return None if self.target is None else study.columns[name].levels.index(self.target)

    def pairs(self, study: ex.Study, name: str) -> list[tuple[int, int]]:
        """The numbers of every two levels, with the steps first if they are ordered."""
        column = study.columns[name]
        arms = list(map(column.levels.index, column.targets))
        pairs = list(itertools.combinations(arms, 2))
        pairs.sort(key=lambda pair: (pair[1] - pair[0]) * column.ordered)
        return [(a, b) if column.levels[b] == self.reference else (b, a) for a, b in pairs]

    def estimates(
        self,
        fit: ex.Fit,
        name: str,
        means: ex.Draws,
        lacking: Mapping[int, str],
        notes: tuple[str, ...] = (),
        more: pd.DataFrame | None = None,
        subgroup: str = "",
    ) -> list[ex.Estimate]:
        """From the mean at each level. `lacking` tells of the arms that some could not have had."""
        study, column = fit.study, fit.study.columns[name]
        words, few = list(map(ex.show, column.levels)), _small_arms(study, name)
        aim = self.aim(study, name)
        whom = ["" if aim is None else f"{name} = {words[aim]}", subgroup]

        def about(*arms: int) -> dict[str, Any]:
            own = [told[arm] for told in (lacking, few) for arm in arms if arm in told]
            return dict(
                zip(("intervention", "reference"), (words[a] for a in arms), strict=False)
            ) | {
                "subgroup": ", ".join(filter(None, whom)),
                "variable": name,
                "supported": not any(arm in lacking for arm in arms),
                "note": " ".join(filter(None, [*own, *notes])),
            }

        estimates = []
        for one, other in self.pairs(study, name):
            sides = means[one], means[other]
            scales = (
                ex.risk_contrasts(*sides, study)
                if study.binary
                else {"difference": sides[0] - sides[1]}
            )
            estimates += [fit.estimate(v, scale=s, **about(one, other)) for s, v in scales.items()]
        for arm in map(column.levels.index, () if study.ratios_only else column.targets):
            own = {} if more is None else more.iloc[arm].to_dict()
            estimates.append(fit.estimate(means[arm], scale="mean", more=own, **about(arm)))
        return estimates

    def findings(
        self, study: ex.Study, estimates: list[ex.Estimate], parts: list[dict[str, pd.DataFrame]]
    ) -> ex.Findings:
        """With the tables of all the exposures joined, and the figures of those that have one."""
        rows = pd.DataFrame([one.row() for one in estimates if one.scale != "mean"])
        tables = {"effects": rows} | {
            key: pd.concat([part[key] for part in parts], ignore_index=True) for key in parts[0]
        }
        drawn = [key for key in tables if key in figures.DRAWINGS and len(tables[key])]
        drawings = {key: partial(figures.DRAWINGS[key], study=study) for key in drawn}
        return ex.Findings(estimates, tables, drawings)


def _small_arms(study: ex.Study, name: str) -> dict[int, str]:
    column = study.columns[name]
    arms = column.codes(study.table[name])
    counts = np.bincount(arms, study.outcomes if study.binary else None, len(column.levels))
    what, few = ("event", FEW_EVENTS) if study.binary else ("row", FEW_ROWS)
    return {
        arm: f"Arm {ex.show(column.levels[arm])} has "
        + (f"only {count} {what}{'s' * (count > 1)}." if count else f"no {what}s.")
        for arm, count in enumerate(map(int, counts))
        if count < few
    }
