"""Checks for estimands. They run on `glm` learners and a `glm` model with all modifiers."""

from contextlib import suppress
from typing import get_args

import numpy as np
import pandas as pd

from .. import registry
from ..errors import InputError
from ..estimates import EffectScale
from ..interfaces import Estimand
from ..report.base import Report
from ..runner.analysis import Analysis
from ..study import Study
from .components import Check, leaving_alone, require
from .examples import example_study


def _studies(estimand: Estimand) -> list[Study]:
    """For each kind of outcome, a study with the first kind of exposure that it accepts."""
    studies = []
    for outcome in estimand.outcome_kinds:
        for exposure in estimand.exposure_kinds:
            with suppress(InputError):
                estimand.check(study := example_study(outcome, exposure, rows=300))
                studies.append(study)
                break
    require(studies, "It refused every example study.")
    return studies


def _run(estimand: Estimand, study: Study, n_jobs: int = 1) -> Report:
    model = registry.build("model", {"use": "glm", "modifiers": study.covariates, "draws": 100})
    parts = {"model": model, "propensity": "glm", "regression": "glm"}
    needed = {role: part for role, part in parts.items() if role in estimand.needs}
    analysis = Analysis(**needed, estimands=[estimand])
    return analysis.run(study, seed=1, n_jobs=n_jobs, progress=False)


def gives_sound_rows(estimand: Estimand) -> None:
    for study in _studies(estimand):
        table = _run(estimand, study).table
        require(len(table), "It gave no estimate.")
        scales = get_args(EffectScale)
        require(table["scale"].isin(scales).all(), f"Each `scale` must be one of {scales}.")
        empty = table["estimate"].isna()
        require((table["note"][empty] != "").all(), "A row without an estimate needs a `note`.")
        rows = table[~empty]
        require((rows["lower"] <= rows["upper"]).all(), "Each estimate needs an interval.")
        keys = ["subgroup", "variable", "intervention", "reference", "scale"]
        require(not table.duplicated(keys).any(), f"Two rows have the same {', '.join(keys)}.")


def seed_decides_the_answer(estimand: Estimand) -> None:
    study = _studies(estimand)[0]
    with leaving_alone(study):
        first, second = (_run(estimand, study, workers).table for workers in (1, 2))
    same = np.array_equal(first[["estimate", "se"]], second[["estimate", "se"]], equal_nan=True)
    require(same, "One seed gave two answers; use `context.rng()`.")


def figures_have_tables(estimand: Estimand) -> None:
    result = _run(estimand, _studies(estimand)[0])
    for name in result.figures:
        tabled = isinstance(result.tables.get(name), pd.DataFrame)
        require(tabled, f"The figure {name!r} needs a table of the same name.")
        require(result.figure(name).axes, f"The figure {name!r} is empty.")


def marks_its_tables_of_rows(estimand: Estimand) -> None:
    study = _studies(estimand)[0]
    for name, table in _run(estimand, study).tables.items():
        ids = [
            set(study.table.index) <= set(values) for values in (table.index, *table.T.to_numpy())
        ]
        message = (
            f"The table {name!r} holds ids: call their column `row`, so that it stays private."
        )
        require("row" in table or not any(ids), message)


CHECKS: list[Check] = [
    gives_sound_rows,
    seed_decides_the_answer,
    figures_have_tables,
    marks_its_tables_of_rows,
]
