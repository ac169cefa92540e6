"""Checks for outcome models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..context import Context
from ..estimates import Estimate
from ..fit import Fit
from ..interfaces import OutcomeModel, Surface
from ..member import Member
from ..runner.sampling import fit_member
from ..study import Study
from .components import Check, after_saving, leaving_alone, require
from .examples import (
    example_study,
    high_and_low,
    repeated_study,
    studies_for,
    true_effect,
    weighted_study,
)


def _fits(model: OutcomeModel) -> Iterator[tuple[Study, Surface]]:
    return ((study, model.fit(study, Context(seed=1))) for study in studies_for(model))


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, atol=1e-4)


def predicts_every_row(model: OutcomeModel) -> None:
    for study, surface in _fits(model):
        values = surface.predict(study.table[list(study.predictors)])
        shaped = isinstance(values, np.ndarray) and values.ndim in (1, 2)
        require(shaped and values.shape[-1] == len(study), "`predict` must give draws x rows.")
        require(np.isfinite(values).all(), "`predict` gave values that are not finite.")
        require(len(values) % (surface.chains or 1) == 0, "Chains must be equally long.")
        if study.binary:
            require(values.min() >= 0 and values.max() <= 1, "Risks must lie between 0 and 1.")


def rows_do_not_affect_each_other(model: OutcomeModel) -> None:
    for study, surface in _fits(model):
        rows = study.table.iloc[:40]
        together = surface.predict(rows)
        for part in (slice(None, None, -1), slice(7, 8)):
            apart = surface.predict(rows.iloc[part, ::-1].reset_index(drop=True))
            message = "A row's draws changed with the rows beside it, their order, or the call."
            require(_same(apart, together[..., part]), message)


def difference_equals_predictions(model: OutcomeModel) -> None:
    for study, surface in _fits(model):
        high, low = (side.apply(study.table.iloc[:40], study) for side in high_and_low(study))
        same = _same(surface.difference(high, low), surface.predict(high) - surface.predict(low))
        require(same, "`difference` must equal the difference of the two predictions.")
        versions = surface.predict_versions(pd.concat([high, low, high]), 3)
        same = _same(versions, np.array([surface.predict(one) for one in (high, low, high)]))
        require(same, "`predict_versions` must equal the predictions for each version.")


def seed_decides_the_fit(model: OutcomeModel) -> None:
    study = next(studies_for(model))
    with leaving_alone(study):
        fits = [model.fit(study, Context(seed=2, n_jobs=workers)) for workers in (1, 2)]
        first, second = (surface.predict(study.table) for surface in fits)
    require(np.array_equal(first, second), "One seed gave two fits; use `context.rng()`.")


def products_equal_predictions(model: OutcomeModel) -> None:
    study, surface = next(_fits(model))
    if products := surface.products(study.exposures):
        rows = study.table.iloc[:40]
        a, b = products.covariate_factors(rows)(1), products.exposure_factors(rows)(1)
        same = _same(products.mean((a * b).sum(axis=0)), surface.predict(rows)[1])
        require(same, "`products` must multiply out to the predictions.")


def comes_back_from_a_file(model: OutcomeModel) -> None:
    study, surface = next(_fits(model))
    if loaded := after_saving(surface, study):
        same = _same(loaded.predict(study.table), surface.predict(study.table))
        require(same, "It predicted otherwise after being saved and loaded.")


def _effect(model: OutcomeModel, study: Study) -> Estimate:
    study, context = study.adjusting_for_weights(model.adjusts_for_weights), Context(seed=3)
    fit = Fit(study, (fit_member(Member(study), model, context),), {"model": model})

    def effect(member: Member, rows: pd.DataFrame) -> np.ndarray:
        return member.surface.difference(*(a.apply(rows, study) for a in high_and_low(study)))

    return fit.estimate(fit.average(effect, context), scale="difference")


def honours_the_designs_it_declares(model: OutcomeModel) -> None:
    if "continuous" not in model.outcome_kinds:
        return
    plain = example_study("continuous", next(iter(model.exposure_kinds)), rows=300)
    if "weights" in model.designs:
        found = _effect(model, weighted_study(plain)).estimate
        require(abs(found - 2.8) < 1, f"It ignored the weights: {found:.2f} in place of 2.8.")
    if "cluster" in model.designs:
        ratio = _effect(model, repeated_study(plain)).se / _effect(model, plain).se
        require(ratio > 0.6, f"It ignored the clusters: copies of rows left {ratio:.0%} of the SE.")


def finds_a_plain_effect(model: OutcomeModel) -> None:
    for study in studies_for(model):
        found, truth = _effect(model, study), true_effect(study)
        close = abs(found.estimate - truth) < truth / 2
        require(close, f"It estimated {found.estimate:.2f} for a randomised effect of {truth:.2f}.")
        require(0 < found.se < truth / 2, f"Its standard error of {found.se:.2g} is not credible.")


CHECKS: list[Check] = [
    predicts_every_row,
    rows_do_not_affect_each_other,
    difference_equals_predictions,
    seed_decides_the_fit,
    products_equal_predictions,
    comes_back_from_a_file,
    finds_a_plain_effect,
    honours_the_designs_it_declares,
]
