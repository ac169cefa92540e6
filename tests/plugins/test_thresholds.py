import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.dummy import DummyClassifier, DummyRegressor

import exposura as ex
from exposura.simulations import Thresholds, evaluate_regions
from exposura_plugins.thresholds import Exhaustive, Greedy
from exposura_plugins.thresholds.candidates import Candidates
from exposura_plugins.thresholds.strata import StratifiedScorer
from helpers import agrees, row, shared, targeted_by_hand

STEP = Thresholds("continuous")


def ask(study, search=None, learners=("glm", "glm"), **settings):
    asked = {"use": "regional_effect", "objective": "max", "folds": 5, **settings}
    parts = dict(zip(("propensity", "regression"), learners, strict=True))
    return ex.Analysis(**parts, search=search, estimands=asked).run(study, seed=1, progress=False)


def effect(result):
    return row(result, scale="difference")


def scorer(study, cuts, search=Greedy(), caution=2):
    return StratifiedScorer(study, Candidates.of(study, cuts), search, 1, caution, ex.Context())


def test_regions_merge_print_and_read_back_exactly():
    cuts = [("a", True, 1.0), ("a", True, 0.1 + 0.2), ("a", False, 2.5), ("b c", False, -3e-7)]
    region = ex.Region(ex.Cut(*cut) for cut in cuts)
    assert str(region) == "1 < a ≤ 2.5 and b c ≤ -3e-07" and ex.Region.of(str(region)) == region
    assert ex.Region.of({"a": {"above": 1, "up_to": 2.5}, "b c": {"up_to": -3e-7}}) == region
    assert str(ex.Region.of("low < grade <= a lot")) == "low < grade ≤ a lot"
    rows = pd.DataFrame({"a": [1, 2.5, 2, np.nan], "b c": [-1, -1, 0, -1]})
    assert region.contains(rows).tolist() == [False, True, False, False]
    for rule in ("a < 3", "a >= 3", "1 < a > 2", "a"):
        with pytest.raises(ex.InputError, match="Cannot read"):
            ex.Region.of(rule)


def test_candidates_are_round_numbers_that_split_as_the_data_do():
    values = np.random.default_rng(0).lognormal(0, 5, 200) * np.resize([1, -1], 200)
    study = ex.Study(pd.DataFrame({"y": range(200), "a": values}), "y", "a")
    limits = [cut.threshold for cut in Candidates.of(study, "all").thresholds["a"]]
    assert [(values <= limit).sum() for limit in limits] == list(range(1, 200))
    assert (
        np.median([len(f"{abs(limit):.15g}".replace(".", "").strip("0")) for limit in limits]) <= 2
    )


def test_cumulative_sums_equal_the_doubly_robust_estimate_of_each_region():
    study = Thresholds("smooth").sample(1500, 0)
    score, parent = scorer(study, 4), ex.Region.of("a3 > 1")
    found, cells, residuals = score.children(parent), score._cells, pd.Series(score._residuals)
    assert cells.max() > 0
    for place, cut in enumerate(score.candidates.cuts):
        inside = pd.Series((parent & cut).contains(study.table))
        if found.below[place] == 0:
            chances = inside.groupby(cells).transform("mean")
            expected = residuals.where(inside).groupby(cells).transform("mean")
            robust = inside * (residuals - expected) / chances + expected - residuals
            assert (found.effects[place], found.rows[place]) == pytest.approx(
                (robust.mean(), inside.sum())
            )
    assert (found.below == 0).sum() > 40


def test_a_given_region_equals_a_version_by_hand():
    study, region = STEP.sample(1500, 0), ex.Region.of("a1 > 2")
    found, table = effect(ask(study, region="a1 > 2")), study.table
    inside, y = region.contains(table) * 1.0, table["y"]
    features, scaled = sm.add_constant(table[list(study.covariates)]), (y - y.min()) / np.ptp(y)
    chances = sm.Logit(inside, features).fit(disp=0).predict()
    expected = sm.OLS(scaled, features.assign(t=inside)).fit().predict(features.assign(t=1))
    updated, influence = targeted_by_hand(scaled, expected, inside / chances)
    change, influence = (np.ptp(y) * (values - scaled) for values in (updated, influence))
    assert found["estimate"] == pytest.approx(change.mean(), abs=0.1 * influence.sem())
    assert found["se"] == pytest.approx(influence.sem(), rel=0.03)
    assert agrees(found, STEP.effect(region), 0.1)


