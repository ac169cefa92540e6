"""Multiple imputation by chained equations, compatible with a flexible model of the outcome.

A gap in column x is drawn from p(x | other predictors) p(outcome | x, other predictors). The first
factor proposes the values of like rows, or values below a detection limit, and a forest's
likelihood chooses among them. Regressing x on the outcome instead would wash out the interactions
and thresholds that analyses look for, so that serves only as a start.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import registry
from .context import Context
from .draws import Array
from .errors import InputError
from .interfaces import Surface
from .matching import Features, features_of, like_rows, regressors
from .study import Study
from .study.detection import flag_of
from .tobit import draw_below

OUTCOME_MODEL = {"use": "softbart", "trees": 50, "chains": 1, "warmup": 100, "draws": 2}
PLAIN_ROUNDS, SHARED_ROUNDS = 10, 6
FEWEST_OWN, MOST_OWN = 2, 10
REMEMBERED = 0.3  # the correlation with their common start that imputations may keep
CANDIDATES = 11
FEWEST_ALIKE = 10  # clusters with several values, before a column counts as constant within them


class _State(NamedTuple):
    """For each incomplete column, the row that each row's value comes from; and the forest.

    `undetected` has the censored columns, with values drawn for the rows below their limits.
    """

    origins: dict[str, NDArray[np.intp]]
    undetected: dict[str, Array] = {}
    surface: Surface | None = None

    def complete(self, study: Study) -> Study:
        table = study.table.drop(columns=list(map(flag_of, study.censored))).assign(
            **self.undetected
        )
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
    if not study.incomplete:
        return [study]
    study = study.adjusting_for_weights()
    equations, states = _Equations(study), [_at_random(study, context.rng())]
    with context.task("Starting to impute", PLAIN_ROUNDS + SHARED_ROUNDS) as counted:
        for number in range(PLAIN_ROUNDS + SHARED_ROUNDS):
            refit = number >= PLAIN_ROUNDS
            states.append(equations.round(states[-1], refit, context.child(f"shared {number}")))
            counted.advance()
    start, rounds = states[-1], equations.rounds_to_forget(states)

    def branch(_: int, context: Context) -> Study:
        state = start
        for number in range(rounds):
            state = equations.round(state, True, context.child(number))
        return state.complete(study).adjusting_for_weights(False)

    return list(context.map(branch, range(count), "Imputing", remote=True))


def _leaders(study: Study, name: str) -> NDArray[np.intp]:
    """The row that each row's value follows: its own, unless clusters have one value each."""
    values, own = study.table[name].reset_index(drop=True), np.arange(len(study))
    if study.clusters is None:
        return own
    groups = values.groupby(study.clusters)
    if groups.nunique().max() > 1 or (groups.count() > 1).sum() < FEWEST_ALIKE:
        return own
    known_first = pd.Series(own + len(own) * values.isna())
    return known_first.groupby(study.clusters).transform("min").to_numpy() % len(own)


