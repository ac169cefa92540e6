"""Multiple imputation by chained equations, compatible with a flexible model of the outcome.

A gap in column x is drawn from p(x | other predictors) p(outcome | x, other predictors). The first
factor proposes the values of like rows, and a forest's likelihood chooses among them. Regressing x
on the outcome instead would wash out the interactions and thresholds that analyses look for, so
that serves only as a start.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import registry
from .context import Context
from .draws import Array
from .errors import InputError
from .interfaces import Surface
from .matching import Features, features_of, like_rows
from .study import Study

OUTCOME_MODEL = {"use": "softbart", "trees": 50, "chains": 1, "warmup": 100, "draws": 2}
PLAIN_ROUNDS, SHARED_ROUNDS = 10, 6
FEWEST_OWN, MOST_OWN = 2, 10
REMEMBERED = 0.3  # the correlation with their common start that imputations may keep
CANDIDATES = 11


class _State(NamedTuple):
    """For each incomplete column, the row that each row's value comes from; and the forest."""

    origins: dict[str, NDArray[np.intp]]
    surface: Surface | None = None

    def complete(self, study: Study) -> Study:
        table = study.table.copy()
        for name, origins in self.origins.items():
            table[name] = table[name].array.take(origins)
        return study.with_table(table)


def _at_random(study: Study, rng: np.random.Generator) -> _State:
    origins = {}
    for name in study.to_impute:
        gaps, origins[name] = study.table[name].isna().to_numpy(), np.arange(len(study))
        if (~gaps).sum() < 2:
            raise InputError(f"Column {name!r} has too few values to impute the rest from.")
        origins[name][gaps] = rng.choice(np.flatnonzero(~gaps), gaps.sum())
    return _State(origins)


def fill_roughly(study: Study) -> Study:
    """Each gap filled with any observed value of its column."""
    return _at_random(study, np.random.default_rng(0)).complete(study)


def impute(study: Study, count: int, context: Context) -> list[Study]:
    """So many completed versions of the study; or the study alone, if it has no gaps.

    They branch from one chain, and go on alone for as long as it takes to forget it.
    """
    if not study.to_impute:
        return [study]
    equations, states = _Equations(study), [_at_random(study, context.rng())]
    with context.task("Starting to impute", PLAIN_ROUNDS + SHARED_ROUNDS) as counted:
        for number in range(PLAIN_ROUNDS + SHARED_ROUNDS):
            refit = number >= PLAIN_ROUNDS
            states.append(equations.round(states[-1], refit, context.child(f"shared {number}")))
            counted.advance()
    rounds = equations.rounds_to_forget(states)

    def branch(_: int, context: Context) -> Study:
        state = states[-1]
        for number in range(rounds):
            state = equations.round(state, True, context.child(number))
        return state.complete(study)

    return list(context.map(branch, range(count), "Imputing"))


class _Equations:
    def __init__(self, study: Study) -> None:
        self._study, filled = study, fill_roughly(study)
        self._gaps = {name: study.table[name].isna().to_numpy() for name in study.to_impute}
        self._features = {name: features_of(filled, name) for name in study.predictors}
        self._outcome = features_of(filled, study.outcome)

    def round(self, state: _State, refit: bool, context: Context) -> _State:
        """Redraw each column's gaps in turn: with the forest refitted, or else without one."""
        completed, surface, rng = state.complete(self._study), None, context.rng()
        if refit and "impute" in self._study.to_impute.values():
            own = context.child("outcome").quietly()
            surface = state.surface and state.surface.follow(completed, own)
            surface = surface or registry.build("model", OUTCOME_MODEL).fit(completed, own)
        likelihood = surface and _Likelihood(surface, completed)
        table, origins = completed.table.copy(), dict(state.origins)
        for name, method in self._study.to_impute.items():
            context.advance(0)
            gaps, informed = self._gaps[name], method == "impute"
            others = [self._now(other, origins) for other in self._features if other != name]
            others += [self._outcome] * (informed and not likelihood)
            selection = self._outcome if informed and likelihood else None
            donors = like_rows(self._features[name], others, gaps, selection, CANDIDATES, rng)
            origins[name] = origins[name].copy()
            if informed and likelihood:  # keeping the present value among them makes the step exact
                donors = np.column_stack([origins[name][gaps], donors])
                chances = likelihood.of(table, name, np.flatnonzero(gaps), donors)
                best = (chances + rng.gumbel(size=donors.shape)).argmax(axis=1)
                donors = np.take_along_axis(donors, best[:, None], axis=1)
            origins[name][gaps] = donors[:, 0]
            table[name] = table[name].array.take(origins[name])
        return _State(origins, surface)

    def _now(self, name: str, origins: dict[str, NDArray[np.intp]]) -> Features:
        own = self._features[name]
        return Features(*(part[origins[name]] for part in own)) if name in origins else own

    def rounds_to_forget(self, states: list[_State]) -> int:
        """From how far the values move in one round, against how far they move in many."""
        memory = 1e-3
        for name, gaps in self._gaps.items():
            values = np.array([self._features[name].first[s.origins[name][gaps]] for s in states])
            near = np.square(np.diff(values[-SHARED_ROUNDS:], axis=0)).mean()
            far = np.square(values[-SHARED_ROUNDS:] - values[1 : 1 + SHARED_ROUNDS]).mean()
            if far > 0 and gaps.sum() >= 20:
                memory = max(memory, min(1 - near / far, 0.99))
        return int(np.clip(np.ceil(np.log(REMEMBERED) / np.log(memory)), FEWEST_OWN, MOST_OWN))


class _Likelihood:
    """Of the outcome, under one posterior draw of a forest fitted to the completed study."""

    def __init__(self, surface: Surface, study: Study) -> None:
        self._surface, self._study = surface, study
        self._noise = np.mean((study.outcomes - surface.predict(study.table)[-1]) ** 2)

    def of(
        self, table: pd.DataFrame, name: str, gaps: NDArray[np.intp], donors: NDArray[np.intp]
    ) -> Array:
        """Its log in each row with a gap, given each donor's value."""
        rows = table.iloc[np.repeat(gaps, donors.shape[1])].copy()
        rows[name] = table[name].array.take(donors.ravel())
        means = self._surface.predict(rows)[-1].reshape(donors.shape)
        outcomes = self._study.outcomes[gaps, None]
        if self._study.binary:
            return np.log(np.where(outcomes, means, 1 - means).clip(1e-300))
        return -((outcomes - means) ** 2) / (2 * self._noise)
