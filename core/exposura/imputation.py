"""Multiple imputation by chained equations, compatible with a flexible model of the outcome.

A gap in column x is drawn from p(x | other predictors) p(outcome | x, other predictors). The first
factor proposes the values of like rows, and a forest's likelihood chooses among them. Regressing x
on the outcome instead would wash out the interactions and thresholds that analyses look for.
"""

import itertools
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from . import registry
from .context import Context
from .draws import Array
from .errors import InputError
from .interfaces import Surface
from .study import Study

OUTCOME_MODEL = {"use": "softbart", "trees": 50, "chains": 1, "warmup": 200, "draws": 2}
SHARED_ROUNDS, OWN_ROUNDS = 3, 3
CANDIDATES = 12
LEAST_POOL, MOST_POOL = 20, 60  # of like rows, from which the candidates are drawn
MOST_PRODUCTS = 100
ROWS_PER_PRODUCT = 30
MATCHED_AXES = 3


def fill_roughly(study: Study, rng: np.random.Generator) -> Study:
    """Each gap filled with any observed value of its column."""
    table = study.table.copy()
    for name in study.to_impute:
        gaps, places = table[name].isna().to_numpy(), np.arange(len(table))
        if gaps.all():
            raise InputError(f"Column {name!r} has too few values to impute the rest from.")
        places[gaps] = rng.choice(places[~gaps], gaps.sum())
        table[name] = table[name].array.take(places)
    return study.with_table(table)


def impute(study: Study, count: int, context: Context) -> list[Study]:
    """So many completed versions of the study; or the study alone, if it has no gaps."""
    if not study.to_impute:
        return [study]

    def go_on(completed: Study, rounds: int, context: Context) -> Study:
        for number in range(rounds):
            completed = _round(study, completed, context.child(number))
            context.advance()
        return completed

    with context.task("Imputing", SHARED_ROUNDS + count * OWN_ROUNDS) as counted:
        start = go_on(fill_roughly(study, context.rng()), SHARED_ROUNDS, counted.child("shared"))
        return list(counted.map(lambda _, own: go_on(start, OWN_ROUNDS, own), range(count)))


def _round(study: Study, completed: Study, context: Context) -> Study:
    """Redraw the gaps of each column in turn. Bootstrap weights carry the proposals' uncertainty."""
    rng, table = context.rng(), completed.table.copy()
    informed = [name for name, method in study.to_impute.items() if method == "impute"]
    likelihood = _Likelihood(completed, context) if informed else None
    features = {name: _features(completed, name) for name in study.predictors}
    for name in study.to_impute:
        context.advance(0)
        gaps, weights = np.flatnonzero(study.table[name].isna()), rng.exponential(size=len(table))
        donors = _donors(_expected(features, name, weights, rng), gaps, rng)
        chances = np.log(weights[donors]) + rng.gumbel(size=donors.shape)
        if likelihood and name in informed:
            chances += likelihood.of(table, name, gaps, donors)
        else:
            chances[:, 0] = -np.inf
        places = np.arange(len(table))
        places[gaps] = donors[np.arange(len(gaps)), chances.argmax(axis=1)]
        table[name] = table[name].array.take(places)
        features[name] = features[name][0][places], features[name][1][places]
    return completed.with_table(table)


def _features(study: Study, name: str) -> tuple[Array, Array]:
    """A column's centred normal score or indicators, and the higher powers of a score."""
    if study.columns[name].levels:
        indicators = study.scores([name])
        return indicators - indicators.mean(axis=0), indicators[:, :0]
    score = study.scores([name])
    return score, np.hstack([score**2 - 1, score**3 - 3 * score]) / 2


def _expected(
    features: dict[str, tuple[Array, Array]], name: str, weights: Array, rng: np.random.Generator
) -> Array:
    """What a ridge regression on the other predictors expects of a column, by row.

    No row may be matched on its own value, so each is left out of its own prediction, and noise
    hides the trace that this leaves among rows that are otherwise alike.
    """
    target, others = features[name][0], [pair for n, pair in features.items() if n != name]
    parts = [np.ones((len(target), 1)), *itertools.chain(*others)]
    parts += _products([first for first, _ in others], target)
    matrix = np.hstack(parts)
    weighted = matrix * weights[:, None]
    influence = weighted @ np.linalg.inv(matrix.T @ weighted + 2 * np.eye(matrix.shape[1]))
    leverage = np.einsum("ij,ij->i", influence, matrix)[:, None]
    residuals = (target - matrix @ (influence.T @ target)) / (1 - leverage)
    blur = 3 * (leverage + 1 / len(target)) * residuals.std(axis=0)
    return target - residuals + blur * rng.standard_normal(target.shape)


def _products(columns: Collection[Array], target: Array) -> list[Array]:
    """As many products of two features as the rows allow: those that say most about the target."""
    if not columns:
        return []
    firsts = np.hstack(list(columns))
    sizes = np.sqrt((firsts**2).T @ firsts**2 + 1)
    left = target - firsts @ np.linalg.lstsq(firsts.T @ firsts, firsts.T @ target)[0]
    strengths = sum(((firsts.T * part) @ firsts / sizes) ** 2 for part in left.T[:MATCHED_AXES])
    first, second = np.triu_indices(firsts.shape[1], k=1)
    most = min(len(target) // ROWS_PER_PRODUCT, MOST_PRODUCTS, 2 * firsts.shape[1])
    best = np.argsort(-np.asarray(strengths)[first, second])[:most]
    return [firsts[:, first[best]] * firsts[:, second[best]]]


def _donors(expected: Array, gaps: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """Gaps x candidates: each row itself, which makes the step exact, and then like rows."""
    axes = np.linalg.eigh(np.atleast_2d(np.cov(expected.T)))[1][:, -MATCHED_AXES:]
    places = expected @ axes
    pool = min(int(np.clip(len(places) // 50, LEAST_POOL, MOST_POOL)), len(places) // 2)
    nearest = np.asarray(KDTree(places).query(places[gaps], list(range(2, pool + 2)))[1])
    return np.column_stack([gaps, rng.permuted(nearest, axis=1)[:, : CANDIDATES - 1]])


class _Likelihood:
    """Of the outcome, under one posterior draw of a forest fitted to the completed study."""

    def __init__(self, study: Study, context: Context) -> None:
        model = registry.build("model", OUTCOME_MODEL)
        self._surface: Surface = model.fit(study, context.child("outcome").quietly())
        self._study = study
        self._noise = np.mean((study.outcomes - self._surface.predict(study.table)[-1]) ** 2)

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
