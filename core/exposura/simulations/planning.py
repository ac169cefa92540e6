"""Planning the size of a case-control study from a stand-in data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..context import Context
from ..errors import InputError
from ..runner.analysis import Analysis
from ..runner.options import IMPUTATIONS, RunSettings
from ..study import Study
from ..study.design import design_of
from .evaluation import ABOUT, shared_words
from .scenario import Seed


def resample_case_control(
    stand_in: Study, cases: int, controls: int, prevalence: float | None = None, seed: Seed = None
) -> Study:
    """A case-control study drawn with replacement from a stand-in, with its gaps and percentiles.

    It is for planning. A row that is drawn twice counts as two people, so chance patterns in the
    stand-in come out as findings. The prevalence is the stand-in's, unless one is given.
    """
    if not stand_in.binary:
        raise InputError("Cases and controls come from an outcome with two values.")
    if min(cases, controls) < 1:
        raise InputError(f"A study needs cases and controls, not {cases} and {controls}.")
    rng, events = np.random.default_rng(seed), stand_in.outcomes == 1
    rows = np.r_[
        rng.choice(np.flatnonzero(events), cases), rng.choice(np.flatnonzero(~events), controls)
    ]
    study = stand_in.take(np.sort(rows))
    own = float(events.mean()) if stand_in.design == "cohort" else stand_in.prevalence
    study.prevalence = prevalence or own
    study.design = design_of("case_control", study.prevalence, binary=True)
    study.notes = (f"{cases:,} cases and {controls:,} controls, resampled from a stand-in.",)
    return study


def plan_sample_size(
    analysis: Analysis,
    stand_in: Study,
    sizes: Sequence[tuple[int, int]],
    *,
    prevalence: float | None = None,
    replicates: int = 20,
    seed: int = 0,
    n_jobs: int = -1,
    level: float = 0.95,
    imputations: int = IMPUTATIONS,
    scheduler: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """How precise an analysis would be with each (cases, controls) in `sizes`.

    A row per size and estimate gives the median estimate, its SD over the replicates, the median
    width of its interval, and as `power` the share of intervals that exclude no effect.
    """
    asked = RunSettings(
        seed=seed, n_jobs=n_jobs, level=level, imputations=imputations, scheduler=scheduler
    )
    if replicates < 2 or not len(sizes):
        raise InputError("Planning needs at least one size and two replicates.")

    def replicate(size: tuple[int, int], context: Context) -> pd.DataFrame:
        study = resample_case_control(stand_in, *size, prevalence, context.rng("sample"))
        table = analysis.run_in(context.quietly(), study, asked, details=False).table
        null = table["scale"].str.endswith("ratio")
        return table.assign(
            cases=size[0],
            controls=size[1],
            number=table.groupby("label").cumcount(),
            width=table["upper"] - table["lower"],
            power=(table["lower"] > null) | (table["upper"] < null),
        )

    tasks = [size for size in sizes for _ in range(replicates)]
    with asked.running(progress) as context:
        tables = pd.concat(context.map(replicate, tasks, "Replicates", remote=True))
    summary = tables.groupby(["cases", "controls", "label", "number"], sort=False).agg(
        **{name: (name, shared_words) for name in ABOUT},
        estimate=("estimate", "median"),
        sd=("estimate", "std"),
        width=("width", "median"),
        power=("power", "mean"),
    )
    return summary.reset_index().drop(columns="number")
