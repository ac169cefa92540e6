"""Bias, RMSE and coverage of an analysis over simulated replicates."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..context import Context
from ..errors import InputError
from ..fit import Fit, Member
from ..progress import Progress
from ..runner import sampling
from ..runner.analysis import Analysis, RunSettings
from ..runner.result import Result
from ..study import Study
from .scenario import Oracle, Scenario

POPULATION = 100_000
KEYS = ["label", "number", "over"]
ABOUT = ["subgroup", "variable", "scale"]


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
            **{name: (name, "first") for name in ABOUT},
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


def evaluate(
    analysis: Analysis,
    scenario: Scenario,
    *,
    rows: int = 2000,
    replicates: int = 100,
    seed: int = 0,
    n_jobs: int = -1,
    level: float = 0.95,
    keep: Callable[[Result], Any] = lambda result: None,
    progress: bool = True,
) -> Evaluation:
    """Run an analysis on fresh samples of a scenario, in parallel, and compare it with the truth.

    An estimand's truth is its own value on the true surface and a population of 100,000, for the
    contrast that the replicate reported. The same seed gives every analysis the same samples.
    """
    RunSettings(seed=seed, n_jobs=n_jobs, level=level)
    if replicates < 1:
        raise InputError(f"`replicates` must be at least 1, not {replicates}.")
    if analysis.mapping or any("model" not in estimand.needs for estimand in analysis.estimands):
        raise InputError(
            "Truths are known only for estimands of a model of the unmapped exposures."
        )
    context = Context(seed, n_jobs, Progress(progress))
    truths = _Truths(Oracle(scenario), scenario.sample(POPULATION, context.rng("population")))

    def replicate(number: int, context: Context) -> tuple[pd.DataFrame, Any]:
        study = scenario.sample(rows, context.rng("sample"))
        result = analysis.run_in(attrs.evolve(context, progress=Progress(False)), study, level)
        scores = pd.concat(
            [truths.of_headlines(result), *truths.of_rows(result)], ignore_index=True
        )
        return scores.assign(replicate=number), keep(result)

    with threadpool_limits(1):
        scores, kept = zip(*context.map(replicate, range(replicates), "Replicates"), strict=True)
    return Evaluation(pd.concat(scores, ignore_index=True), list(kept))


@attrs.frozen(eq=False)
class _Truths:
    oracle: Oracle
    population: Study
    _known: dict[Any, list[float]] = attrs.Factory(dict)

    def _fit(self, study: Study, result: Result) -> Fit:
        member = sampling.fit_member(Member(study), self.oracle, Context())
        return Fit(study, (member,), result.fit.components)

    def of_headlines(self, result: Result) -> pd.DataFrame:
        table = result.table
        asked = tuple(table[["intervention", "reference", *ABOUT]].itertuples(index=False))
        if asked not in self._known:
            population = copy.copy(self.population)
            population.percentiles = result.fit.study.percentiles
            fit = self._fit(population, result)
            found = [sampling.answer(estimand, fit, Context()) for estimand in result.estimands]
            self._known[asked] = [_value(one) for findings in found for one in findings.estimates]
        scores = _score(table, np.array(self._known[asked])).join(table[["label", *ABOUT]])
        return scores.assign(number=table.groupby("label").cumcount(), over="population")

    def of_rows(self, result: Result) -> Iterator[pd.DataFrame]:
        for number, (estimand, findings) in enumerate(
            zip(result.estimands, result.findings, strict=True)
        ):
            if not isinstance(table := findings.tables.get("rows"), pd.DataFrame):
                continue
            true = Result.of(self._fit(result.fit.study, result), [estimand], Context())
            scores = _score(table, true.findings[0].table("rows")["estimate"].to_numpy())
            scores = scores.groupby(table["scale"], sort=False).mean().reset_index()
            label = estimand.label or estimand.name
            about = {"label": label, "subgroup": "", "variable": "", "over": "rows"}
            yield scores.assign(**about, number=number * len(scores) + scores.index)


def _value(estimate: Any) -> float:
    """Without the resampling noise, where the estimate has draws."""
    return estimate.estimate if estimate.draws is None else float(estimate.draws.fixed.mean())


def _score(table: pd.DataFrame, truth: np.ndarray) -> pd.DataFrame:
    error, known = table["estimate"] - truth, ~np.isnan(truth)
    covered = ((table["lower"] <= truth) & (truth <= table["upper"])).astype(float).where(known)
    width, converged = table["upper"] - table["lower"], table["converged"].astype(float)
    scores = {"error": error, "squared_error": error**2, "covered": covered, "width": width}
    return pd.DataFrame({"truth": truth, **scores, "converged": converged})
