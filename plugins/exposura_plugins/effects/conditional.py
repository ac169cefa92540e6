"""The `conditional_effect` estimand."""

from functools import partial
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex

from . import figures
from .average import QUARTILES, Contrast
from .steps import held, steps_of
from .subgroups import pairs, subgroups


@attrs.frozen
class ConditionalEffect(Contrast):
    """The effect for each row, and for subgroups with the differences between them.

    The table `rows` holds the effect for each row, and the headline their population average.

    Args:
        by: Covariates to form subgroups by, one at a time.
        bins: How many subgroups a continuous covariate gives.
        rows: New rows to fill that table with, in place of the study's. They need the covariates,
            and those exposures that the interventions do not fix.
        steps: In place of one contrast, each level against the one before, for these exposures;
            true for all.
        others: With `steps`, hold the other exposures at this level, or at a level for each.
    """

    name = "conditional_effect"
    steers = conditional = relative = True

    by: tuple[str, ...] = ex.settings.names((), kw_only=True)
    bins: int = ex.settings.count(3, least=2, most=256, kw_only=True)
    rows: pd.DataFrame | None = attrs.field(
        default=None,
        kw_only=True,
        eq=False,
        repr=False,
        validator=attrs.validators.optional(attrs.validators.instance_of(pd.DataFrame)),
    )

    steps: Any = attrs.field(default=False, kw_only=True)
    others: Any = attrs.field(default=None, kw_only=True)

    def _steps(self, study: ex.Study) -> list[tuple["ConditionalEffect", dict[str, str]]]:
        """The single contrasts that are asked for, and the words that name each."""
        if self.steps is False:
            return [(self, {})]
        names = study.exposures if self.steps is True else ex.settings.as_names(self.steps)
        return [
            (attrs.evolve(self, intervention=high, reference=low, steps=False, others=None), words)
            for high, low, words in steps_of(study, names, self.others)
        ]

    def check(self, study: ex.Study) -> None:
        if not self._steps(study):
            raise ex.InputError("`steps` names no exposure.")
        if self.steps is False and self.others is not None:
            raise ex.InputError("`others` goes with `steps`. A contrast holds exposures by `set`.")
        if self.steps is not False and (self.intervention, self.reference) != QUARTILES:
            raise ex.InputError("Give either `steps`, or `intervention` and `reference`.")
        for one, _ in self._steps(study):
            one.sides(study.table, study)
        ex.require_known(self.by, study.covariates, "covariate in `by`:")

    def check_model(self, model: ex.OutcomeModel, study: ex.Study) -> None:
        if fixed := [name for name in self.by if name not in model.effect_modifiers(study)]:
            raise ex.InputError(
                f"The model {model.name!r} does not let the effect vary with {ex.listing(fixed)}, "
                "so it cannot compare those subgroups. List them in its `modifiers`."
            )

    def check_fit(self, fit: ex.Fit) -> None:
        if (rows := self._new_rows(fit.source, fit.study)) is not None:
            fit.prepare(fit.members[0], rows)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        steps = self._steps(fit.study)
        estimates = [
            _named(found, words, self._held_note(fit.study, words))
            for one, words in steps
            for found in one._averages(fit, context)
        ]

        def rows() -> pd.DataFrame:
            parts = (one._per_row(fit, context).assign(**words) for one, words in steps)
            return pd.concat(parts, ignore_index=True)

        if not self.by and self.steps is False:
            return ex.Findings(estimates, {"rows": rows})
        table = pd.DataFrame([one.row() for one in estimates if one.scale == estimates[0].scale])
        table = table[table["subgroup"].isin(chain(*self._divisions(fit, fit.study.table)))]
        tables: dict[str, Any] = {"rows": rows, "subgroups": table.reset_index(drop=True)}
        return ex.Findings(
            estimates, tables, {"subgroups": partial(figures.subgroups, study=fit.study)}
        )

    def _held_note(self, study: ex.Study, words: dict[str, str]) -> str:
        rest = held(self.others, study, words["variable"]) if words else {}
        return f"With {ex.Set(rest).describe(study)}." if rest else ""

    def _averages(self, fit: ex.Fit, context: ex.Context) -> list[ex.Estimate]:
        divisions = self._divisions(fit, fit.study.table)
        masks = {label: mask for division in divisions for label, mask in division.items()}

        def groups(member: ex.Member) -> NDArray[np.bool_]:
            own = self._divisions(fit, member.study.table)
            return np.array([mask for division in own for mask in division.values()])

        drawn = fit.average(lambda member, rows: self.values(fit, member, rows), context, groups)
        averages = {label: drawn[position] for position, label in enumerate(masks)}
        estimates = []
        for labels in map(list, divisions):
            about_each = {
                label: fit.describe_within(masks[label], self.intervention, self.reference)
                for label in labels
            }
            for label in labels:
                estimates += self.estimates(
                    fit, averages[label], subgroup=label, **about_each[label]
                )
            for later, earlier in pairs(len(labels)):
                both = labels[later], labels[earlier]
                about = min((about_each[label] for label in both), key=lambda a: a["supported"])
                estimates += self._compare(fit, averages, *both, about)
        return estimates

    def _divisions(self, fit: ex.Fit, rows: pd.DataFrame) -> list[dict[str, NDArray[np.bool_]]]:
        everyone = {"": np.ones(len(rows), bool)}
        return [everyone, *(subgroups(fit.study, rows, name, self.bins) for name in self.by)]

    def _compare(
        self,
        fit: ex.Fit,
        averages: dict[str, ex.Draws],
        one: str,
        other: str,
        about: dict[str, Any],
    ) -> list[ex.Estimate]:
        """The difference of two subgroups' differences, and the ratios of their ratios."""
        first, second = self.scales(fit, averages[one]), self.scales(fit, averages[other])
        compared = {scale: first[scale] / second[scale] for scale in first}
        if "difference" in compared:
            compared["difference"] = first["difference"] - second["difference"]
        return [
            fit.estimate(draws, scale=scale, subgroup=f"{one} vs {other}", **about)
            for scale, draws in compared.items()
        ]

    def _new_rows(self, source: ex.Study, study: ex.Study) -> pd.DataFrame | None:
        """The rows given, with stand-ins for absent exposures that all interventions overwrite."""
        if self.rows is None:
            return None
        sides = [side for one, _ in self._steps(study) for side in one.sides(study.table, study)]
        fixed = [n for n in study.exposures if all(side[n].nunique() == 1 for side in sides)]
        spare = source.exposures if len(fixed) == len(study.exposures) else fixed
        absent = [name for name in source.exposures if name in spare and name not in self.rows]
        return source.conform(self.rows.assign(**{name: source.typical(name) for name in absent}))

    def _per_row(self, fit: ex.Fit, context: ex.Context) -> pd.DataFrame:
        def effects(member: ex.Member, rows: pd.DataFrame) -> NDArray[np.float64]:
            return np.stack(list(self.scales(fit, self.values(fit, member, rows)).values()))

        rows, scales = self._new_rows(fit.source, fit.study), list(self.scales(fit, np.ones(2)))
        table = fit.per_row(effects, context, rows)
        table.insert(1, "scale", np.repeat(scales, len(table) // len(scales)))
        rows = fit.study.table if rows is None else fit.prepare(fit.members[0], rows)
        inside = np.ones(len(rows), bool)
        for action in (self.intervention, self.reference):
            if action != ex.Observed() or self.rows is not None:
                inside &= fit.support.contains(action.apply(rows, fit.study))
        return table.assign(supported=np.tile(inside, len(scales)))


def _named(found: ex.Estimate, words: dict[str, Any], note: str) -> ex.Estimate:
    return attrs.evolve(found, **words, note=f"{found.note} {note}".strip())
