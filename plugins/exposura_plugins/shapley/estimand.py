"""The `shapley` estimand."""

import itertools
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array
from exposura_plugins.attribution import AgainstProfile
from exposura_plugins.effects import QUARTILES

from . import figures
from .plays import Plays

MOST_EXACT, MOST_FORCED = 12, 20  # players
EXACT_PREDICTIONS, SAMPLED_PREDICTIONS = 5e9, 1e9  # rows x draws x coalitions
FEWEST_SAMPLES, MOST_SAMPLES = 4, 50


def _optional_intervention() -> Any:
    return attrs.field(default=None, converter=attrs.converters.optional(ex.as_intervention))


@attrs.frozen(kw_only=True)
class Shapley(AgainstProfile):
    """Each exposure's part in an attributable fraction or a joint effect, overall and by person.

    A binary outcome's fraction is split, unless a contrast is given. A continuous outcome's
    quartile contrast is split.

    Args:
        intervention, reference: The joint effect to split, as a difference.
        game: Where the exposures outside a coalition come from: the "reference", so that the parts
            add up to the whole; or a "donor" from the population, which leaves a remainder φ₀.
        groups: Named sets of exposures that play as one.
        exact: Enumerate coalitions. By default, up to 12 players if it takes no more than minutes.
        samples: Donors, or pairs of orderings, for each person. By default 4 to 50, by the size.
    """

    name = "shapley"

    intervention: ex.Intervention | None = _optional_intervention()
    reference: ex.Intervention | None = _optional_intervention()
    game: str = ex.settings.choice("reference", "donor")
    groups: Mapping[str, tuple[str, ...]] = ex.settings.groups()
    exact: bool | None = ex.settings.flag(None)
    samples: int | None = ex.settings.count(None, least=2)

    def _contrast(self, study: ex.Study) -> tuple[ex.Intervention, ex.Intervention] | None:
        """None for an attributable fraction."""
        if study.binary and self.intervention is None and self.reference is None:
            return None
        return self.intervention or QUARTILES[0], self.reference or QUARTILES[1]

    def _players(self, study: ex.Study) -> dict[str, tuple[str, ...]]:
        grouped = set(itertools.chain(*self.groups.values()))
        return dict(self.groups) | {n: (n,) for n in study.exposures if n not in grouped}

    def check(self, study: ex.Study) -> None:
        ex.settings.check_groups(self.groups, study.exposures)
        counts = Counter(itertools.chain(*self.groups.values()))
        if twice := [name for name, count in counts.items() if count > 1]:
            raise ex.InputError(f"An exposure can play in one group only: {ex.listing(twice)}.")
        if self.exact and len(self._players(study)) > MOST_FORCED:
            raise ex.InputError(f"`exact` takes at most {MOST_FORCED} players. Form `groups`.")
        if (contrast := self._contrast(study)) is None:
            AgainstProfile.check(self, study)
            return
        if self.profile is not None or self.approximation:
            raise ex.InputError(
                "`profile` and `approximation` are for the attributable fraction of a binary "
                "outcome. A joint effect is split between `intervention` and `reference`."
            )
        if study.ratios_only:
            raise ex.InputError("A difference in risk cannot be split without a `prevalence`.")
        for side in contrast:
            side.apply(study.table, study)

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        if contrast := self._contrast(fit.study):
            plays = self._plays(fit, *contrast, np.subtract)
            return ex.Findings(*self._split(fit, plays, fit.describe(*contrast), context))
        fit, profile, note = self.settle(fit, context)
        plays = self._plays(fit, ex.Observed(), profile, lambda v, low: 1 - self.ratio(low, v))
        about = self.noted(fit.describe(ex.Observed(), profile), fit.study, note)
        return self.findings(profile, *self._split(fit, plays, about, context))

    def _plays(self, fit: ex.Fit, high: ex.Intervention, low: ex.Intervention, gain: Any) -> Plays:
        players, donors = self._players(fit.study), self.game == "donor"
        each = len(fit.study) * sum(member.draws for member in fit.members)
        whole, orderings = 2 ** len(players), 2 * len(players)
        exact = self.exact
        if exact is None:
            most = max(EXACT_PREDICTIONS / each / (FEWEST_SAMPLES if donors else 1), 32)
            exact = len(players) <= MOST_EXACT and whole <= most
        affordable = SAMPLED_PREDICTIONS / (each * (whole if exact else orderings))
        samples = self.samples or int(np.clip(affordable, FEWEST_SAMPLES, MOST_SAMPLES))
        samples = samples if donors or not exact else 1
        return Plays(
            fit.study, players, high, low, gain, donors, exact, samples, bool(self.approximation)
        )

    def _split(
        self, fit: ex.Fit, plays: Plays, about: dict[str, Any], context: ex.Context
    ) -> tuple[list[ex.Estimate], dict[str, pd.DataFrame], dict[str, ex.Drawing]]:
        study, fraction = fit.study, self._contrast(fit.study) is None
        counted = np.count_nonzero(fit.members[0].fixed_weights)
        names = [*plays.players, *[""] * plays.donors]

        def values(member: ex.Member, rows: pd.DataFrame, own: ex.Context) -> tuple[Array, Array]:
            parts, variances, observed = plays.values(member, rows, own)
            weights = self.among_cases(observed, rows, study) if fraction else observed**0
            noise = variances * weights**2 * study.weights_of(rows) / counted
            averaged = np.concatenate([parts * weights, noise, weights[None]])
            return averaged, np.concatenate([parts, np.sqrt(variances)])

        means, rows = fit.average_and_per_row(values, context, "Shapley values", 2 * len(names))
        parts, scale = means[: len(names)] / means[-1], "share" if fraction else "difference"
        parts = self.unbiased(parts) if fraction else parts
        noise = np.sqrt(means.fixed[len(names) : -1]) / means.fixed[-1]
        errors = [np.nanmedian(drawn) for drawn in noise]
        total = fit.estimate(parts.map(lambda drawn: drawn.sum(axis=0)), scale=scale, **about)
        added = f"They add up to {total.estimate:.3g} ({total.lower:.3g} to {total.upper:.3g})."
        about = about | {"scale": scale, "note": f"{about['note']} {added}".strip()}
        estimates = [fit.estimate(parts[k], variable=name, **about) for k, name in enumerate(names)]
        for k, error in enumerate(errors):
            estimates[k] = attrs.evolve(estimates[k], more={"mc_error": error})
        population = pd.DataFrame([one.row() for one in [*estimates, total]])
        population.insert(0, "part", [*("exposure" if n else "baseline" for n in names), "total"])
        tables = {
            "population": population.drop(columns="subgroup"),
            "rows": _per_person(rows, names, plays, scale, fit.source),
        }
        drawings = {name: partial(getattr(figures, name), study=study) for name in tables}
        return estimates, tables, dict(drawings)


def _per_person(
    rows: pd.DataFrame, names: list[str], plays: Plays, scale: str, source: ex.Study
) -> pd.DataFrame:
    """Each value, beside the person's observed exposure and its rank in the population."""
    study, count = plays.study, len(names) * len(plays.study)
    table = rows[:count].assign(scale=scale)
    if plays.samples > 1:
        table["mc_error"] = rows["estimate"].to_numpy()[count:]
    ranks = np.full((len(names), len(study)), np.nan)
    values = ranks.astype(object)
    for number, name in enumerate(names):
        if column := study.columns.get(name):
            absent = study.unrecorded(study.table, name)
            if name in source.to_impute:
                absent = source.table[name].isna().to_numpy()
            values[number] = study.table[name].astype(object).mask(absent)
            rank = study.ranks(name)
            if column.levels:
                rank = column.codes(study.table[name]) / max(len(column.targets) - 1, 1)
            ranks[number] = np.where(absent, np.nan, rank)
    table.insert(1, "variable", np.repeat(names, len(study)))
    cases = {"case": np.tile(study.outcomes == 1, len(names))} if scale == "share" else {}
    return table.assign(value=values.ravel(), rank=ranks.ravel(), **cases)