@pytest.mark.parametrize("learners", [(DummyClassifier(), "glm"), ("glm", DummyRegressor())])
def test_either_learner_may_be_wrong(learners):
    table = STEP.sample(8000, 0).table.assign(y=lambda t: t["y"] + t["age"])
    study, truth = (
        ex.Study(table, "y", ["a1", "a2"], ["age", "bmi", "sex"]),
        STEP.effect(ex.Region.of("a1 > 2")),
    )
    assert agrees(effect(ask(study, None, learners, region="a1 > 2")), truth, 0.08)
    both = effect(ask(study, None, (DummyClassifier(), DummyRegressor()), region="a1 > 2"))
    assert both["lower"] > truth + 0.3


@pytest.mark.parametrize("search", ["greedy", "exhaustive"])
@pytest.mark.parametrize("design", ["discrete", "continuous"])
def test_the_true_region_is_recovered(design, search):
    scenario = Thresholds(design)
    result = ask(
        scenario.sample(2000, 0),
        search,
        cuts=64 if search == "greedy" else {"a1": [1, 2, 3, 4], "a2": [2, 4]},
    )
    assert effect(result)["intervention"] == str(scenario.oracle)
    assert agrees(effect(result), scenario.effect(scenario.oracle), 0.6)
    assert (
        row(result, scale="share")["estimate"]
        == scenario.oracle.contains(result.fit.study.table).mean()
    )
    assert result.tables["regional_effect_pooled"]["exposures"].tolist() == ["any", "a1 and a2"]


def test_the_discrete_design_has_the_papers_effect():
    """62.5 in the best cell, and 24.5 on average over a grid that is nearly even."""
    assert Thresholds().effect(Thresholds().oracle) == pytest.approx(38, abs=0.3)


def test_noise_gives_no_consistent_region_unless_each_cut_is_tested_alone():
    def found(**search):
        asked = {"use": "regional_effect", "cuts": "all", "folds": 3}
        parts = {"propensity": "glm", "regression": "glm", "search": Greedy(**search)}
        analysis = ex.Analysis(**parts, estimands=asked)
        return evaluate_regions(
            analysis, Thresholds("null"), rows=300, replicates=12, progress=False
        )

    assert found()["found"].mean() < 0.1 and found(familywise=False)["found"].mean() > 0.5
    empty = row(ask(Thresholds("null").sample(300, 0)))
    assert np.isnan(empty["estimate"]) and empty["note"].startswith("No consistent region")


@pytest.mark.parametrize("trouble", ["outlier", "unequal noise", "confounded by a product"])
def test_the_filter_keeps_its_level(trouble):
    def passes(seed):
        a, u, v, y = np.random.default_rng(seed).normal(size=(4, 400))
        y[0] += 30 * (trouble == "outlier")
        y *= np.exp(0.5 * a * (trouble == "unequal noise"))
        both = 0.5 * u * v * (trouble == "confounded by a product")
        table = pd.DataFrame({"y": y + both, "a": a + both, "u": u, "v": v})
        score = scorer(ex.Study(table, "y", "a", ["u", "v"]), 16, Greedy(alpha=0.1))
        return np.isfinite(score(ex.Region(), score.candidates.cuts)).any()

    assert np.mean(list(map(passes, range(150)))) < 0.1 + 3 * np.sqrt(0.09 / 150)


def test_a_group_that_never_has_extreme_exposures_keeps_the_search_from_them():
    rng = np.random.default_rng(0)
    w = rng.normal(size=1000)
    a = np.where(abs(w) < 0.4, rng.uniform(-0.5, 0.5, 1000), rng.normal(size=1000))
    study = ex.Study(pd.DataFrame({"y": rng.normal(a), "a": a, "w": w}), "y", "a", "w")
    (cut,) = ex.Region.of(effect(ask(study, Greedy(max_depth=1)))["intervention"]).cuts
    assert 0 < cut.threshold < 0.5
    with pytest.raises(ex.InputError, match="fails positivity"):
        ask(study, region="a > 1")


def test_a_threshold_on_a_trend_is_not_settled_towards_the_middle():
    rng = np.random.default_rng(0)
    a = rng.normal(size=2000)
    study = ex.Study(pd.DataFrame({"y": rng.normal(a / 2), "a": a}), "y", "a")
    assert effect(ask(study))["estimate"] == effect(ask(study, settle=False))["estimate"]


