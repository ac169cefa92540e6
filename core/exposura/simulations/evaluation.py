"""Bias, RMSE and coverage of an analysis over simulated replicates."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..context import Context
from ..errors import InputError
from ..estimates import Estimate, Findings
from ..fit import Fit
from ..interfaces import Estimand
from ..member import Member
from ..runner import sampling
from ..runner.analysis import Analysis
from ..runner.options import IMPUTATIONS, RunSettings
from ..runner.result import Result
from ..study import Study
from .scenario import Oracle, Scenario

POPULATION = 100_000
KEYS = ["label", "number", "over"]
ABOUT = ["subgroup", "variable", "intervention", "reference", "scale"]


@attrs.frozen(eq=False)
class Evaluation:
    """How an analysis did.

    Attributes:
        replicates: A row per replicate and estimate. `over` is "population" for a headline number
            and "rows" for a per-row table, whose errors are averaged over its rows.
        kept: What `keep` took from each replicate's result.
    """

    replicates: pd.DataFrame
    kept: list[Any]

    @property
    def summary(self) -> pd.DataFrame:
        """Averages over the replicates, with Monte Carlo standard errors for bias and coverage."""
        groups = self.replicates.groupby(KEYS, sort=False)
        summary = groups.agg(
            **{name: (name, shared_words) for name in ABOUT},
            truth=("truth", "mean"),
            bias=("error", "mean"),
            bias_se=("error", "sem"),
            rmse=("squared_error", lambda squares: np.sqrt(squares.mean())),
            coverage=("covered", "mean"),
            coverage_se=("covered", "sem"),
            width=("width", "mean"),
            converged=("converged", "mean"),
        )
        return summary.reset_index().drop(columns="number")


def shared_words(words: pd.Series) -> str:
    return words.iloc[0] if words.nunique() == 1 else "(varies)"


def evaluate(
    analysis: Analysis,
    scenario: Scenario,
    *,
    rows: int = 2000,
    replicates: int = 100,
    seed: int = 0,
    n_jobs: int = -1,
    level: float = 0.95,
    imputations: int = IMPUTATIONS,
    details: bool = True,
    keep: Callable[[Result], Any] = lambda result: None,
    scheduler: Any = None,
    progress: bool = True,
) -> Evaluation:
    """Run an analysis on fresh samples of a scenario, in parallel, and compare it with the truth.

    An estimand's truth is its own value on the true surface and a population of 100,000, for the
    contrast that the replicate reported. The same seed gives every analysis the same samples.
    Without `details` only the headline numbers are made, which is quicker.
    """
    asked = RunSettings(
        seed=seed, n_jobs=n_jobs, level=level, imputations=imputations, scheduler=scheduler
    )
    if replicates < 1:
        raise InputError(f"`replicates` must be at least 1, not {replicates}.")
    if analysis.mapping:
        raise InputError("Truths are known only for the unmapped exposures.")
    people = scenario.population(POPULATION, Context(seed).rng("population"))
    truths = _Truths(Oracle(scenario), people)

    def replicate(number: int, context: Context) -> tuple[pd.DataFrame, Any]:
        study = scenario.sample(rows, context.rng("sample"))
        result = analysis.run_in(context.quietly(), study, asked, details)
        scores = pd.concat(
            [truths.of_headlines(result), *truths.of_rows(result)], ignore_index=True
        )
        return scores.assign(replicate=number), keep(result)

    with asked.running(progress) as context:
        scores, kept = zip(
            *context.map(replicate, range(replicates), "Replicates", remote=True), strict=True
        )
    return Evaluation(pd.concat(scores, ignore_index=True), list(kept))


@attrs.frozen(eq=False)
class _Truths:
    oracle: Oracle
    population: Study
    _known: dict[Any, dict[tuple[str, ...], float]] = attrs.Factory(dict)

    def _answer(self, study: Study, estimand: Estimand, found: Findings, fit: Fit) -> Findings:
        if "model" not in (target := found.target or estimand).needs:
            raise InputError(f"The true surface cannot answer {estimand.name!r}.")
        member = sampling.with_surface(Member(study), self.oracle, Context())
        components = {"model": self.oracle, **fit.components}
        return sampling.answer(target, Fit(study, (member,), components), Context())

    def of_headlines(self, result: Result) -> pd.DataFrame:
        population, table, truths = copy.copy(self.population), result.table, []
        population.percentiles = result.fit.study.percentiles
        for estimand, found in zip(result.estimands, result.findings, strict=True):
            asked = tuple(map(_key, found.estimates))
            if (name := (repr(found.target or estimand), asked)) not in self._known:
                true = self._answer(population, estimand, found, result.fit).estimates
                keys = asked if len(true) == len(asked) else map(_key, true)
                self._known[name] = dict(zip(keys, map(_value, true), strict=True))
            truths += [self._known[name].get(key, np.nan) for key in asked]
        scores = _score(table, np.array(truths)).join(table[["label", *ABOUT]])
        return scores.assign(number=table.groupby("label").cumcount(), over="population")

    def of_rows(self, result: Result) -> Iterator[pd.DataFrame]:
        for number, (estimand, found) in enumerate(
            zip(result.estimands, result.findings, strict=True)
        ):
            table = found.tables.get("rows")
            if not isinstance(table, pd.DataFrame) or result.fit.source.incomplete:
                continue  # the truth for a row with gaps is not known
            true = self._answer(result.fit.study, estimand, found, result.fit).table("rows")
            scores = _score(table, true["estimate"].to_numpy())
            scores = scores.groupby(table["scale"], sort=False).mean().reset_index()
            label = estimand.label or estimand.name
            about = {"label": label, "over": "rows"} | dict.fromkeys(ABOUT[:-1], "")
            yield scores.assign(**about, number=number * len(scores) + scores.index)


def _key(estimate: Estimate) -> tuple[str, ...]:
    return tuple(getattr(estimate, name) for name in ABOUT)


def _value(estimate: Estimate) -> float:
    """Without the resampling noise, where the estimate has draws."""
    return estimate.estimate if estimate.draws is None else float(estimate.draws.fixed.mean())


def _score(table: pd.DataFrame, truth: np.ndarray) -> pd.DataFrame:
    error, known = table["estimate"] - truth, ~np.isnan(truth)
    covered = ((table["lower"] <= truth) & (truth <= table["upper"])).astype(float).where(known)
    width, converged = table["upper"] - table["lower"], table["converged"].astype(float)
    scores = {"error": error, "squared_error": error**2, "covered": covered, "width": width}
    return pd.DataFrame({"truth": truth, **scores, "converged": converged})
