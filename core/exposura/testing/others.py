"""Checks for mappings, learners and search strategies."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ..context import Context
from ..crossfitting import outcome_target
from ..errors import InputError
from ..interfaces import ExposureMapping, NuisanceLearner, SearchStrategy
from ..regions import Cut, Region
from ..study import Study
from .components import Check, after_saving, leaving_alone, require
from .examples import example_study, studies_for


def _with_more_exposures(study: Study) -> Study:
    """Three noisy copies of the first, as a mapping may need something to combine."""
    table, rng = study.table[list(study.exposures)], np.random.default_rng(0)
    if not study.columns["dose"].numeric:
        return study
    copies = {f"dose_{k}": rng.normal(table["dose"], 0.5) for k in range(3)}
    return study.with_exposures(table.assign(**copies))


def maps_rows_one_by_one(mapping: ExposureMapping) -> None:
    for study in map(_with_more_exposures, studies_for(mapping)):
        with leaving_alone(study):
            fitted = mapping.fit(study, Context())
            whole = fitted.transform(study.table)
        require(len(whole) == len(study), "`transform` must give one row for each row.")
        study.with_exposures(whole)
        part = fitted.transform(study.table.iloc[:5].drop(columns=study.outcome))
        same = part.round(6).to_numpy() == whole.iloc[:5].round(6).to_numpy()
        require(same.all(), "A row's new exposures changed with the rows beside it.")


def seed_decides_the_mapping(mapping: ExposureMapping) -> None:
    study = _with_more_exposures(next(studies_for(mapping)))
    first, second = (mapping.fit(study, Context(seed=2, n_jobs=workers)) for workers in (1, 2))
    mapped = first.transform(study.table)
    require(mapped.equals(second.transform(study.table)), "One seed gave two mappings.")
    for other in filter(None, [*first.versions(), after_saving(first, study)]):
        same = list(other.transform(study.table)) == list(mapped)
        require(same, "Its versions must all give the same columns.")


def _declines(learner: NuisanceLearner, classes: int, weighted: bool) -> bool:
    try:
        learner.check_target(classes, weighted)
    except InputError:
        return True
    return False


def learns_a_mean(learner: NuisanceLearner) -> None:
    if _declines(learner, 0, False):
        return
    study, fresh = example_study(), example_study(seed=1)
    features = list(study.predictors)
    with leaving_alone(study):
        predictor = learner.fit(study.table[features], study.table[study.outcome], None, Context())
    means = predictor.predict(fresh.table[features])
    require(np.shape(means) == (len(fresh),), "`predict` must give one mean per row.")
    require(
        np.var(fresh.outcomes - means) < 0.7 * np.var(fresh.outcomes), "It missed a plain slope."
    )


def learns_weighted_probabilities(learner: NuisanceLearner) -> None:
    if _declines(learner, 3, True):
        return
    table = example_study().table
    weights = np.where(table["site"] == "a", 8.0, 1.0)
    predictor = learner.fit(table[["dose", "age"]], table["site"], weights, Context())
    chances = predictor.predict(table[["dose", "age"]])
    require(np.shape(chances) == (len(table), 3), "`predict` must give rows x categories.")
    require(chances.min() >= 0 and np.allclose(chances.sum(axis=1), 1), "Chances must add up to 1.")
    require(np.average(chances[:, 0], weights=weights) > 0.6, "It ignored the weights.")


def seed_decides_what_is_learnt(learner: NuisanceLearner) -> None:
    study = example_study("binary" if _declines(learner, 0, False) else "continuous", rows=200)
    features, target = study.table[list(study.predictors)], outcome_target(study)
    first, second = (learner.fit(features, target, None, Context(2, workers)) for workers in (1, 2))
    together = first.predict(features)
    require(np.array_equal(together, second.predict(features)), "One seed gave two predictors.")
    apart = first.predict(features.iloc[7:8, ::-1])
    require(np.allclose(apart, together[7:8]), "A row's prediction changed with those beside it.")


_CUTS = [Cut(name, above, at) for name in "ab" for above in (False, True) for at in (1.0, 2.0)]


def finds_the_only_good_cut(search: SearchStrategy) -> None:
    best = Region([_CUTS[5]])

    def score(parent: Region, cuts: Sequence[Cut]) -> NDArray[np.float64]:
        return np.array([1.0 if parent & cut == best else -np.inf for cut in cuts])

    require(search.search(_CUTS, score, Context()) == best, "It missed the one allowed region.")


def can_find_nothing(search: SearchStrategy) -> None:
    found = search.search(_CUTS, lambda parent, cuts: np.full(len(cuts), -np.inf), Context())
    require(found is None, "It must give None when no region is allowed.")


def keeps_to_its_depth(search: SearchStrategy) -> None:
    def score(parent: Region, cuts: Sequence[Cut]) -> NDArray[np.float64]:
        grown = np.array([len((parent & cut).cuts) for cut in cuts], float)
        return np.where(grown > len(parent.cuts), grown, -np.inf)

    found = attrs.evolve(search, max_depth=1).search(_CUTS, score, Context())
    require(found is None or len(found.cuts) == 1, "It made more cuts than `max_depth`.")


MAPPING_CHECKS: list[Check] = [maps_rows_one_by_one, seed_decides_the_mapping]
LEARNER_CHECKS: list[Check] = [
    learns_a_mean,
    learns_weighted_probabilities,
    seed_decides_what_is_learnt,
]
SEARCH_CHECKS: list[Check] = [finds_the_only_good_cut, can_find_nothing, keeps_to_its_depth]