def test_exhaustive_equals_brute_force_over_admissible_paths():
    score = scorer(
        Thresholds("smooth").sample(800, 0),
        {"a1": [1, 2], "a2": [1.5, 2], "a3": [1, 2]},
        Greedy(alpha=0.3),
    )
    cuts, best = score.candidates.cuts, {}
    for path in itertools.product(cuts, repeat=3):
        for depth, cut in enumerate(path):
            if not np.isfinite(value := score(ex.Region(path[:depth]), [cut]).item()):
                break
            best[ex.Region(path[: depth + 1])] = value
    assert len(best) > 10 and max(len(region.cuts) for region in best) == 3
    assert Exhaustive(max_depth=3).search(cuts, score, ex.Context()) == max(best, key=best.get)
    region = ex.Region()
    for depth in (1, 2, 3):  # greedy takes the best single step each time, while there is one
        steps = {region & cut: score(region, [cut]).item() for cut in cuts}
        region = max(filter(lambda r: np.isfinite(steps[r]), steps), key=steps.get, default=region)
        assert Greedy(max_depth=depth).search(cuts, score, ex.Context()) == region
    assert len(region.cuts) > 1


def test_exhaustive_finds_a_pair_that_greedy_misses():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(2000, 3)), columns=list("abc"))
    table["y"] = rng.normal(np.where(table["a"] & table["b"], 3, 2 * table["c"]))
    study = ex.Study(table, "y", list("abc"))
    greedy, thorough = (effect(ask(study, search)) for search in ("greedy", "exhaustive"))
    assert "c > 0" in greedy["intervention"] and thorough["intervention"] == "a > 0 and b > 0"
    assert thorough["lower"] > greedy["upper"]


@attrs.frozen
class OneCut(ex.SearchStrategy):
    name = "one_cut"

    def search(self, cuts, score, context):
        return ex.Region([max(cuts, key=lambda cut: score(ex.Region(), [cut]).item())])


def test_a_strangers_search_and_any_learner_as_the_scorer():
    study, limits = STEP.sample(600, 0), {"a1": [1, 2], "a2": 2}
    assert len(ex.Region.of(effect(ask(study, OneCut(), cuts=limits))["intervention"]).cuts) == 1
    assert effect(ask(study, cuts=limits, scorer="glm", folds=2))["intervention"] == str(
        STEP.oracle
    )


def test_depth_is_chosen_by_cross_validation():
    study, lenient = STEP.sample(1000, 0), Greedy(max_depth=4, alpha=1)
    study.table["y"] = np.random.default_rng(0).normal(3.0 * (study.table["a1"] > 2))
    rules = [
        ask(study, lenient, choose_depth=choose, settle=False, caution=0, cuts=8).tables[
            "regional_effect_folds"
        ]["rule"]
        for choose in (False, True)
    ]
    deep, chosen = (np.mean([len(ex.Region.of(rule).cuts) for rule in own]) for own in rules)
    assert chosen < 1.5 < deep


def test_ordered_levels_a_binary_outcome_and_gaps():
    rng = np.random.default_rng(0)
    levels, codes = ["none", "some", "much", "a lot"], rng.integers(4, size=1500)
    table = pd.DataFrame({"a": np.take(levels, codes), "x": rng.normal(size=1500)})
    table = table.assign(
        y=rng.random(1500) < np.where(codes > 1, 0.4, 0.1), x=table["x"].mask(table.index < 99)
    )
    result = ask(ex.Study(table, "y", "a", "x", ordered={"a": levels}), objective="min")
    assert effect(result)["intervention"] == "a ≤ some" and agrees(effect(result), -0.15, 0.015)
    assert agrees(row(result, scale="ratio"), 0.4, 0.05)
    assert all(result.figure(name).axes for name in result.figures)


def test_a_search_without_end_is_refused_at_once():
    with pytest.raises(ex.InputError, match=r"could score [\d,]+ regions.*Lower `max_depth`"):
        ask(Thresholds("smooth").sample(2000, 0), Exhaustive(max_depth=4))


def test_the_niehs_mixture():
    table = ex.read_table(shared("niehs_1.csv"))
    study, learners = ex.Study(table, "Y", [f"X{k}" for k in range(1, 8)], "Z"), (None, None)
    given = effect(ask(study, None, learners, region="X5 > 1.96", folds=1))
    assert given["estimate"] == pytest.approx(-5.33, abs=0.015)
    assert given["se"] == pytest.approx(0.47, rel=0.05)  # that has no small-sample corrections
    found = effect(ask(study, None, learners, objective="min", folds=10))
    assert set(ex.Region.of(found["intervention"]).exposures) <= {"X1", "X2", "X4", "X5", "X7"}
    assert found["estimate"] <= -5.5
    with pytest.raises(ex.InputError, match="X1 ≤ 0.4 fails positivity"):
        ask(study, region="X1 <= 0.4")