class _Equations:
    def __init__(self, study: Study) -> None:
        self._study, filled = study, fill_roughly(study)
        self._gaps = {name: study.table[name].isna().to_numpy() for name in study.to_impute}
        self._features = {name: features_of(filled, name) for name in study.predictors}
        self._outcome = features_of(filled, study.outcome)
        plain = (filled.outcomes - filled.outcomes.mean())[:, None] / filled.outcomes.std()
        self._plain = Features(plain, plain[:, :0])  # powers would run wild among the undetected
        self._leaders = {name: _leaders(study, name) for name in (*self._gaps, *study.censored)}

    def round(self, state: _State, refit: bool, context: Context) -> _State:
        """Redraw each column's unknown values: with the forest refitted, or else without one."""
        study, surface, rng = self._study, None, context.rng()
        completed = state.complete(study)
        if refit and (study.censored or "impute" in study.to_impute.values()):
            own = context.child("outcome").quietly()
            alone = completed.unclustered()  # intercepts would take up what the gaps should explain
            surface = state.surface and state.surface.follow(alone, own)
            surface = surface or registry.build("model", OUTCOME_MODEL).fit(alone, own)
        likelihood = _Likelihood(surface, completed) if surface else None
        state = _State(dict(state.origins), dict(state.undetected), surface)
        features = self._features | {name: features_of(completed, name) for name in study.censored}
        for name in study.censored:
            context.advance(0)
            state.undetected[name] = self._below(name, state, features, likelihood, rng)
            features[name] = features_of(state.complete(study), name)
        for name in study.to_impute:
            context.advance(0)
            informed = study.to_impute[name] == "impute"
            state.origins[name] = self._matched(name, state, features, informed, likelihood, rng)
        return state

    def _others(self, name: str, state: _State, features: dict[str, Features]) -> list[Features]:
        return [
            Features(*(part[state.origins[n]] for part in own)) if n in state.origins else own
            for n, own in features.items()
            if n != name
        ]

    def _matched(
        self,
        name: str,
        state: _State,
        features: dict[str, Features],
        informed: bool,
        likelihood: "_Likelihood | None",
        rng: np.random.Generator,
    ) -> NDArray[np.intp]:
        gaps, origins = self._gaps[name], state.origins[name].copy()
        others = self._others(name, state, features) + [self._outcome] * (
            informed and not likelihood
        )
        selection = self._outcome if informed and likelihood else None
        donors = like_rows(features[name], others, gaps, selection, CANDIDATES, rng)
        if informed and likelihood:
            donors = np.column_stack([origins[gaps], donors])
            table = state.complete(self._study).table
            values = table[name].array.take(donors.ravel())
            donors = likelihood.choose(table, name, np.flatnonzero(gaps), values, donors, rng)
        origins[gaps] = donors[:, 0]
        return origins[self._leaders[name]]

    def _below(
        self,
        name: str,
        state: _State,
        features: dict[str, Features],
        likelihood: "_Likelihood | None",
        rng: np.random.Generator,
    ) -> Array:
        """A row with a gap counts in the regression as its donor does."""
        table, origins = self._study.table, state.origins.get(name, slice(None))
        limits, below = table[name].to_numpy(), table[flag_of(name)].to_numpy()
        others = self._others(name, state, features) + [self._plain] * (not likelihood)
        seen, rows = np.flatnonzero(~below[origins]), np.flatnonzero(below)
        matrix = regressors(others, len(table), seen, features[name].first[seen])
        given = limits[origins], below[origins], matrix, rows, limits[rows]
        drawn = draw_below(*given, CANDIDATES, rng)
        values = state.undetected.get(name, limits).copy()
        if likelihood:
            drawn, table = np.column_stack([values[rows], drawn]), state.complete(self._study).table
            drawn = likelihood.choose(table, name, rows, drawn.ravel(), drawn, rng)
        values[rows] = drawn[:, 0]
        return values[self._leaders[name]]

    def rounds_to_forget(self, states: list[_State]) -> int:
        """From how far the values move in one round, against how far they move in many."""
        # Below a limit the forest learns mostly from its own imputations, and so forgets slowly.
        shares = (self._study.table[flag_of(name)].mean() for name in self._study.censored)
        memory = max([1e-3, *(share ** (1 / 6) for share in shares)])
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

    def choose(
        self,
        table: pd.DataFrame,
        name: str,
        rows: NDArray[np.intp],
        values: Any,
        candidates: NDArray[Any],
        rng: np.random.Generator,
    ) -> NDArray[Any]:
        """One of each row's candidates, whose `values` lie end to end, by the outcome's chance.

        Having the present value among them makes the step exact.
        """
        tried = table.iloc[np.repeat(rows, candidates.shape[1])].assign(**{name: values})
        means = self._surface.predict(tried)[-1].reshape(candidates.shape)
        outcomes = self._study.outcomes[rows, None]
        if self._study.binary:
            chances = np.log(np.where(outcomes, means, 1 - means).clip(1e-300))
        else:
            chances = -((outcomes - means) ** 2) / (2 * self._noise)
        best = (chances + rng.gumbel(size=candidates.shape)).argmax(axis=1)
        return np.take_along_axis(candidates, best[:, None], axis=1)
